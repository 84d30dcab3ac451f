"""Where results go: to a stream as they come, to a file that appears when whole, or nowhere."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast, get_args

from agent_graph.batch.input.sources import Source, folder_files, is_folder
from agent_graph.batch.input.streams import is_text
from agent_graph.batch.job import Answers
from agent_graph.batch.tables import Table, csv_writer, parquet_writer
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import replacing
from agent_graph.records.words import AnswerFormat


@contextmanager
def writing_to(output: Source | None, source: object) -> Iterator[Callable[[bytes], object]]:
    _require_apart(source, output)
    if output is None:
        yield lambda content: None
    elif hasattr(output, "write"):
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
    with writing_to(output, source) as write:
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


def _require_apart(source: Any, output: Source | None) -> None:
    if not isinstance(output, str | os.PathLike) or not os.path.isfile(output):
        return
    with suppress(OSError, ValueError, AttributeError):  # what has no file is not the output
        if is_folder(source):
            files: list[Any] = folder_files(absolute(source))[0]
        else:
            files = [source if isinstance(source, str | os.PathLike) else source.fileno()]
        if any(os.path.samestat(os.stat(file), os.stat(output)) for file in files):
            message = f"{output} is input to this batch, and is not replaced"
            raise AgentGraphError("batch-output-is-input", message)
