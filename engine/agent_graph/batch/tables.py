"""Where answers go, and answers as a table.

The kernel writes a table's rows as CSV, from which pyarrow makes Parquet.
"""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from agent_graph.batch.census import Mask
from agent_graph.batch.counts import ChunkResult
from agent_graph.batch.flow import ChunkDecisions
from agent_graph.batch.job import TableLayout
from agent_graph.batch.lines import Digits, as_written
from agent_graph.batch.read import ChunkRows
from agent_graph.batch.write import Gap
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program import Candidate
from agent_graph.evaluator.session.sets import union
from agent_graph.formats.files.paths import PathOrStream
from agent_graph.formats.files.writing import is_text_stream, writing_to
from agent_graph.records.definitions import AnswerFormat
from agent_graph.sources.parquet_rows import import_pyarrow
from agent_graph.sources.reader import is_folder
from agent_graph_rulesets.language import Outcome, Status


@contextmanager
def answers_to(
    output: PathOrStream | None, table: TableLayout | None
) -> Iterator[Callable[[ChunkResult], object]]:
    require_writable(output, table)
    with writing_to(output) as write:
        if table and table.is_parquet:
            with parquet_writer(table, write) as add:
                yield add
            return
        if table:
            write(TableRows(table).header())
        yield lambda answers: write(answers.output)


def require_writable(output: PathOrStream | None, table: TableLayout | None) -> None:
    if table and table.is_parquet and is_text_stream(output):
        raise AgentGraphError("option-invalid", "Parquet cannot be written to a text stream")


def table_layout(
    output: object, given: str | None, source: PathOrStream, keep: tuple[str, ...]
) -> TableLayout | None:
    """The layout of the output, or None if it is JSON lines or there is none."""
    by_extension = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
    format = by_extension.get(_extension(output), "jsonl") if given is None else given
    if format not in get_args(AnswerFormat):
        raise AgentGraphError("option-invalid", f'answers are jsonl, csv or parquet, not "{given}"')
    if output is None or format == "jsonl":
        return None
    delimiter = "\t" if format == "csv" and _extension(output) == ".tsv" else ","
    return TableLayout(keep, is_folder(source), delimiter, format == "parquet")


def _extension(output: object) -> str:
    return Path(output).suffix.lower() if isinstance(output, str | os.PathLike) else ""


WriteBytes = Callable[[bytes], object]

