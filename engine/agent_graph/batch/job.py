"""What a batch asks of each chunk, and what it gets back. Both can be sent to another process."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agent_graph.batch.census import Census
from agent_graph.batch.lines import Reading, Warnings
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.formats.files.document import Document


class Table(NamedTuple):
    """How answers are written, if not as JSON lines. It `has_files` if the input is a folder."""

    keep: tuple[str, ...]
    has_files: bool
    delimiter: str
    is_parquet: bool


@dataclass(frozen=True)
class Job:
    """All that a worker needs: it does not have to see the Provider's folder.

    Unless it `writes`, it only counts. `id` keeps a worker that outlives a batch from taking
    another for it.
    """

    program: Program
    workspace: Path
    reading: Reading
    where: Document | None
    writes: bool
    table: Table | None
    routes: bool
    explain: bool
    counts: bool
    check_facts: bool
    id: bytes = field(default_factory=lambda: os.urandom(8))

    @property
    def checked_paths(self) -> set[str]:
        if isinstance(self.program, AgentGraphProgram):
            return {check.definition.path for check in self.program.compiled.checks.values()}
        outline = self.program.outline
        return {f"visits.{outline.nodes[key].id}" for key in outline.offerable}


@dataclass
class Answers:
    """The answers to one chunk or, without their output, to all so far."""

    output: bytes = b""
    lines: int = 0
    by_status: Counter[str] = field(default_factory=Counter)
    by_node: Counter[str] = field(default_factory=Counter)
    by_diagnostic: Counter[str] = field(default_factory=Counter)
    by_error: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, str] = field(default_factory=dict)
    census: Census = field(default_factory=Census)
    outcome_keys: dict[str, object] = field(default_factory=dict)  # any that may name no node
    column_kinds: set[tuple[int, str]] = field(default_factory=set)  # what Parquet has to hold
    warnings: Warnings = field(default_factory=dict)

    def add(self, later: "Answers") -> None:
        self.lines += later.lines
        self.by_status += later.by_status
        self.by_node += later.by_node
        self.by_diagnostic += later.by_diagnostic
        self.by_error += later.by_error
        self.first_errors = later.first_errors | self.first_errors
        self.census.add(later.census)
