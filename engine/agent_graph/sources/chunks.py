"""Gathering input into chunks of whole lines, one state to a line, without parsing any."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.kernel import native
from agent_graph.sources import streams
from agent_graph.sources.streams import Blocks

Item = bytes | AgentGraphError
"""One state as a line of JSON, or why it cannot be read."""


class Chunk(NamedTuple):
    """Lines from `first_line` on, or why that one line cannot be read. `files` name the lines."""

    first_line: int
    lines: bytes
    refusal: AgentGraphError | None = None
    files: tuple[str, ...] = ()

    def line_starts(self) -> Sequence[int]:
        """The offset of each line, and that at which another would start."""
        return memoryview(native.line_starts(self.lines)).cast("q")

    def in_portions(self, most: int) -> Iterator["Chunk"]:
        """The portions are of one size, since a short one costs the flow as much as a long one."""
        count = len(starts := self.line_starts()) - 1
        size = math.ceil(count / math.ceil(count / most))
        for at in range(0, count, size):
            text = self.lines[starts[at] : starts[min(at + size, count)] - 1]
            yield Chunk(self.first_line + at, text, self.refusal, self.files[at : at + size])

    def file_of(self, line: int) -> str | None:
        return self.files[line - self.first_line] if self.files else None


def line_chunks(blocks: Blocks, most_lines: int) -> Iterator[Chunk]:
    number, most = 1, limits.DOCUMENT_BYTES.most
    pieces: list[bytes] = []  # of the line that has begun
    begun = 0
    for block in blocks:
        if (end := block.rfind(b"\n")) >= 0:
            if begun + (first_end := block.find(b"\n")) > most:
                yield Chunk(number, b"", limits.DOCUMENT_BYTES.exceeded("this line"))
                # The line stays as a blank one, so that the others keep their numbers.
                pieces, block, end = [], block[first_end:], end - first_end
            chunk = Chunk(number, b"".join([*pieces, memoryview(block)[:end]]))
            count = len(chunk.line_starts()) - 1
            yield from chunk.in_portions(most_lines) if count > most_lines else [chunk]
            number, pieces, begun, block = number + count, [], 0, block[end + 1 :]
        begun += len(block)
        pieces = [*pieces, block] if begun <= most else []
    if begun > most:
        yield Chunk(number, b"", limits.DOCUMENT_BYTES.exceeded("this line"))
    elif begun:
        yield Chunk(number, b"".join(pieces))


def item_chunks(items: Iterable[tuple[Item, str | None]], most_lines: int) -> Iterator[Chunk]:
    """Each item comes with the name of its file, if the input is a folder."""
    lines: list[bytes] = []
    files: list[str] = []
    first, size = 1, 0
    longest, most_bytes = limits.DOCUMENT_BYTES.most, streams.BLOCK_BYTES
    for item, file in items:
        if isinstance(item, bytes) and len(item) > longest:
            item = limits.DOCUMENT_BYTES.exceeded("this state")
        if isinstance(item, bytes):
            lines.append(item)
            size += len(item)
            if file:
                files.append(file)
            if size <= most_bytes and len(lines) < most_lines:
                continue
        if lines:
            yield Chunk(first, b"\n".join(lines), files=tuple(files))
            lines, files, first, size = [], [], first + len(lines), 0
        if not isinstance(item, bytes):
            yield Chunk(first, b"", item, (file,) if file else ())
            first += 1
    if lines:
        yield Chunk(first, b"\n".join(lines), files=tuple(files))