_OUR_COLUMNS = (
    *("status", "outcome", "node", "reasonCode", "availability"),
    *("stuckAt", "missingFact", "revision", "routeId", "error"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_DOUBLE = re.compile(r"[-.0-9]{1,30}([eE][-+]?[0-9]{1,3})?")
_ROW_GROUP = 32_768


class TableRows:
    """The `AnswerWriter` of a row for each state."""

    most_listed = 1

    def __init__(self, table: TableLayout) -> None:
        self._table, self._delimiter = table, table.delimiter.encode()
        self._needs_quotes = re.compile(f'["\r\n{table.delimiter}]').search

    def header(self) -> bytes:
        return self._cells(*column_names(self._table)) + b"\r\n"

    def form(self, status: Status, outcome: Outcome | None, has_route: bool) -> bytes:
        primary = Gap.PRIMARY if has_route else self._cells(None, None, None)
        cells = Gap.LINE, Gap.LABEL, self._cells(status, outcome), primary, Gap.NOTES, Gap.REVISION
        route_id = Gap.ROUTE_ID if has_route else b""
        return self._delimiter.join(map(bytes, [*cells, route_id, b"\r\n"]))

    def candidate(self, candidate: Candidate) -> tuple[bytes, bytes]:
        return self._cells(candidate.key, candidate.reason_code, candidate.availability), b""

    def notes(self, decided: ChunkDecisions) -> list[tuple[Mask, bytes]]:
        stuck = [(mask, self._cells(end.node, end.fact)) for end, mask in decided.stuck_at.items()]
        others = decided.selected & ~union(decided.stuck_at.values())
        return [*stuck, (others, self._cells(None, None))]

    def columns(
        self, rows: ChunkRows, decided: ChunkDecisions, answers: ChunkResult
    ) -> list[list[bytes]]:
        text = b'[{"":null%b}]' % b'},{"":null'.join(rows.labels)
        labels = json.loads(text.decode(), parse_int=Digits, parse_float=Digits)
        values = [list(rows.chunk.files)] if self._table.has_files else []
        values.append([label.get("id") for label in labels])
        for name in self._table.keep:
            values.append([label.get("kept", {}).get(name) for label in labels])
        if self._table.is_parquet:
            written = [*rows.among(decided.selected), *rows.refusals]
            for at, column in enumerate(values, 1):
                kinds = set(map(_kind, map(column.__getitem__, written)))
                answers.column_kinds.update((at, kind) for kind in kinds)
        cells = [list(map(self._cell, column)) for column in values]
        return [list(map(self._delimiter.join, zip(*cells, strict=True)))]

    def refusal(self, number: int, label: bytes, error: AgentGraphError) -> bytes:
        ours = self._cells(*[None] * (len(_OUR_COLUMNS) - 1), f"{error.code}: {error.message}")
        return self._delimiter.join([b"%d" % number, label, ours]) + b"\r\n"

    def _cells(self, *values: Json) -> bytes:
        return self._delimiter.join(map(self._cell, values))

    def _cell(self, value: Json) -> bytes:
        if value is None:
            return b""
        if not isinstance(value, str):
            value = as_written(value).decode()
        elif type(value) is Digits:
            return value.encode()
        elif not self._table.is_parquet:
            value = inert_cell(value)
        # For Parquet, quotes tell empty text from a null.
        if self._needs_quotes(value) or (not value and self._table.is_parquet):
            value = '"' + value.replace('"', '""') + '"'
        encoded: bytes = value.encode("utf-8", "backslashreplace")
        return encoded


def inert_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def column_names(table: TableLayout) -> list[str]:
    """A kept field that has the name of another column is called `kept.NAME`."""
    first = ["line", "file", "id"] if table.has_files else ["line", "id"]
    kept = (f"kept.{name}" if name in (*first, *_OUR_COLUMNS) else name for name in table.keep)
    return [*first, *kept, *_OUR_COLUMNS]


@contextmanager
def parquet_writer(
    table: TableLayout, write: WriteBytes
) -> Iterator[Callable[[ChunkResult], None]]:
    """The rows wait in a temporary file, since a column's type is known only at the end."""
    arrow, kinds, sizes = import_pyarrow(), {(0, "integer")}, list[int]()
    from pyarrow import csv

    with tempfile.TemporaryFile() as spool, tempfile.TemporaryFile() as result:

        def add(answers: ChunkResult) -> None:
            kinds.update(answers.column_kinds)
            if answers.output:
                sizes.append(spool.write(answers.output))

        yield add
        names = column_names(table)
        types = [_arrow_type(arrow, {k for at, k in kinds if at == n}) for n in range(len(names))]
        schema = arrow.schema(zip(names, types, strict=True))
        parsing = csv.ParseOptions(newlines_in_values=True)
        converting = csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        spool.seek(0)
        with arrow.parquet.ParquetWriter(result, schema) as writer:
            group = []
            for count, size in enumerate(sizes, 1):
                reading = csv.ReadOptions(use_threads=False, block_size=size, column_names=names)
                text = arrow.BufferReader(spool.read(size))
                group.append(csv.read_csv(text, reading, parsing, converting))
                if count == len(sizes) or sum(map(len, group)) >= _ROW_GROUP:
                    writer.write_table(arrow.concat_tables(group))
                    group = []
        result.seek(0)
        while block := result.read(1024 * 1024):
            write(block)


def _kind(value: Json) -> str:
    """What a column must hold for this value. A number that neither type holds exactly is text."""
    if type(value) is not Digits:
        return {NoneType: "null", bool: "boolean"}.get(type(value), "text")
    if len(value) < 21 and value.lstrip("-").isdigit():
        size = abs(int(value))
        return "integer" if size <= 2**53 else "long" if size < 2**63 else "text"
    is_exact = _DOUBLE.fullmatch(value) and Decimal(repr(float(value))) == Decimal(value)
    return "double" if is_exact and not value.lstrip("-").isdigit() else "text"


def _arrow_type(arrow: Any, seen: set[str]) -> Any:
    kinds = seen - {"null"}
    fitting = {"boolean"}, {"integer", "long"}, {"integer", "double"}
    types = zip(fitting, (arrow.bool_(), arrow.int64(), arrow.float64()), strict=True)
    return next((kind for fits, kind in types if kinds and kinds <= fits), arrow.string())
