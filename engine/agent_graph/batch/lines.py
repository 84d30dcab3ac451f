"""Reading one line in Python: the reference for the kernel, and the wording of every error."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import orjson

from agent_graph.core.errors import AgentGraphError, texts_in
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json, fields_in, without_none
from agent_graph.core.text import place_of
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.formats.files.json_text import (
    check_nesting,
    json_bytes,
    parse_json,
    require_object,
)
from agent_graph.formats.files.marks import TextError
from agent_graph.formats.files.paths import PathOrStream
from agent_graph.formats.schemas.exchange import RUN
from agent_graph.records.definitions import FactCheck
from agent_graph.records.state import (
    RUN_SCHEMA,
    STATE_KEYS,
    State,
    is_run,
    run_mismatch,
    unknown_part,
)
from agent_graph.runs.graph import RunGraph
from agent_graph.sources.reader import SourceReader
from agent_graph_rulesets.checks import Operator, find

if TYPE_CHECKING:
    from agent_graph.runs.head import Head


class Digits(str):
    """A JSON number, as it is written."""

    __slots__ = ()


def is_blank(line: bytes) -> bool:
    return not line.strip(b" \t\r\n")


def parse_line(line: bytes, keep: Sequence[str] = ()) -> dict[str, Json]:
    """An integer in the `id`, or in a field to `keep`, is read exactly however long it is."""
    try:
        value = orjson.loads(line)
        check_nesting(line.decode(), "this line")
        echoed = map(value.get, ("id", *keep)) if type(value) is dict else ()
        if any(isinstance(each, float | list | dict) for each in echoed):
            value = _parse_exactly(line)  # orjson rounds an integer of over 64 bits
    except orjson.JSONDecodeError:  # it also refuses some things that JavaScript reads
        value = _parse_exactly(line)
    return value if type(value) is dict else require_object("a state", value)


def line_state(value: dict[str, Json], program: Program) -> State:
    """As `State.from_dict` reads it, except that a Run must be of this Graph."""
    if not STATE_KEYS.issuperset(value) and not is_run(value):
        advice = ", and --keep does not name it"
        if value.keys().isdisjoint(STATE_KEYS - {"id"}):
            advice += "; if the whole line is the facts, give --rows-are-facts"
        raise unknown_part(value, advice)
    state = State.from_dict(value)
    for part in ("provider", "graph", "entry") if is_run(value) else ():
        if value[part] != getattr(program, part):
            raise run_mismatch(part, value[part], getattr(program, part))
    return state


def line_head(value: dict[str, Json]) -> "Head":
    """The head of the Run on a line that `line_state` has found valid."""
    from agent_graph.runs.log import RunLog, head_of  # most batches have no Runs

    return head_of(RunLog(**fields_in(RunLog, value)))


def harm_to(value: dict[str, Json], program: AgentGraphProgram) -> AgentGraphError | None:
    """What is wrong with a Run, if its Graph has changed in a way that puts its work at risk."""
    from agent_graph.runs.deciding.migration import require_harmless

    try:
        require_harmless(line_head(value), RunGraph.of(program))
    except AgentGraphError as error:
        return error.with_traceback(None)
    return None


def label_of(line: bytes, id: Json, keep: Sequence[str]) -> bytes:
    """The JSON members `id` and `kept` for a line's answer, with numbers as they are written."""
    written = {"id": id}
    if keep or not isinstance(id, str | None):
        written = json.loads(line, parse_int=Digits, parse_float=Digits)
    label = b"" if id is None else b',"id":' + as_written(written["id"])
    kept = {field: written[field] for field in keep if field in written}
    return label + b',"kept":' + as_written(kept) if keep else label


def as_written(value: Json) -> bytes:
    """Compact JSON, of a value whose numbers are `Digits`."""
    if isinstance(value, dict):
        members = [json_bytes(key) + b":" + as_written(item) for key, item in value.items()]
        return b"{" + b",".join(members) + b"}"
    if isinstance(value, list):
        return b"[" + b",".join(map(as_written, value)) + b"]"
    return value.encode() if type(value) is Digits else json_bytes(value)


