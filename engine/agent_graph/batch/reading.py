"""Reading lines that an export has padded, flattened or added to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import unquote

from agent_graph.batch.input.sources import Source, SourceReader
from agent_graph.batch.lines import lines_of, parse_line, state_of
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.interface import Program
from agent_graph.records.state import RUN_SCHEMA, STATE_KEYS, State

Labelled = tuple[dict[str, Json], State]
"""A state, after the fields that say which one it is: `line`, and any `file`, `id` and `kept`."""


@dataclass(frozen=True)
class Reading:
    keep: tuple[str, ...] = ()
    drop_nulls: bool = False
    rows_are_facts: bool = False

    @classmethod
    def given(cls, keep: Iterable[str], drop_nulls: bool, rows_are_facts: bool) -> "Reading":
        require_type(Iterable, "a list of field names", keep=keep)
        fields = [keep] if isinstance(keep, str) else list(keep)
        for field in fields:
            require_type(str, "a list of field names", keep=field)
        return cls(tuple(dict.fromkeys(fields)), bool(drop_nulls), bool(rows_are_facts))

    def plain(self, value: dict[str, Json]) -> dict[str, Json]:
        """The line as it would be with none of these options."""
        if self.rows_are_facts:
            value = {"facts": value}
        elif self.keep and value.get("schema") != RUN_SCHEMA:
            value = {k: v for k, v in value.items() if k in STATE_KEYS or k not in self.keep}
        return {**value, "facts": _without_nulls(value.get("facts"))} if self.drop_nulls else value

    def kept(self, value: dict[str, Json], file: str | None) -> dict[str, Json]:
        """Spark moves a column that it partitions by into folder names, such as `tenant=acme`."""
        folders = (part.partition("=") for part in PurePath(file or "").parts[:-1])
        fields = {name: unquote(text) for name, sign, text in folders if sign} | value
        return {field: fields[field] for field in self.keep if field in fields}

    def states(self, source: Source, program: Program) -> Iterator[Labelled]:
        """For those who want the states themselves. The first bad line is an error."""
        for chunk in SourceReader(program.size, self.rows_are_facts).chunks(source):
            for number, line in lines_of(chunk):
                file = chunk.file_of(number)
                try:
                    if chunk.refusal:
                        raise chunk.refusal
                    state = state_of(plain := self.plain(value := parse_line(line)), program)
                except AgentGraphError as error:
                    raise AgentGraphError(
                        error.code, f"{place_of(number, file)}: {error.message}"
                    ) from error
                kept = self.kept(value, file) if self.keep else None
                label = {"line": number, "file": file, "id": plain.get("id"), "kept": kept}
                yield {name: each for name, each in label.items() if each is not None}, state


def place_of(line: int, file: str | None) -> str:
    return f"line {line}, in {file}" if file else f"line {line}"


def _without_nulls(value: Json) -> Json:
    """A null in a list stays, since it keeps the later items in their places."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
