"""What a batch asks of each chunk, and what it gets back. Both can be sent to another process."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agent_graph.batch.census import Census, Decided
from agent_graph.batch.flowed import Flowed, Questions
from agent_graph.batch.reading import Reading
from agent_graph.batch.replayed import Replayed, ledger_paths
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.interface import Program
from agent_graph.formats.files.document import Document
from agent_graph.records.state import State


@dataclass(frozen=True)
class Job:
    """All that a worker needs: it does not have to see the Provider's folder.

    `writes` is JSON lines, the rows of a table, or nothing. `id` keeps a worker that outlives a
    batch from taking another for it.
    """

    program: Program
    workspace: Path
    reading: Reading
    where: Document | None
    writes: Literal["lines", "rows"] | None
    routes: bool
    explain: bool
    counts: bool
    id: bytes = field(default_factory=lambda: os.urandom(8))

    @property
    def checked_paths(self) -> set[str]:
        if isinstance(self.program, AgentGraphProgram):
            return {check.definition.path for check in self.program.compiled.checks.values()}
        return set(ledger_paths(self.program.outline))

    def decider(self) -> Callable[[Iterable[State]], Decided]:
        """What puts the states of a chunk through the rules. It refuses a faulty `where`."""
        if isinstance(self.program, AgentGraphProgram):
            return partial(Flowed, Questions(self.program, self.where))
        return partial(Replayed, self.program, is_counted=self.counts)


Tally = Counter[tuple[str, str | None, tuple[str, ...]]]
"""States by status, primary node and diagnostic codes."""


class Answers:
    """Those of one chunk or, without their output, of all so far."""

    def __init__(self) -> None:
        self.output = b""
        self.rows: list[Any] = []
        self.lines = 0
        self.tally = Tally()
        self.errors = Counter[str]()
        self.first_errors: dict[str, str] = {}
        self.census = Census()
        self.outcome_keys: dict[str, object] = {}  # those that the states used, in order
        self.null: tuple[int, str] | None = None  # the line and path of one that counts as a fact

    def add(self, later: "Answers") -> None:
        self.lines += later.lines
        self.tally.update(later.tally)
        self.errors.update(later.errors)
        self.first_errors = later.first_errors | self.first_errors
        self.census.add(later.census)
        self.null = self.null or later.null
