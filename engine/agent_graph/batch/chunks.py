"""Cutting input into chunks of whole lines, one state to a line, without parsing any."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

from agent_graph.batch.streams import Blocks, peek, utf8_blocks
from agent_graph.batch.values import values_as_lines
from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.document import PathLike, absolute, decode, read_bytes
from agent_graph.formats.files.folders import files_in_order

Source = PathLike | BinaryIO | TextIO

_MOST_LINES = 2048  # an answer is long however short its line is
_MOST_CELLS = 10_000_000  # states times nodes, since any node may be a candidate in any state
_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_ARRAY_AS_A_LINE = re.compile(rb"\s*\[[^\n]*\][ \t\r]*\n\s*[^\s,\]}]")
_OPEN_LINE = rb"\{(?:[^\n]*[{,])?[ \t\r]*\n\s*"
_SPREAD_OBJECT = re.compile(rb'\s*%b"' % _OPEN_LINE)
_UNDECIDED = re.compile(rb"\s*(?:\{[^\n]*|%b|\[\s*|\[[^\n]*\n?\s*)?" % _OPEN_LINE)


class Chunk(NamedTuple):
    """Lines from `first_line` on, or why that one line cannot be read. `files` name the lines."""

    first_line: int
    lines: bytes
    refusal: AgentGraphError | None = None
    files: tuple[str, ...] = ()


def read_chunks(
    source: Source, nodes: int = 1, on_read: Callable[[int], None] = lambda _: None
) -> Iterator[Chunk]:
    """The more `nodes` the Graph has, the fewer lines a chunk has."""
    most_lines = min(_MOST_LINES, 1 + _MOST_CELLS // nodes)
    if hasattr(source, "read"):
        yield from _line_chunks(_as_lines(source, "the input", on_read, nodes), most_lines)
    elif (path := absolute(source)).is_dir():
        yield from _folder_chunks(path, most_lines, on_read)
    else:
        with os_errors("file-read-failed", f"read {path}"), open(path, "rb", buffering=0) as file:
            yield from _line_chunks(_as_lines(file, str(path), on_read, nodes), most_lines)


def _as_lines(stream: Any, name: str, on_read: Callable[[int], None], nodes: int) -> Blocks:
    head, blocks = peek(utf8_blocks(stream, name, on_read, nodes), _shows_layout)
    is_array = bool(_ARRAY.match(head) and not _ARRAY_AS_A_LINE.match(head))
    if is_array or _SPREAD_OBJECT.match(head):
        return values_as_lines(blocks, name, in_array=is_array)
    return blocks


def _shows_layout(head: bytes) -> bool:
    return len(head) > 1024 * 1024 or not _UNDECIDED.fullmatch(head)


def _line_chunks(blocks: Blocks, most_lines: int) -> Iterator[Chunk]:
    number, most = 1, limits.DOCUMENT_BYTES.most
    pieces: list[bytes] = []  # of the line that has begun
    begun = 0
    for block in blocks:
        if (end := block.rfind(b"\n")) >= 0:
            if begun + (first_end := block.find(b"\n")) > most:
                yield Chunk(number, b"", limits.DOCUMENT_BYTES.exceeded("this line"))
                # The line stays as a blank one, so that the others keep their numbers.
                pieces, block, end = [], block[first_end:], end - first_end
            count = occurrences(b"\n", block)
            lines = b"".join([*pieces, memoryview(block)[:end]])
            yield from _in_portions(number, lines, count, most_lines)
            number, pieces, begun, block = number + count, [], 0, block[end + 1 :]
        begun += len(block)
        pieces = [*pieces, block] if begun <= most else []
    if begun > most:
        yield Chunk(number, b"", limits.DOCUMENT_BYTES.exceeded("this line"))
    elif begun:
        yield Chunk(number, b"".join(pieces))


def _in_portions(first_line: int, lines: bytes, count: int, most: int) -> Iterator[Chunk]:
    if count <= most:
        yield Chunk(first_line, lines)
        return
    each = lines.split(b"\n")
    for start in range(0, count, most):
        yield Chunk(first_line + start, b"\n".join(each[start : start + most]))


def occurrences(byte: bytes, text: bytes) -> int:
    return len(text) - len(text.replace(byte, b""))  # three times as fast as `count`


def _folder_chunks(
    folder: Path, most_lines: int, on_read: Callable[[int], None]
) -> Iterator[Chunk]:
    lines: dict[str, bytes] = {}
    number = size = 0
    for number, file in enumerate(files_in_order(folder, (".json",)), 1):
        name, refusal = str(file), None
        try:
            text = decode(name, read_bytes(file), "json-invalid").strip()
            if not text:
                raise AgentGraphError("json-invalid", "this file is empty")
        except AgentGraphError as error:
            refusal = error
        if lines and (refusal or size > 256 * 1024 or len(lines) == most_lines):
            yield Chunk(number - len(lines), b"\n".join(lines.values()), files=tuple(lines))
            lines, size = {}, 0
        if refusal:
            yield Chunk(number, b"", refusal, (name,))
        else:
            lines[name] = text.encode().replace(b"\n", b"\t")
            size += len(text)
            on_read(len(text))
    if lines:
        yield Chunk(number + 1 - len(lines), b"\n".join(lines.values()), files=tuple(lines))
