"""Read: from a chunk of lines to masks, with a row for each line and a bit for each row.

The kernel reads the rows, and Python takes those that the kernel leaves.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from agent_graph.batch.lines import LineOptions, is_blank, label_of, line_state, parse_line
from agent_graph.batch.piles import Example
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.masks import Scan, Scanner, first_row, members
from agent_graph.evaluator.program import Program
from agent_graph.evaluator.projection import revision_of
from agent_graph.evaluator.session.sets import EVERY, every_if
from agent_graph.records.state import State, is_run
from agent_graph.sources.chunks import Chunk

_DECODER = json.JSONDecoder(parse_int=str)


class ChunkRows:
    """A row for each line of a chunk. `states` is the mask of those that are not blank or bad."""

    def __init__(
        self, chunk: Chunk, options: LineOptions, program: Program, scanner: Scanner
    ) -> None:
        self.chunk, self._options, self._program = chunk, options, program
        self._starts = chunk.line_starts()
        self.count = len(self._starts) - 1
        scan = self.scan(scanner, every_if(options.uses_kernel))
        self.masks, self.states, self.outcome_keys = scan.masks, scan.understood, scan.stray_keys
        self.labels, self.revisions = scan.labels, scan.revisions
        self.workspaces, self.versions = scan.workspaces, scan.versions
        self.refusals: dict[int, AgentGraphError] = {}
        for row in self.among(~self.states):
            try:
                self._read_in_python(row)
            except AgentGraphError as error:
                self.refusals[row] = error.with_traceback(None)

    def scan(self, scanner: Scanner, rows: Any) -> Scan:
        """Give some of the rows to the kernel."""
        lines, options = self.chunk.lines, self._options
        if rows != EVERY:
            lines = b"\n".join(self.line(n) if rows >> n & 1 else b"" for n in range(self.count))
        return scanner.scan(lines, options.keep, options.drop_nulls, options.rows_are_facts)

    def require_of_facts(self, require: Callable[[dict[str, Json]], None]) -> None:
        """Refuse each state for whose facts `require` raises an error."""
        for row in self.among(self.states):
            try:
                require(self.value(row).get("facts") or {})
            except AgentGraphError as error:
                self.refusals[row] = error.with_traceback(None)
                self.states &= ~(1 << row)

    def among(self, rows: int) -> Iterable[int]:
        return members(rows % (1 << self.count), range(self.count))

    def packed(self, rows: int) -> bytes:
        """A mask, as the kernel takes it."""
        return rows.to_bytes((self.count + 7) // 8, "little")

    def value(self, row: int) -> dict[str, Json]:
        """A row, parsed. Few rows are needed as Python values, so none is kept."""
        return self._options.plain(parse_line(self.line(row)))

    def facts(self, row: int) -> Json:
        """The facts of a row that is known to be a state."""
        try:
            return self._options.plain(orjson.loads(self.line(row))).get("facts")
        except orjson.JSONDecodeError:  # it refuses some things that JavaScript reads
            return self.value(row).get("facts")

    def kept(self, row: int) -> bytes:
        """The fields that are kept, as a JSON object."""
        label = self.labels[row]
        if label.startswith(b',"id":'):  # whose value may hold the text that is looked for
            _, end = _DECODER.raw_decode(text := label.decode(), len(',"id":'))
            label = text[end:].encode()
        return label.removeprefix(b',"kept":')

    def state(self, row: int) -> State:
        return line_state(self.value(row), self._program)

    def example(self, rows: Any) -> Example:
        """The first row of a mask, as an example."""
        row = first_row(rows)
        number = self.chunk.first_line + row
        return Example(number, self.chunk.file_of(number), self.line(row))

    def line(self, row: int) -> bytes:
        return self.chunk.lines[self._starts[row] : self._starts[row + 1] - 1]

    def _read_in_python(self, row: int) -> None:
        line, self.labels[row] = self.line(row), b""
        if self.chunk.refusal:
            raise self.chunk.refusal
        if is_blank(line):
            return
        value = self.value(row)
        self.labels[row] = label_of(line, value.get("id"), self._options.keep)
        state = line_state(value, self._program)
        self.revisions[row] = revision_of(self._program, state).encode()
        if is_run(value):
            self.workspaces[row], self.versions[row] = value.get("workspace", "."), ""
        self.outcome_keys.update(state.outcomes)
        self.masks.add(row, state)
        self.states |= 1 << row
