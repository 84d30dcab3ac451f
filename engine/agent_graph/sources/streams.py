"""From what people have (a file, a pipe, gzip, UTF-16) to blocks of UTF-8."""

import codecs
import gzip
import io
import re
import select
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from agent_graph.core.errors import AgentGraphError, os_errors

Blocks = Iterator[bytes]

BLOCK_BYTES = 3584 * 1024  # a chunk costs a few milliseconds in the flow, however many lines it has
_GZIP = b"\x1f\x8b"
_UNMARKED_UTF16 = re.compile(rb"(?:[^\0]\0){2}|(?:\0[^\0]){2}")


def keep_block_memory() -> None:
    """Make glibc reuse the memory of blocks, and not fault in new pages for each one.

    It keeps freed memory up to the size of the largest allocation that it has seen freed.
    """
    bytes(8 * BLOCK_BYTES)  # glibc ignores one of over 32 MiB


def is_text(stream: object) -> bool:
    return isinstance(stream, io.TextIOBase) or hasattr(stream, "encoding")


def utf8_blocks(stream: BinaryIO, name: str, on_read: Callable[[int], None], nodes: int) -> Blocks:
    # A big Graph has long lines, and a chunk needs enough of them to share the cost of the flow.
    size = BLOCK_BYTES * min(1 + nodes // 2000, 5)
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
    """What has arrived is passed on at once: a host may be waiting for its answer."""
    with os_errors("file-read-failed", f"read {name}"):
        read = getattr(stream, "read1", stream.read)
        if is_text(stream):
            read = partial(_read_text, stream)
        while piece := read(size):
            pieces, length = [piece], len(piece)
            while length < size and _has_more(stream, piece) and (piece := read(size - length)):
                pieces.append(piece)
                length += len(piece)
            on_read(length)
            yield b"".join(pieces)


def _read_text(stream: Any, size: int) -> bytes:
    """Only a line at a time, unless it is a file or in memory, where reading cannot wait."""
    text: str = stream.read(size) if stream.seekable() else stream.readline(size)
    return text.encode(errors="surrogatepass")


def _has_more(stream: BinaryIO, last: bytes) -> bool:
    """A writer that sends whole buffers gets a moment to refill its pipe, to keep chunks large."""
    patience = 0.002 if len(last) >= 8000 else 0
    try:
        return bool(select.select([stream], [], [], patience)[0]) and not stream.isatty()
    except (OSError, ValueError, TypeError):  # it is not a file of the system's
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
