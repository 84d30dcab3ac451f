"""Where results go: to a stream as they come, to a file that appears when whole, or nowhere."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast, get_args

from agent_graph.batch.input.sources import Source, is_folder
from agent_graph.batch.input.streams import is_text
from agent_graph.batch.job import Answers
from agent_graph.batch.tables import Table, csv_writer, parquet_writer
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.inputs import require_not_input
from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import replacing
from agent_graph.records.words import AnswerFormat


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
def answers_to(
    output: Source | None, source: Source, format: AnswerFormat, keep: Sequence[str]
) -> Iterator[Callable[[Answers], object]]:
    if format == "parquet" and is_text(output):
        raise AgentGraphError("option-invalid", "Parquet cannot be written to a text stream")
    with writing_to(output) as write:
        if output is None or format == "jsonl":
            yield lambda answers: write(answers.output)
            return
        table, delimiter = (
            Table(keep, has_files=is_folder(source)),
            "\t" if _extension(output) == ".tsv" else ",",
        )
        is_csv = format == "csv"
        with csv_writer(table, write, delimiter) if is_csv else parquet_writer(table, write) as add:
            yield lambda answers: add(answers.rows)


def format_of(output: object, given: str | None) -> AnswerFormat:
    by_extension = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
    chosen: Any = by_extension.get(_extension(output), "jsonl") if given is None else given
    if chosen not in get_args(AnswerFormat):
        raise AgentGraphError("option-invalid", f'answers are jsonl, csv or parquet, not "{given}"')
    return cast(AnswerFormat, chosen)


def _extension(output: object) -> str:
    return Path(output).suffix.lower() if isinstance(output, str | os.PathLike) else ""
