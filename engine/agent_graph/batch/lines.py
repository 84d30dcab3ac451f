"""Reading one line of a batch: a state, or a whole Run."""

from collections.abc import Iterator

import orjson

from agent_graph.batch.chunks import Chunk, Source, read_chunks
from agent_graph.core.errors import AgentGraphError, unknown_name
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.interface import Program
from agent_graph.formats.files.json_text import check_nesting, described, json_bytes, parse_json
from agent_graph.formats.files.marks import TextError
from agent_graph.records.run import RUN_SCHEMA, run_mismatch
from agent_graph.records.state import State, require_object

_KEYS = frozenset(("id", "facts", "outcomes", "authorities"))
_PARTS = {"facts": dict, "outcomes": dict, "authorities": list, "workspace": str}


def lines_of(chunk: Chunk) -> Iterator[tuple[int, str]]:
    """With their numbers. A byte that is not UTF-8 is kept, to fail only its own line."""
    return enumerate(chunk.lines.decode(errors="surrogateescape").split("\n"), chunk.first_line)


def is_blank(line: str) -> bool:
    return not line.strip(" \t\r")


def parse_line(line: str) -> dict[str, Json]:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:  # it also refuses some things that JavaScript reads
        value = _parse_exactly(line)
    check_nesting(line, "this line")
    return value if type(value) is dict else require_object("a state", value)


def id_member(value: dict[str, Json]) -> str:
    """The line's id as it is echoed, if it has one."""
    return f',"id":{json_bytes(value["id"]).decode()}' if "id" in value else ""


def state_of(value: dict[str, Json], program: Program) -> State:
    if not _KEYS.issuperset(value):
        _require_run(value, program)
    _require_types(value)
    return State(value.get("facts"), value.get("outcomes"), value.get("authorities", ()))


def read_states(source: Source, program: Program) -> Iterator[State]:
    """For those who want the states themselves. The first bad line is an error."""
    for chunk in read_chunks(source):
        for number, line in lines_of(chunk):
            try:
                if chunk.refusal:
                    raise chunk.refusal
                if not is_blank(line):
                    yield state_of(parse_line(line), program)
            except AgentGraphError as error:
                place = chunk.files[number - chunk.first_line] if chunk.files else f"line {number}"
                raise AgentGraphError(error.code, f"{place}: {error.message}") from error


def _parse_exactly(line: str) -> Json:
    try:
        line.encode()
        return parse_json(line.removeprefix("\ufeff"), "this line")
    except UnicodeEncodeError as error:
        message = f"this line is not UTF-8, at column {error.start + 1}"
    except TextError as error:
        message = f"this is not valid JSON: {error.problem}, at column {error.mark.column}"
    raise AgentGraphError("json-invalid", message)


def _require_run(value: dict[str, Json], program: Program) -> None:
    if value.get("schema") != RUN_SCHEMA:
        key = next(key for key in value if key not in _KEYS)
        raise unknown_name("state-invalid", f'"{key}" is not a part of a state', key, _KEYS)
    for part in ("provider", "graph", "entry"):
        if not isinstance(value.get(part), str):
            raise AgentGraphError("state-invalid", f"a Run needs text for {part}")
        if value[part] != getattr(program, part):
            raise run_mismatch(part, value[part], getattr(program, part))


def _require_types(value: dict[str, Json]) -> None:
    for part, kind in _PARTS.items():
        if part in value and not isinstance(value[part], kind):
            wanted = {dict: "a JSON object", list: "a list", str: "text"}[kind]
            message = f"{part} must be {wanted}, not {described(value[part])}"
            raise AgentGraphError("state-invalid", message)
