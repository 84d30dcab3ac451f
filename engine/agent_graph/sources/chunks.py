"""From a file, a pipe, gzip or UTF-16 to blocks of UTF-8, and from blocks to chunks of lines."""

import codecs
import gzip
import io
import math
import re
import select
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.writing import is_text_stream
from agent_graph.kernel import native

Blocks = Iterator[bytes]

BLOCK_BYTES = 3584 * 1024  # a chunk costs a few milliseconds in the flow, however many lines it has
_MOST_BLOCKS = 16  # in a chunk of a big Graph
_GZIP = b"\x1f\x8b"
_UNMARKED_UTF16 = re.compile(rb"(?:[^\0]\0){2}|(?:\0[^\0]){2}")


def keep_block_memory() -> None:
    """Make glibc reuse the memory of blocks, and not fault in new pages for each one.

    glibc keeps freed memory up to the size of the largest allocation that it has seen freed.
    """
    bytes(8 * BLOCK_BYTES)  # glibc ignores an allocation of over 32 MiB


def utf8_blocks(stream: BinaryIO, name: str, on_read: Callable[[int], None], nodes: int) -> Blocks:
    # A big Graph has long lines, and a chunk needs enough of them to share the cost of the flow.
    size = BLOCK_BYTES * min(max(nodes // 1000, 1), _MOST_BLOCKS)
    head, blocks = peek(_read(stream, name, on_read, size), _shows_encoding)
    if head.startswith(_GZIP):
        head, blocks = peek(_gunzipped(blocks, name, size), _shows_encoding)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _from_utf16(blocks, name)
    if _UNMARKED_UTF16.match(head):
        message = f"{name} is not UTF-8; save it as that, or as UTF-16 with a byte-order mark"
        raise AgentGraphError("file-read-failed", message)
    return chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks)


def peek(blocks: Blocks, is_enough: Callable[[bytes], bool]) -> tuple[bytes, Blocks]:
    """The start of a stream, and the whole stream again, with that start as its first block."""
    head = b""
    while not is_enough(head) and (block := next(blocks, None)) is not None:
        head += block
    return head, chain([head], blocks)


def _shows_encoding(head: bytes) -> bool:
    return len(head) >= 4 or (b"\n" in head and 0 not in head)


def _read(stream: BinaryIO, name: str, on_read: Callable[[int], None], size: int) -> Blocks:
    """What has arrived is passed on at once, since a host may be waiting for its answer."""
    with os_errors("file-read-failed", f"read {name}"):
        read = getattr(stream, "read1", stream.read)
        if is_text_stream(stream):
            read = partial(_read_text, stream)
        while piece := read(size):
            pieces, length = [piece], len(piece)
            while length < size and _has_more(stream, piece) and (piece := read(size - length)):
                pieces.append(piece)
                length += len(piece)
            on_read(length)
            yield b"".join(pieces)


def _read_text(stream: Any, size: int) -> bytes:
    """Read one line or, from a file or from memory, where reading cannot wait, a whole block."""
    text: str = stream.read(size) if stream.seekable() else stream.readline(size)
    return text.encode(errors="surrogatepass")


def _has_more(stream: BinaryIO, last: bytes) -> bool:
    """Whether more is ready. A fast writer gets a moment to refill its pipe, for larger chunks."""
    patience = 0.002 if len(last) >= 8000 else 0
    try:
        return bool(select.select([stream], [], [], patience)[0]) and not stream.isatty()
    except (OSError, ValueError, TypeError):  # the stream has no file descriptor
        return False


class _BlockFile(io.RawIOBase):
    """Blocks as a file to read."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._block = blocks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._block.readinto(buffer)) and (block := next(self._blocks, b"")):
            self._block = io.BytesIO(block)
        return size


def _gunzipped(blocks: Blocks, name: str, size: int) -> Blocks:
    try:
        with gzip.open(io.BufferedReader(_BlockFile(blocks))) as file:
            yield from iter(partial(file.read, size), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        message = f"{name} is gzip, and is damaged or cut short: {error}"
        raise AgentGraphError("file-read-failed", message) from error


def _from_utf16(blocks: Blocks, name: str) -> Blocks:
    try:
        yield from (text.encode() for text in codecs.iterdecode(blocks, "utf-16"))
    except UnicodeError as error:
        raise AgentGraphError("file-read-failed", f"{name} is damaged UTF-16: {error}") from error


LineOrError = bytes | AgentGraphError
"""One state as a line of JSON, or why it cannot be read."""


class Chunk(NamedTuple):
    """Consecutive lines of the input or, with a `refusal`, one line that cannot be read.

    If the input is a folder, `files` has the name of each line's file.
    """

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
    pieces: list[bytes] = []  # the start of a line that is not yet whole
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


def item_chunks(
    items: Iterable[tuple[LineOrError, str | None]], most_lines: int
) -> Iterator[Chunk]:
    """Gather items into chunks. Each comes with the name of its file, if the input is a folder."""
    lines: list[bytes] = []
    files: list[str] = []
    first, size = 1, 0
    longest, most_bytes = limits.DOCUMENT_BYTES.most, BLOCK_BYTES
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
