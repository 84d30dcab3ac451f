"""Bytes that are made as they are read, as a file that `batch` or `readline` can take."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO


def stream_of(blocks: Iterator[bytes]) -> BinaryIO:
    return io.BufferedReader(_Blocks(blocks))


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """It fills the buffer, since a batch takes each short read for a chunk of its own."""
        filled = 0
        while filled < len(buffer) and (left := self._left or memoryview(next(self._blocks, b""))):
            size = min(len(buffer) - filled, len(left))
            buffer[filled : filled + size] = left[:size]
            self._left = left[size:]
            filled += size
        return filled
