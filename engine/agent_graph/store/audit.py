"""`runs events`: the audit trail, as a row for each event of each Run."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from agent_graph.batch.tables import inert_cell, require_writable, table_layout
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import compact_json, json_bytes
from agent_graph.formats.files.paths import PathOrStream
from agent_graph.formats.files.writing import writing_to
from agent_graph.runs.deltas import value_at
from agent_graph.runs.log import events_of, history_of
from agent_graph.sources.parquet_rows import import_pyarrow
from agent_graph.store.databases.database import storable
from agent_graph.store.keeping.keeper import Keeper
from agent_graph_rulesets.checks import ABSENT

AuditRow = dict[str, Json]
Write = Callable[[bytes], object]

_OWN_COLUMNS = "id", "sequence", "at", "type", "node", "outcome", "by"
_ROWS_AT_ONCE = 8192


def fact_columns(paths: Iterable[str]) -> dict[str, str]:
    """By column. A fact that has the name of another column is called `facts.NAME`."""
    paths = list(dict.fromkeys(paths))
    columns = {f"facts.{path}" if path in _OWN_COLUMNS else path: path for path in paths}
    if len(columns) < len(paths):
        raise AgentGraphError("option-invalid", "two of these facts would have the same column")
    return columns


def audit_rows(keeper: Keeper, facts: dict[str, str]) -> Iterator[AuditRow]:
    """A fact is None where it was absent, and where an imported Run has no history of it."""
    for _, run in keeper.whole_runs():
        values: Iterable[dict[str, Json]] = [{}] * len(run.events)
        if facts:
            states = (state.facts if state else {} for _, state in history_of(run).backwards())
            values = [{name: _fact(each, path) for name, path in facts.items()} for each in states][
                ::-1
            ]
        for written, event, found in zip(run.events, events_of(run), values, strict=True):
            own = {name: written.get(name) for name in _OWN_COLUMNS}
            yield own | {"id": run.id, "by": event.by} | found


def write_trail(
    keeper: Keeper, paths: Iterable[str], output: PathOrStream, format: str | None
) -> None:
    facts = fact_columns(paths)
    rows = audit_rows(keeper, facts)
    table = table_layout(output, format, output, ())
    require_writable(output, table)
    with writing_to(output) as write:
        if not table:
            _write_json_lines(rows, write)
        elif table.is_parquet:
            _write_parquet(rows, facts, write)
        else:
            _write_csv(rows, facts, table.delimiter, write)


def _write_json_lines(rows: Iterator[AuditRow], write: Write) -> None:
    for some in _batches(rows):
        write(b"".join(json_bytes(row) + b"\n" for row in some))


def _write_csv(
    rows: Iterator[AuditRow], facts: Iterable[str], delimiter: str, write: Write
) -> None:
    def lines(table: Iterable[Iterable[Json]]) -> bytes:
        text = io.StringIO()
        cells = (
            [inert_cell(each) if isinstance(each, str) else _text(each) for each in row]
            for row in table
        )
        csv.writer(text, delimiter=delimiter).writerows(cells)
        return storable(text.getvalue()).encode()

    write(lines([[*_OWN_COLUMNS, *facts]]))
    for some in _batches(rows):
        write(lines(row.values() for row in some))


def _write_parquet(rows: Iterator[AuditRow], facts: Iterable[str], write: Write) -> None:
    """A fact's column is text, since its type may differ from row to row."""
    arrow = import_pyarrow()
    types = dict.fromkeys([*_OWN_COLUMNS, *facts], arrow.string()) | {"sequence": arrow.int64()}
    with tempfile.TemporaryFile() as spool:
        with arrow.parquet.ParquetWriter(spool, schema := arrow.schema(types)) as writer:
            for some in _batches(rows):
                columns = {name: [_text(row[name]) for row in some] for name in types}
                sequences = {"sequence": [row["sequence"] for row in some]}
                writer.write_table(arrow.table(columns | sequences, schema))
        spool.seek(0)
        while block := spool.read(1024 * 1024):
            write(block)


def _fact(facts: Json, path: str) -> Json:
    return None if (value := value_at(facts, path)) is ABSENT else value


def _text(value: Json) -> str | None:
    if value is None:
        return None
    return storable(value) if isinstance(value, str) else compact_json(value)


def _batches(rows: Iterator[AuditRow]) -> Iterator[Sequence[AuditRow]]:
    return iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
