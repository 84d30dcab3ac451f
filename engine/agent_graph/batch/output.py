"""Where results go: to a stream as they come, to a file that appears when whole, or nowhere."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, get_args

from agent_graph.batch.job import Answers, Table
from agent_graph.batch.tables import TableRows, parquet_writer
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.inputs import require_not_input
from agent_graph.formats.files.paths import absolute
from agent_graph.formats.files.writing import replacing
from agent_graph.records.words import AnswerFormat
from agent_graph.sources.reader import Source, is_folder
from agent_graph.sources.streams import is_text


@contextmanager
def writing_to(output: Source | None) -> Iterator[Callable[[bytes], object]]:
    if output is None:
        yield lambda content: None
    elif hasattr(output, "write"):
        require_not_input(output)  # a batch that appends to its input would never end
        yield partial(_write, output)
    else:
        with replacing(absolute(output)) as file:
            yield partial(_write, file)


def _write(file: Any, content: bytes) -> None:
    with os_errors("file-write-failed", "write the results"):
        file.write(content.decode() if is_text(file) else content)
        file.flush()


@contextmanager
def answers_to(output: Source | None, table: Table | None) -> Iterator[Callable[[Answers], object]]:
    if table and table.is_parquet and is_text(output):
        raise AgentGraphError("option-invalid", "Parquet cannot be written to a text stream")
    with writing_to(output) as write:
        if table and table.is_parquet:
            with parquet_writer(table, write) as add:
                yield add
            return
        if table:
            write(TableRows(table).header())
        yield lambda answers: write(answers.output)


def table_of(
    output: object, given: str | None, source: Source, keep: tuple[str, ...]
) -> Table | None:
    """None for JSON lines, and for no output."""
    by_extension = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
    format = by_extension.get(_extension(output), "jsonl") if given is None else given
    if format not in get_args(AnswerFormat):
        raise AgentGraphError("option-invalid", f'answers are jsonl, csv or parquet, not "{given}"')
    if output is None or format == "jsonl":
        return None
    delimiter = "\t" if format == "csv" and _extension(output) == ".tsv" else ","
    return Table(keep, is_folder(source), delimiter, format == "parquet")


def _extension(output: object) -> str:
    return Path(output).suffix.lower() if isinstance(output, str | os.PathLike) else ""