def _parse_exactly(line: bytes) -> Json:
    text = line.decode(errors="surrogateescape")
    try:
        text.encode()
        return parse_json(text.removeprefix("\ufeff"), "this line")
    except UnicodeEncodeError as error:
        message = f"this line is not UTF-8, at column {error.start + 1}"
    except TextError as error:
        message = f"this is not valid JSON: {error.problem}, at column {error.mark.column}"
    raise AgentGraphError("json-invalid", message)


Labelled = tuple[dict[str, Json], State]
"""A label (`line`, and any `file`, `id` and `kept`) and the state that it names."""
Warnings = dict[str, tuple[str, dict[str, object]]]
"""Log events and their fields, by kind. Only the first warning of a kind is logged."""


@dataclass(frozen=True)
class LineOptions:
    keep: tuple[str, ...] = ()
    drop_nulls: bool = False
    rows_are_facts: bool = False
    uses_kernel: bool = True

    @classmethod
    def given(cls, keep: Iterable[str], *flags: bool) -> "LineOptions":
        fields = texts_in("a list of field names", keep=keep)
        return cls(tuple(dict.fromkeys(fields)), *map(bool, flags))

    def plain(self, value: dict[str, Json]) -> dict[str, Json]:
        """The line as it would be with none of these options."""
        if self.rows_are_facts:
            value = {"facts": value}
        elif self.keep:
            own = RUN["schema"] if value.get("schema") == RUN_SCHEMA else STATE_KEYS
            value = {k: v for k, v in value.items() if k in own or k not in self.keep}
        return {**value, "facts": _without_nulls(value.get("facts"))} if self.drop_nulls else value

    def reader(self, program: Program, on_read: Callable[[int], None]) -> SourceReader:
        texts = {(c.path, c.expected) for c in _checks(program) if isinstance(c.expected, str)}
        return SourceReader(program.size, self.rows_are_facts, on_read, self.keep, texts)

    def states(self, source: PathOrStream, *versions: AgentGraphProgram) -> Iterator[Labelled]:
        """The states themselves, to compare two versions on. The first bad line is an error."""
        program, given = versions[0], Warnings()
        required = {path: path.split(".") for path in paths_that_must_exist(*versions)}
        for chunk in self.reader(program, lambda size: None).chunks(source):
            for number, line in enumerate(chunk.lines.split(b"\n"), chunk.first_line):
                if is_blank(line) and not chunk.refusal:
                    continue
                file = chunk.file_of(number)
                try:
                    if chunk.refusal:
                        raise chunk.refusal
                    value = parse_line(line, self.keep)
                    state = line_state(plain := self.plain(value), program)
                except AgentGraphError as error:
                    raise error.at(place_of(number, file)) from error
                nulls = (path for path in required if find(state.facts, required[path]) is None)
                if b"null" in line and (null := next(nulls, None)):
                    warn_once(null_warning(number, null), given)
                for version in versions if is_run(plain) and "run" not in given else ():
                    if harm := harm_to(plain, version):
                        warn_once(run_warning(number, harm), given)
                kept = {key: value[key] for key in self.keep if key in value} if self.keep else None
                label = {"line": number, "file": file, "id": plain.get("id"), "kept": kept}
                yield without_none(label), state


def null_warning(line: int, fact: str) -> Warnings:
    event = "a null satisfies exists: true; if it only fills a gap, give --drop-nulls"
    return {"null": (event, {"line": line, "fact": fact})}


def run_warning(line: int, harm: AgentGraphError) -> Warnings:
    return {"run": (harm.message, {"line": line, "code": harm.code})}


def warn_once(warnings: Warnings, given: Warnings) -> None:
    """Log each warning whose kind is not yet among the `given`, and add it there."""
    for kind, (event, fields) in warnings.items():
        if kind not in given:
            given[kind] = event, fields
            warn(event, **fields)


def paths_that_must_exist(*programs: Program) -> list[str]:
    checks = (check for program in programs for check in _checks(program))
    return [*{c.path: None for c in checks if c.operator is Operator.EXISTS and c.expected}]


def _checks(program: Program) -> list[FactCheck]:
    if not isinstance(program, AgentGraphProgram):
        return []
    return [check.definition for check in program.compiled.checks.values()]


def _without_nulls(value: Json) -> Json:
    """Drop nulls from maps. A null in a list stays, so that later items keep their indexes."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
