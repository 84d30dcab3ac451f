# cython: auto_cpdef=True
"""Reading one line of a batch: a state, or a whole Run. This module is compiled."""

import orjson

from agent_graph.batch.input.chunks import Chunk, occurrences
from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, unknown_name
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
    return b"" if value.get("id") is None else b',"id":' + json_bytes(value["id"])


def state_of(value: dict[str, Json], program: Program) -> State:
    """A null part is absent, and so is a null outcome."""
    if value.get("schema") == RUN_SCHEMA:
        _require_run_of(program, value)
    elif not STATE_KEYS.issuperset(value):
        raise _unknown_field(value)
    for part, kind in _PARTS.items():
        given = value.get(part)
        if given is not None and type(given) is not kind:
            wanted = {dict: "a JSON object", list: "a list", str: "text"}[kind]
            raise AgentGraphError(
                "state-invalid", f"{part} must be {wanted}, not {described(given)}"
            )
    outcomes = value.get("outcomes")
    if outcomes and None in outcomes.values():
        outcomes = {key: word for key, word in outcomes.items() if word is not None}
    return State(value.get("facts"), outcomes, value.get("authorities") or ())


def _unknown_field(value: dict[str, Json]) -> AgentGraphError:
    field = min(value.keys() - STATE_KEYS)
    message = f'"{field}" is not a part of a state, and --keep does not name it'
    if value.keys().isdisjoint(_PARTS):
        message += "; if the whole line is the facts, give --rows-are-facts"
    return unknown_name("state-invalid", message, field, STATE_KEYS)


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
