# cython: auto_cpdef=True
"""Reading one line of a batch: a state, or a whole Run. This module is compiled."""

from collections.abc import Iterator

import orjson

from agent_graph.batch.chunks import Chunk, Source, occurrences, read_chunks
from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.interface import Program
from agent_graph.formats.files.json_text import (
    check_nesting,
    described,
    json_bytes,
    parse_json,
    require_object,
)
from agent_graph.formats.files.marks import TextError
from agent_graph.records.state import RUN_SCHEMA, STATE_KEYS, State, run_mismatch

Labelled = tuple[dict[str, Json], State]
"""A state, after the fields that say which one it is: `line`, and perhaps `file` and `id`."""

_DEEPEST = limits.NESTING.most
_PARTS = {"facts": dict, "outcomes": dict, "authorities": list, "workspace": str}


def lines_of(chunk: Chunk) -> list[tuple[int, bytes]]:
    """Those that are not blank, after their numbers. A refused chunk has one."""
    lines: list[tuple[int, bytes]] = list(enumerate(chunk.lines.split(b"\n"), chunk.first_line))
    return lines if chunk.refusal else [each for each in lines if each[1].strip(b" \t\r")]


def parse_line(line: bytes) -> dict[str, Json]:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:  # it also refuses some things that JavaScript reads
        value = _parse_exactly(line.decode(errors="surrogateescape"))
    else:
        if occurrences(b"{", line) + occurrences(b"[", line) > _DEEPEST:
            check_nesting(line.decode(), "this line")
    return value if type(value) is dict else require_object("a state", value)


def id_member(value: dict[str, Json]) -> bytes:
    """The line's id as it is echoed, if it has one."""
    return b',"id":' + json_bytes(value["id"]) if "id" in value else b""


def state_of(value: dict[str, Json], program: Program) -> State:
    """Unlike the library, a line may not have null for a part."""
    if value.get("schema") == RUN_SCHEMA:
        _require_run_of(program, value)
    elif not STATE_KEYS.issuperset(value):
        return State.from_dict(value)  # it names the unknown key
    for part, kind in _PARTS.items():
        if part in value and type(value[part]) is not kind:
            wanted = {dict: "a JSON object", list: "a list", str: "text"}[kind]
            message = f"{part} must be {wanted}, not {described(value[part])}"
            raise AgentGraphError("state-invalid", message)
    return State(value.get("facts"), value.get("outcomes"), value.get("authorities", ()))


def read_states(source: Source, program: Program) -> Iterator[Labelled]:
    """For those who want the states themselves. The first bad line is an error."""
    for chunk in read_chunks(source):
        for number, line in lines_of(chunk):
            try:
                if chunk.refusal:
                    raise chunk.refusal
                value = parse_line(line)
                state = state_of(value, program)
            except AgentGraphError as error:
                place = chunk.files[number - chunk.first_line] if chunk.files else f"line {number}"
                raise AgentGraphError(error.code, f"{place}: {error.message}") from error
            file = {"file": chunk.files[number - chunk.first_line]} if chunk.files else {}
            yield {"line": number, **file, **({"id": value["id"]} if "id" in value else {})}, state


def _parse_exactly(line: str) -> Json:
    try:
        line.encode()
        return parse_json(line.removeprefix("\ufeff"), "this line")
    except UnicodeEncodeError as error:
        message = f"this line is not UTF-8, at column {error.start + 1}"
    except TextError as error:
        message = f"this is not valid JSON: {error.problem}, at column {error.mark.column}"
    raise AgentGraphError("json-invalid", message)


def _require_run_of(program: Program, run: dict[str, Json]) -> None:
    for part in ("provider", "graph", "entry"):
        if not isinstance(run.get(part), str):
            raise AgentGraphError("state-invalid", f"a Run needs text for {part}")
        if run[part] != getattr(program, part):
            raise run_mismatch(part, run[part], getattr(program, part))
