"""Choosing how a stream, a file or a folder is read."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.inputs import note_input
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.paths import PathOrStream, absolute
from agent_graph.sources.chunks import (
    Blocks,
    Chunk,
    LineOrError,
    item_chunks,
    line_chunks,
    peek,
    utf8_blocks,
)
from agent_graph.sources.csv_rows import csv_items
from agent_graph.sources.folders import CSV, PARQUET, is_of, partition_columns, table_files
from agent_graph.sources.json_layouts import json_lines
from agent_graph.sources.parquet_rows import declared_text_columns, parquet_items
from agent_graph.sources.rows import PARTS, column_name, row_item

_MOST_LINES = 8192  # in a chunk, since even a short line has a long answer
_MOST_CELLS = 10_000_000  # states times nodes, since any node may be a candidate in any state
_SMALL_FILE = 256 * 1024  # a file this small may be one state on many lines
_EMPTY_OBJECT = re.compile(rb"\s*\{\s*\}")


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


@dataclass(frozen=True)
class SourceReader:
    """Cuts a source into chunks. The more `nodes` the Graph has, the fewer lines a chunk has.

    `compared_texts` has the path and the text of each check that compares a fact with text.
    """

    nodes: int
    rows_are_facts: bool
    on_read: Callable[[int], None] = lambda size: None
    keep: Collection[str] = ()
    compared_texts: Collection[tuple[str, str]] = ()

    def chunks(self, source: PathOrStream) -> Iterator[Chunk]:
        most_lines = min(_MOST_LINES, 1 + _MOST_CELLS // self.nodes)
        note_input(source, holds_states=True)
        if hasattr(source, "read"):
            return line_chunks(self._stream_lines(source), most_lines)
        if (path := absolute(source)).is_dir():
            for file in (files := table_files(path)):
                note_input(file, holds_states=True)
            return item_chunks(self._folder_items(path, files), most_lines)
        if is_of(PARQUET + CSV, path):
            return item_chunks(((item, None) for item in self._items(path)), most_lines)
        return line_chunks(self._file_lines(path), most_lines)

    def _stream_lines(self, stream: Any) -> Blocks:
        blocks = utf8_blocks(stream, "the input", self.on_read, self.nodes)
        yield from json_lines(blocks, "the input")

    def _file_lines(self, path: Path) -> Blocks:
        yield from json_lines(self._blocks(path), str(path))

    def _blocks(self, path: Path) -> Blocks:
        with os_errors("file-read-failed", f"read {path}"), open(path, "rb", buffering=0) as file:
            yield from utf8_blocks(file, str(path), self.on_read, self.nodes)

    def _folder_items(self, folder: Path, files: list[Path]) -> Iterator[tuple[LineOrError, str]]:
        def is_text(column: str, values: set[str]) -> bool:
            return (
                is_of(CSV, files[0])
                or any((column, value) in self.compared_texts for value in values)
                or (column_name(column) in PARTS and not self.rows_are_facts)
                or (is_of(PARQUET, files[0]) and column in declared_text_columns(files[0]))
            )

        partitions = partition_columns(folder, {file.parent for file in files}, is_text)
        for file in files:
            try:
                items = self._with_cells(partitions[file.parent], self._items(file))
                yield from ((item, str(file)) for item in items)
            except AgentGraphError as error:
                if error.code in ("tables-missing", "option-invalid"):  # no fault of this file
                    raise
                yield error, str(file)

    def _with_cells(
        self, cells: dict[str, Json], items: Iterator[LineOrError]
    ) -> Iterator[LineOrError]:
        """Add a partition's columns to its rows. A row's own comes later in the line, and wins.

        A column that is neither part of a state nor kept is no fault: it may only sort the files.
        """
        if not self.rows_are_facts:
            named = ((column_name(column), cell) for column, cell in cells.items())
            cells = {name: cell for name, cell in named if name in ("id", *PARTS, *self.keep)}
        if not cells:
            yield from items
            return
        shared = row_item(cells.items(), () if self.rows_are_facts else PARTS)
        for item in items:
            if not (isinstance(item, bytes) and item.lstrip().startswith(b"{")):
                yield item
            elif isinstance(shared, bytes):
                comma = b"" if _EMPTY_OBJECT.match(item) else b","
                yield shared[:-1] + comma + item.lstrip()[1:]
            else:
                yield shared

    def _items(self, path: Path) -> Iterator[LineOrError]:
        if is_of(PARQUET, path):
            yield from parquet_items(path, self.rows_are_facts)
        elif is_of(CSV, path):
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
                if chunk.refusal:
                    yield chunk.refusal
                yield from filter(bytes.strip, chunk.lines.split(b"\n"))


def _is_one_object(text: bytes) -> bool:
    with suppress(orjson.JSONDecodeError):
        return isinstance(orjson.loads(text), dict)
    return False
