"""A folder as one table: which files belong to it, and the columns that its folders' names hold.

pyarrow's dataset reader is not used: it is an extra, which JSON and CSV do not need, and it reads
`true` and `1.5` in a name as text, and `1` as a number even if pandas recorded it as text.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import chain, takewhile
from pathlib import Path
from urllib.parse import unquote

import orjson

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.formats.files.paths import files_in_order

*_, PARQUET, CSV = _KINDS = [
    tuple(suffix + packed for suffix in suffixes for packed in ("", ".gz"))
    for suffixes in ([".json"], [".jsonl", ".ndjson"], [".parquet"], [".csv", ".tsv"])
]

_LOGGED_TABLES = {
    "a Delta": "_delta_log",
    "an Iceberg": "metadata/[v0-9]*.metadata.json*",
    "a Hudi": ".hoodie",
}
_NULL = "__HIVE_DEFAULT_PARTITION__"
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:(?:\.[0-9]+)?[eE][+-][0-9]+|\.[0-9]+(?:E[0-9]+)?)?")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6}0*)?(?:Z|[+-][\d:]+)?", re.A)


def is_of(kind: tuple[str, ...], path: Path) -> bool:
    return path.name.lower().endswith(kind)


def table_files(folder: Path) -> list[Path]:
    """The folder's files of one kind: JSON, JSON Lines, Parquet or CSV, whichever comes first."""
    inside = folder.resolve()
    while "=" in inside.name or inside.name in ("data", "metadata", "_delta_log"):
        _refuse_logged_table(inside := inside.parent)
    others: list[Path] = []
    files = files_in_order(folder, tuple(chain(*_KINDS)), _data_names, others.append)
    kind = next((kind for kind in _KINDS if any(is_of(kind, file) for file in files)), ())
    others += (file for file in files if not is_of(kind, file))
    if others:
        event = "files of other kinds in the folder are passed over"
        names = [str(file.relative_to(folder)) for file in others]
        warn(event, count=len(others), folder=str(folder), files=listed(names))
    return [file for file in files if is_of(kind, file)]


def partition_columns(
    table: Path, folders: Collection[Path], is_text: Callable[[str, set[str]], bool]
) -> Mapping[Path, dict[str, Json]]:
    """For each folder, the cells that names such as `tenant=acme` give to its rows.

    A name does not say its type, so a column has the type that all its values have, unless
    `is_text` knows better.
    """
    # The input may be one partition of a table.
    depth = len(table.parts) - len(list(takewhile(lambda name: "=" in name, table.parts[::-1])))
    written = {folder: _cells(folder.parts[depth:]) for folder in folders}
    columns = defaultdict[str, set[str]](set)
    for name, text in chain.from_iterable(cells.items() for cells in written.values()):
        columns[name].add(text)
    readers = {n: str if is_text(n, texts) else _reader(texts) for n, texts in columns.items()}
    return {
        folder: {name: readers[name](text) for name, text in cells.items()}
        for folder, cells in written.items()
    }


def _data_names(folder: Path) -> list[str]:
    """A folder's entries, without the `_` and `.` names that writers use for logs and drafts."""
    names = os.listdir(folder)
    if not {"_delta_log", "metadata", ".hoodie"}.isdisjoint(names):
        _refuse_logged_table(folder)
    return [name for name in names if name[0] != "." and (name[0] != "_" or "=" in name)]


def _refuse_logged_table(folder: Path) -> None:
    for kind, log_files in _LOGGED_TABLES.items():
        if any(folder.glob(log_files)):
            message = f"{folder} is {kind} table, whose files also hold deleted rows"
            raise AgentGraphError("table-unsupported", f"{message}; export it as plain Parquet")


def _cells(names: tuple[str, ...]) -> dict[str, str]:
    parts = (name.partition("=") for name in names)
    return {unquote(key): unquote(text) for key, sign, text in parts if sign and text != _NULL}


def _reader(texts: set[str]) -> Callable[[str], Json]:
    if texts <= {"true", "false"} or texts <= {"True", "False"}:
        return lambda text: text.lower() == "true"
    if all(map(_NUMBER.fullmatch, texts)):
        return orjson.Fragment  # with every digit
    if all(map(_TIMESTAMP.fullmatch, texts)):
        with suppress(ValueError):
            return {text: datetime.fromisoformat(text).isoformat() for text in texts}.get
    return str
