"""Reading one line in Python: the reference for the kernel, and the wording of every error."""

import json
from collections.abc import Sequence

import orjson

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, fields_in
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.interface import Program
from agent_graph.formats.files.json_text import (
    check_nesting,
    json_bytes,
    parse_json,
    require_object,
)
from agent_graph.formats.files.marks import TextError
from agent_graph.records.state import STATE_KEYS, State, is_run, run_mismatch, unknown_part
from agent_graph.runs.log import RunLog
from agent_graph.runs.migration import require_same_work


class Digits(str):
    """A JSON number, as it is written."""

    __slots__ = ()


def is_blank(line: bytes) -> bool:
    return not line.strip(b" \t\r\n")


def parse_line(line: bytes, keep: Sequence[str] = ()) -> dict[str, Json]:
    """An integer in the `id`, or in a field to `keep`, is exact however long it is."""
    try:
        value = orjson.loads(line)
        check_nesting(line.decode(), "this line")
        echoed = map(value.get, ("id", *keep)) if type(value) is dict else ()
        if any(isinstance(each, float | list | dict) for each in echoed):
            value = _parse_exactly(line)  # orjson rounds an integer of over 64 bits
    except orjson.JSONDecodeError:  # it also refuses some things that JavaScript reads
        value = _parse_exactly(line)
    return value if type(value) is dict else require_object("a state", value)


def state_of(value: dict[str, Json], program: Program) -> State:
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


def run_of(value: dict[str, Json]) -> RunLog:
    """`state_of` has found it valid."""
    return RunLog(**fields_in(RunLog, value))


def harm_to(value: dict[str, Json], program: AgentGraphProgram) -> AgentGraphError | None:
    """What is wrong with a Run, if its Graph has changed in a way that puts its work at risk."""
    try:
        require_same_work(run_of(value), program)
    except AgentGraphError as error:
        return error.with_traceback(None)
    return None


def label_of(line: bytes, id: Json, keep: Sequence[str]) -> bytes:
    """The members `id` and `kept` of the answer to a line that parses, with every digit."""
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
