"""States from Parquet, through pyarrow."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import orjson

from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.serialisation import Json
from agent_graph.kernel import native
from agent_graph.sources.chunks import LineOrError
from agent_graph.sources.rows import (
    PARTS,
    column_name,
    kernel_columns,
    require_distinct,
    row_item,
)

_ROWS_AT_ONCE = 512


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        message = "Parquet needs pyarrow: pip install 'agent-graph-rules[tables]'"
        raise AgentGraphError("tables-missing", message) from error
    return pyarrow


def parquet_items(path: Path, rows_are_facts: bool) -> Iterator[LineOrError]:
    with _opened(path) as reader:
        from agent_graph.sources.arrow_values import has_variant, is_text, json_values

        table = reader(coerce_int96_timestamp_unit="us")
        # pandas stores its row numbers as a column.
        fields = [each for each in table.schema_arrow if not each.name.startswith("__index_level_")]
        columns = [each.name if rows_are_facts else column_name(each.name) for each in fields]
        require_distinct(columns, str(path))
        as_text = set()
        for column, field in zip(columns, fields, strict=True):
            if has_variant(field.type):
                message = f"the column {column} of {path} is a VARIANT; export it as JSON text"
                raise AgentGraphError("parse-failed", message)
            if column in PARTS and not rows_are_facts and is_text(field.type):
                as_text.add(column)
        described = kernel_columns(columns, ("j" if each in as_text else "v" for each in columns))
        # Spark's INT96 timestamps are read twice: microseconds give their range, and nanoseconds
        # their last digits.
        has_int96 = any(each.physical_type == "INT96" for each in table.schema)
        in_nanoseconds = _batches(reader()) if has_int96 else iter(())
        for batch in _batches(table):
            fine = next(in_nanoseconds, batch)
            values = [json_values(f, batch.column(f.name), fine.column(f.name)) for f in fields]
            for row in zip(*values, strict=True) if fields else [()] * batch.num_rows:
                yield native.table_row(row, described, orjson.dumps) or _item(columns, row, as_text)


def declared_text_columns(path: Path) -> set[str]:
    """pandas records every column's type, even of those that it moves into folder names."""
    with suppress(AgentGraphError, LookupError, TypeError, ValueError), _opened(path) as reader:
        columns = reader().schema_arrow.pandas_metadata["columns"]
        return {
            each["name"]
            for each in columns
            if each["pandas_type"] == "unicode" or each["numpy_type"] in ("str", "string")
        }
    return set()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Open a file, and give a function that makes a `ParquetFile` of it."""
    arrow = import_pyarrow()
    with os_errors("file-read-failed", f"read {path}"), ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(open(path, "rb"))
        try:
            if path.name.lower().endswith(".gz") and file.read(4) != b"PAR1":
                file = stack.enter_context(tempfile.TemporaryFile())  # Parquet is read out of order
                shutil.copyfileobj(stack.enter_context(gzip.open(path)), file)
            source = arrow.PythonFile(file, "r")
            yield partial(arrow.parquet.ParquetFile, source, buffer_size=2**20, pre_buffer=False)
        except (arrow.ArrowException, EOFError, UnicodeError, zlib.error) as error:
            message = f"{path} is not readable Parquet: {error}"
            raise AgentGraphError("parse-failed", message) from error


def _batches(table: Any) -> Iterator[Any]:
    yield from table.iter_batches(_ROWS_AT_ONCE, use_threads=False)


def _item(columns: list[str], row: tuple[Json, ...], as_text: Collection[str]) -> LineOrError:
    cells = [cell for cell in zip(columns, row, strict=True) if cell[1] is not None]
    try:
        return row_item(cells, as_text)
    except (TypeError, AttributeError):
        for column, cell in cells:
            unreadable: list[Any] = []
            orjson.dumps(cell, default=unreadable.append)
            if unreadable:
                message = f"the column {column} has {unreadable[0]}; export it as text"
                return AgentGraphError("state-invalid", message)
        raise
