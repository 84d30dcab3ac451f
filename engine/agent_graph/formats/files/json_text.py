"""Reading and writing JSON text."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain
from typing import Any

import orjson

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.marks import NOT_FINITE, Mark, Misreadings, TextError, mark_at_offset

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}\n]|[^\s,:\[\]{{}}"]+')
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NEITHER_BRACKET_NOR_QUOTE = bytes(set(range(256)) - {*_STEPS, ord('"')})


def parse_json(text: str, subject: str, misreadings: Misreadings | None = None) -> Json:
    """Read all that JavaScript's `JSON.parse` reads, and nothing else."""
    check_nesting(text, subject)

    def mark_of(word: str) -> Mark:
        tokens = (token for token in _TOKEN.finditer(text) if token[0].startswith(word))
        return mark_at_offset(text, next(tokens).start())

    def refuse_constant(name: str) -> Json:
        raise TextError(f"{name} is not a JSON value; write null, or text in quotes", mark_of(name))

    def parse_float(digits: str) -> float:
        if math.isinf(number := float(digits)):
            too_large.append(digits)
        return number

    too_large: list[str] = []
    try:
        value = json.loads(
            text, parse_constant=refuse_constant, parse_int=parse_integer, parse_float=parse_float
        )
    except json.JSONDecodeError as error:
        from agent_graph.formats.files.causes import json_cause

        problem = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        raise json_cause(text, error.pos, problem) from error
    if too_large and misreadings:
        misreadings.add(NOT_FINITE, mark_of(too_large[0]))
    return value


def parse_integer(digits: str) -> float:
    """`int` refuses thousands of digits, but a double cannot hold such a number anyway."""
    return int(digits) if len(digits) < 400 else float(digits)


def json_bytes(value: Json, *, indent: bool = False) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else None)
    except TypeError:  # a lone surrogate, or an integer past 64 bits
        layout: Any = {"indent": 2} if indent else {"separators": (",", ":")}
        return json.dumps(_finite(value), **layout).encode()


def compact_json(value: Json) -> str:
    return json_bytes(value).decode()


def json_file(value: Json) -> bytes:
    """Indented, and with a final line break."""
    return json_bytes(value, indent=True) + b"\n"


def readable_json_file(value: Json, subject: str) -> bytes:
    """As `json_file`, for a file that must be within the limit so that it can be read again."""
    compact = json_bytes(value)
    lines = compact.count(b",") + 2 * (compact.count(b"[") + compact.count(b"{"))
    if 2 * lines * max(_depths(compact), default=0) > limits.DOCUMENT_BYTES.most:
        require_room_to_indent(value, subject)  # the exact count, which is slow
    if len(content := json_file(value)) > limits.DOCUMENT_BYTES.most:
        raise limits.DOCUMENT_BYTES.exceeded(subject)
    return content


def require_room_to_indent(value: Json, subject: str) -> None:
    """Refuse a value whose indentation alone is past the limit, before that is written.

    Two spaces for each level can make a deep value 200 times as large as its compact text.
    """
    spaces, level = 0, [value]
    for depth in range(1, limits.NESTING.most + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        spaces += 2 * depth * sum(map(len, holders))
        if spaces > limits.DOCUMENT_BYTES.most:
            raise limits.DOCUMENT_BYTES.exceeded(subject)
        if not holders:
            return
        members = (each.values() if isinstance(each, dict) else each for each in holders)
        level = list(chain.from_iterable(members))


def json_marks(text: str) -> Mark:
    """The marks of a text that is known to be JSON."""
    top = Mark(1, 1)
    open_marks: list[tuple[Mark, bool]] = [(top, False)]
    line, line_start = 1, 0
    key: tuple[str, Mark] | None = None
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word == "\n":
            line, line_start = line + 1, token.end()
        elif word in "]}":
            open_marks.pop()
        else:
            mark = Mark(line, token.start() - line_start + 1, len(word))
            parent, is_object = open_marks[-1]
            if is_object and key is None:
                key = json.loads(word), mark
                continue
            parent.children[key[0] if key else len(parent.children)] = mark
            mark.key, key = key[1] if key else None, None
            if word in "[{":
                open_marks.append((mark, word == "{"))
    return top.at((0,))


def check_nesting(text: str, subject: str) -> None:
    if text.count("[") + text.count("{") <= limits.NESTING.most:
        return
    if any(map(limits.NESTING.most.__lt__, _depths(text.encode(errors="replace")))):
        raise limits.NESTING.exceeded(subject)


def _depths(text: bytes) -> Iterator[int]:
    """The depth after each bracket that is outside a string."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Most strings hold no bracket, and dropping those first leaves few pieces to split off.
    marks = unescaped.translate(None, _NEITHER_BRACKET_NOR_QUOTE).replace(b'""', b"")
    return accumulate(map(_STEPS.__getitem__, b"".join(marks.split(b'"')[::2])))


def _finite(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def described(value: Json) -> str:
    """A value as a message names it: short, and with its type plain to see."""
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    if isinstance(value, str):
        shortened = value if len(value) <= 60 else value[:57] + "..."
        return f"{json.dumps(shortened, ensure_ascii=False)} (text)"
    if value is None or isinstance(value, int | float):
        return json.dumps(value)[:60]
    return f"a {type(value).__name__}"


def require_object(part: str, given: Json) -> dict[str, Json]:
    if not isinstance(given, Mapping):
        found = "empty or null; write {} for none" if given is None else described(given)
        message = f"{part} must be a JSON object, not {found}"
        raise AgentGraphError("json-object-required", message)
    return dict(given)
