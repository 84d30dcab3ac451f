"""Read: from a chunk of lines to masks. The kernel does it, and Python takes what that leaves."""

from collections.abc import Iterable
from typing import Any

from agent_graph.batch.census import Example
from agent_graph.batch.input.chunks import Chunk
from agent_graph.batch.lines import is_blank, label_of, parse_line, state_of
from agent_graph.batch.reading import Reading
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.masks import first_row, members
from agent_graph.evaluator.agent_graphs.scanner import Scanner
from agent_graph.evaluator.program.projection import Projection
from agent_graph.records.state import State


class Rows:
    """A row for each line of a chunk. `states` is the mask of those that are not blank or bad."""

    def __init__(
        self, chunk: Chunk, reading: Reading, projection: Projection, scanner: Scanner
    ) -> None:
        self.chunk, self._reading, self._projection = chunk, reading, projection
        self._lines = chunk.each_line()
        self.count = len(self._lines)
        scanned = self._lines if reading.uses_kernel else (b"",) * self.count
        self.masks, self.states, self.labels, self.revisions, self.workspaces, self.outcome_keys = (
            scanner.scan(scanned, reading.keep, reading.drop_nulls, reading.rows_are_facts)
        )
        self.refusals: dict[int, AgentGraphError] = {}
        for row in self.among(~self.states):
            try:
                self._read_in_python(row)
            except AgentGraphError as error:
                self.refusals[row] = error.with_traceback(None)

    def among(self, rows: int) -> Iterable[int]:
        return members(rows % (1 << self.count), range(self.count))

    def state(self, row: int) -> State:
        """Few are needed, so the line is parsed again and no state is kept."""
        return state_of(self._reading.plain(parse_line(self._lines[row])), self._projection.program)

    def example(self, rows: Any) -> Example:
        """The first of some rows."""
        row = first_row(rows)
        number = self.chunk.first_line + row
        return Example(number, self.chunk.file_of(number), self._lines[row])

    def _read_in_python(self, row: int) -> None:
        line, self.labels[row] = self._lines[row], b""
        if self.chunk.refusal:
            raise self.chunk.refusal
        if is_blank(line):
            return
        value = self._reading.plain(parse_line(line))
        self.labels[row] = label_of(line, value.get("id"), self._reading.keep)
        state = state_of(value, self._projection.program)
        self.revisions[row] = self._projection.revision(state).encode()
        if "workspace" in value:
            self.workspaces[row] = value["workspace"]
        self.outcome_keys.update(state.outcomes)
        self.masks.add(row, state)
        self.states |= 1 << row
