"""Choosing how a stream, a file or a folder is read."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import orjson

from agent_graph.batch.input.chunks import Chunk, Item, item_chunks, line_chunks
from agent_graph.batch.input.csv_rows import csv_items
from agent_graph.batch.input.json_lines import json_lines
from agent_graph.batch.input.parquet_rows import parquet_items
from agent_graph.batch.input.streams import Blocks, peek, utf8_blocks
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.inputs import note_input
from agent_graph.core.logs import log
from agent_graph.formats.files.document import PathLike, absolute
from agent_graph.formats.files.folders import files_in_order

Source = PathLike | BinaryIO | TextIO

_MOST_LINES = 2048  # an answer is long however short its line is
_MOST_CELLS = 10_000_000  # states times nodes, since any node may be a candidate in any state
_SMALL_FILE = 256 * 1024  # it may be one state, with its lines broken anywhere
*_, _PARQUET, _CSV = _KINDS = [
    tuple(suffix + packed for suffix in suffixes for packed in ("", ".gz"))
    for suffixes in ([".json"], [".jsonl", ".ndjson"], [".parquet"], [".csv", ".tsv"])
]


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def folder_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of the first kind that the folder has, and those of the other kinds."""
    files = files_in_order(folder, tuple(chain(*_KINDS)))
    kind = next((kind for kind in _KINDS if any(_is(kind, file) for file in files)), ())
    return [f for f in files if _is(kind, f)], [f for f in files if not _is(kind, f)]


@dataclass(frozen=True)
class SourceReader:
    """The more `nodes` the Graph has, the fewer lines a chunk has."""

    nodes: int
    rows_are_facts: bool
    on_read: Callable[[int], None] = lambda size: None

    def chunks(self, source: Source) -> Iterator[Chunk]:
        most_lines = min(_MOST_LINES, 1 + _MOST_CELLS // self.nodes)
        note_input(source, holds_states=True)
        if hasattr(source, "read"):
            return line_chunks(self._stream_lines(source), most_lines)
        if (path := absolute(source)).is_dir():
            return item_chunks(self._folder_items(_noted_files(path)), most_lines)
        if _is(_PARQUET + _CSV, path):
            return item_chunks(((item, None) for item in self._items(path)), most_lines)
        return line_chunks(self._file_lines(path), most_lines)

    def _stream_lines(self, stream: Any) -> Blocks:
        yield from json_lines(
            utf8_blocks(stream, "the input", self.on_read, self.nodes), "the input"
        )

    def _file_lines(self, path: Path) -> Blocks:
        yield from json_lines(self._blocks(path), str(path))

    def _blocks(self, path: Path) -> Blocks:
        with os_errors("file-read-failed", f"read {path}"), open(path, "rb", buffering=0) as file:
            yield from utf8_blocks(file, str(path), self.on_read, self.nodes)

    def _folder_items(self, files: list[Path]) -> Iterator[tuple[Item, str]]:
        for file in files:
            try:
                yield from ((item, str(file)) for item in self._items(file))
            except AgentGraphError as error:
                if error.code in ("tables-missing", "option-invalid"):  # no fault of this file
                    raise
                yield error, str(file)

    def _items(self, path: Path) -> Iterator[Item]:
        if _is(_PARQUET, path):
            yield from parquet_items(path, self.rows_are_facts)
        elif _is(_CSV, path):
            if self.rows_are_facts:
                message = f"the rows of {path} cannot be facts, since CSV does not say their types"
                raise AgentGraphError("option-invalid", message)
            yield from csv_items(self._blocks(path), str(path))
        else:
            head, blocks = peek(self._blocks(path), lambda head: len(head) > _SMALL_FILE)
            if len(head) <= _SMALL_FILE and _is_one_object(head):
                yield head.replace(b"\n", b" ")
                return
            for chunk in line_chunks(json_lines(blocks, str(path)), _MOST_LINES):
                yield from (
                    [chunk.refusal]
                    if chunk.refusal
                    else filter(bytes.strip, chunk.lines.split(b"\n"))
                )


def _noted_files(folder: Path) -> list[Path]:
    files, others = folder_files(folder)
    if others:
        event = "files of other kinds in the folder are passed over"
        log(logging.WARNING, event, count=len(others), first=str(others[0]))
    for file in files:
        note_input(file, holds_states=True)
    return files


def _is(kind: tuple[str, ...], path: Path) -> bool:
    return path.name.lower().endswith(kind)


def _is_one_object(text: bytes) -> bool:
    with suppress(orjson.JSONDecodeError):
        return isinstance(orjson.loads(text), dict)
    return False
