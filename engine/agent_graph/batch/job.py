"""What a batch asks of each chunk, and what it gets back. Both can be sent to another process."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agent_graph.batch.lines import LineOptions
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.formats.files.document import Document


class TableLayout(NamedTuple):
    """The layout of answers as a table. It `has_files` if the input is a folder."""

    keep: tuple[str, ...]
    has_files: bool
    delimiter: str
    is_parquet: bool


@dataclass(frozen=True)
class Job:
    """All that a worker needs: it does not have to see the Provider's folder.

    Unless it `writes`, it only counts. `id` differs for every batch, so that a cluster's worker
    never reuses the Answerer of an earlier one.
    """

    program: Program
    workspace: Path
    options: LineOptions
    where: Document | None
    writes: bool
    table: TableLayout | None
    routes: bool
    explain: bool
    counts: bool
    check_facts: bool
    by: str | None
    id: bytes = field(default_factory=lambda: os.urandom(8))

    @property
    def checked_paths(self) -> set[str]:
        if isinstance(self.program, AgentGraphProgram):
            return {check.definition.path for check in self.program.compiled.checks.values()}
        outline = self.program.outline
        return {f"visits.{outline.nodes[key].id}" for key in outline.offerable}
