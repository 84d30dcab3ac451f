"""Answers as a table, in CSV or Parquet."""

import csv
import io
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from agent_graph.batch.input.parquet_rows import import_pyarrow
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.projection import Ranking
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.explanation import DeadEnd

Write = Callable[[bytes], object]

_ANSWER_COLUMNS = (
    *("status", "outcome", "node", "reasonCode", "availability"),
    *("stuckAt", "missingFact", "revision", "routeId"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROW_GROUP = 32_768


class Row(NamedTuple):
    line: int
    file: str | None
    id: Json = None
    kept: dict[str, Json] | None = None
    answer: tuple[str | None, ...] = (None,) * len(_ANSWER_COLUMNS)
    error: str | None = None

    def answered(
        self, decision: Decision, revision: str, ranked: Ranking, end: DeadEnd | None
    ) -> "Row":
        route_id, primary = ranked[0] if ranked else (None, None)
        route = (
            (primary.key, primary.reason_code, primary.availability.value)
            if primary
            else (None,) * 3
        )
        stuck = end.node if end else None, end.check.path if end and end.check else None
        ending = decision.status.value, decision.outcome.value if decision.outcome else None
        return self._replace(answer=(*ending, *route, *stuck, revision, route_id))


class Table:
    """A kept field that has the name of one of our columns is called `kept.NAME`."""

    def __init__(self, keep: Sequence[str], *, has_files: bool) -> None:
        self._keep, self._has_files = keep, has_files
        before, after = (
            ["line", *(["file"] if has_files else []), "id"],
            [*_ANSWER_COLUMNS, "error"],
        )
        kept = (f"kept.{name}" if name in before + after else name for name in keep)
        self.columns = [*before, *kept, *after]

    def cells(self, row: Row) -> list[Json]:
        file, kept = [row.file] if self._has_files else [], map((row.kept or {}).get, self._keep)
        return [row.line, *file, row.id, *kept, *row.answer, row.error]


@contextmanager
def csv_writer(table: Table, write: Write, delimiter: str) -> Iterator[Callable[[list[Row]], None]]:
    def write_cells(rows: Iterable[list[Json]]) -> None:
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
            map(_csv_cell, row) for row in rows
        )
        write(text.getvalue().encode(errors="backslashreplace"))

    write_cells([table.columns])
    yield lambda rows: write_cells(map(table.cells, rows))


def _csv_cell(value: Json) -> str | None:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return _as_text(value)


def _as_text(value: Json) -> str | None:
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return None if value is None else json_bytes(value).decode()


@contextmanager
def parquet_writer(table: Table, write: Write) -> Iterator[Callable[[list[Row]], None]]:
    """The rows wait in a file, since the type of a column is known only at the end."""
    arrow, kinds, sizes = import_pyarrow(), [set[type]() for _ in table.columns], list[int]()
    with tempfile.TemporaryFile() as spool, tempfile.TemporaryFile() as result:

        def add(rows: list[Row]) -> None:
            columns = list(zip(*map(table.cells, rows), strict=True))
            for seen, column in zip(kinds, columns, strict=False):
                seen.update(map(_kind, column))
            pickle.dump(columns, spool)
            sizes.append(len(rows))

        yield lambda rows: add(rows) if rows else None
        types = [arrow.int64(), *(_arrow_type(arrow, seen) for seen in kinds[1:])]
        schema, group = arrow.schema(zip(table.columns, types, strict=True)), []
        spool.seek(0)
        with arrow.parquet.ParquetWriter(result, schema) as writer:
            for left in reversed(range(len(sizes))):
                typed = zip(pickle.load(spool), types, strict=True)
                arrays = [list(map(_as_text, c)) if t == arrow.string() else c for c, t in typed]
                group.append(arrow.record_batch(arrays, schema=schema))
                if not left or sum(map(len, group)) >= _ROW_GROUP:
                    writer.write_table(arrow.Table.from_batches(group))
                    group = []
        result.seek(0)
        while block := result.read(1024 * 1024):
            write(block)


def _kind(value: Json) -> type:
    """An integer that a double cannot hold is kept whole, as text if it must be."""
    if type(value) is int and abs(value) > 2**53:
        return _Long if abs(value) < 2**63 else str
    return type(value)


class _Long(int):
    pass


def _arrow_type(arrow: Any, seen: set[type]) -> Any:
    kinds = seen - {type(None)}
    fitting: list[set[type]] = [{bool}, {int, _Long}, {int, float}]
    types = zip(fitting, (arrow.bool_(), arrow.int64(), arrow.float64()), strict=True)
    return next((kind for fits, kind in types if kinds and kinds <= fits), arrow.string())
