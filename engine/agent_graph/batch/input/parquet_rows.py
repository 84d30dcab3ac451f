"""States from Parquet, through pyarrow."""

import gzip
import math
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import date, time
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import IO, Any
from uuid import UUID

import orjson

from agent_graph.batch.input.chunks import Item
from agent_graph.batch.input.rows import PARTS, column_name, require_distinct, row_item
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.serialisation import Json
from agent_graph_rulesets.checks import ABSENT

_Reader = Callable[[Any], Json]
_ROWS_AT_ONCE = 512


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        message = "Parquet needs pyarrow: pip install 'agent-graph-rules[tables]'"
        raise AgentGraphError("tables-missing", message) from error
    return pyarrow


def parquet_items(path: Path, rows_are_facts: bool) -> Iterator[Item]:
    arrow = import_pyarrow()
    with os_errors("file-read-failed", f"read {path}"), ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(open(path, "rb"))
        try:
            if path.name.lower().endswith(".gz") and file.read(4) != b"PAR1":
                file = stack.enter_context(tempfile.TemporaryFile())  # Parquet is read out of order
                shutil.copyfileobj(stack.enter_context(gzip.open(path)), file)
            table = arrow.parquet.ParquetFile(file, buffer_size=1024 * 1024, pre_buffer=False)
            yield from _items(table, arrow.types, str(path), rows_are_facts)
        except (arrow.ArrowException, EOFError, zlib.error) as error:
            raise AgentGraphError(
                "parse-failed", f"{path} is not readable Parquet: {error}"
            ) from error


def _items(table: Any, types: Any, name: str, rows_are_facts: bool) -> Iterator[Item]:
    # pandas stores its row numbers as a column.
    fields = [each for each in table.schema_arrow if not each.name.startswith("__index_level_")]
    columns = [each.name if rows_are_facts else column_name(each.name) for each in fields]
    require_distinct(columns, name)
    readers = [_reader(each.type, types) for each in fields]
    as_text = {
        column
        for column, each in zip(columns, fields, strict=True)
        if column in PARTS and not rows_are_facts and _is_text(each.type, types)
    }
    for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
        values = [batch.column(each.name).to_pylist() for each in fields]
        for row in zip(*values, strict=True) if fields else [()] * batch.num_rows:
            try:
                cells = ((c, read(v)) for c, read, v in zip(columns, readers, row, strict=True))
                yield row_item(
                    ((column, cell) for column, cell in cells if cell is not ABSENT), as_text
                )
            except (ValueError, TypeError) as error:
                yield AgentGraphError("state-invalid", f"this row has no JSON form: {error}")


def _is_text(kind: Any, types: Any) -> bool:
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return str(kind).endswith(("string", "string_view", "binary"))


def _reader(kind: Any, types: Any) -> _Reader:
    """What turns a value of this type into JSON, and a null into `ABSENT`."""
    read: _Reader = _scalar
    if types.is_struct(kind):
        read = partial(_struct, {each.name: _reader(each.type, types) for each in kind})
    elif types.is_map(kind):
        read = partial(_map, _reader(kind.item_type, types))
    elif types.is_nested(kind):
        read = partial(_list, _reader(kind.value_type, types))
    elif getattr(kind, "extension_name", None) == "arrow.json":
        read = orjson.loads
    return lambda value: ABSENT if value is None else read(value)


def _struct(readers: dict[str, _Reader], value: dict[str, Any]) -> Json:
    """Every row has every field, so a null only fills a gap."""
    fields = ((name, readers[name](item)) for name, item in value.items())
    return {name: item for name, item in fields if item is not ABSENT}


def _map(read: _Reader, pairs: list[tuple[Any, Any]]) -> Json:
    return dict(
        zip(
            (str(_scalar(key)) for key, _ in pairs), _list(read, [v for _, v in pairs]), strict=True
        )
    )


def _list(read: _Reader, items: list[Any]) -> Json:
    return [None if item is ABSENT else item for item in map(read, items)]


def _scalar(value: Any) -> Json:
    match value:
        case str() | int():
            return value
        case float() if not math.isinf(value):
            return ABSENT if math.isnan(value) else value  # NaN is how pandas writes a gap
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case date() | time():
            return value.isoformat()
        case UUID():
            return str(value)
        case bytes():
            return value.decode()
    raise TypeError(
        f"JSON has no {'infinity' if isinstance(value, float) else type(value).__name__}"
    )
