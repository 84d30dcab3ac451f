# cython: auto_cpdef=True
"""JSON as `JSON.stringify` writes it. This module is compiled, since every revision needs it.

orjson does the writing, with keys sorted by code point. It is given ready-made text for what it
would write otherwise: other orders of keys, very large and small numbers, lone surrogates.
"""

import json
import math
import re
from decimal import Decimal
from itertools import repeat

from orjson import OPT_SORT_KEYS, Fragment, dumps

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.identity.collation import collated
from agent_graph_rulesets.checks import as_double

_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAFE_INTEGER = 2**53
_DEEPEST = limits.NESTING.most

# For an object's keys: each with its JSON, in canonical order. Empty if orjson's order is that too.
_Members = list[tuple[str, bytes]]
_known_members: dict[tuple[str, ...], _Members] = {}
_known_size = 0
_CAPACITY = 4 * 1024 * 1024  # bytes, roughly


def canonical_json(value: Json) -> bytes:
    """With keys in collation order."""
    return dumps(_exact(value, 0), None, OPT_SORT_KEYS)


def stringify(value: Json) -> str:
    """With keys as a JavaScript object holds them: array indexes first, the rest as written."""
    canonical_json(value)  # refuses what is not JSON
    return _as_written(value)


def _as_written(value: Json) -> str:
    if isinstance(value, dict):
        keys = _indexes_first(list(value))
        return "{" + ",".join([f"{_quoted(key)}:{_as_written(value[key])}" for key in keys]) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_as_written, value)) + "]"
    return canonical_json(value).decode()


def number_text(number: Json) -> str:
    double = as_double(number)
    if not math.isfinite(double):
        return "null"
    if double == 0:
        return "0"
    shortest = repr(double)
    if "e" not in shortest:
        return shortest.removesuffix(".0")
    if 1e-6 <= abs(double) < 1e21:
        return format(Decimal(shortest), "f")
    mantissa, exponent = shortest.split("e")
    return f"{mantissa}e{int(exponent):+d}"


def _exact(value: Json, depth: int) -> Json:
    """What needs no change is not copied, which halves the memory that a huge state takes."""
    if isinstance(value, str):
        return Fragment(_quoted(value)) if _has_surrogate(value) else value
    if isinstance(value, (dict, list, tuple)):
        if depth >= _DEEPEST:
            raise limits.NESTING.exceeded("a JSON value")
        if isinstance(value, dict):
            return _exact_object(value if type(value) is dict else dict(value), depth + 1)
        return _exact_array(value if type(value) is list else list(value), depth + 1)
    if value is None or (isinstance(value, int) and abs(value) < _SAFE_INTEGER):
        return value
    if type(value) is float and 1e-4 <= abs(value) < 1e15 and not value.is_integer():
        return value
    if isinstance(value, (int, float)):
        return Fragment(number_text(value))
    raise AgentGraphError("state-invalid", f"a {type(value).__name__} is not a JSON value")


def _exact_array(value: list[Json], depth: int) -> Json:
    items = value
    for index, item in enumerate(value):
        exact = _exact(item, depth)
        if exact is not item:
            items = value.copy() if items is value else items
            items[index] = exact
    return items


def _exact_object(value: dict[Json, Json], depth: int) -> Json:
    items, has_plain_keys = value, True
    key: Json = ""
    for key, item in value.items():
        if type(key) is not str:
            has_plain_keys = False
        if item is not True and item is not False:
            exact = _exact(item, depth)
            if exact is not item:
                items = value.copy() if items is value else items
                items[key] = exact
    if has_plain_keys and len(value) < 2 and not _has_surrogate(key):
        return items
    keys = tuple(list(value))  # noqa: C414 (twice as fast, once compiled)
    members = _known_members.get(keys)
    if members is None or not (members or has_plain_keys):
        members = _members(keys, has_plain_keys)
    if not members:
        return items
    written = [text + dumps(items[key], None, OPT_SORT_KEYS) for key, text in members]
    return Fragment(b"{" + b",".join(written) + b"}")


def _members(keys: tuple[Json, ...], are_plain: bool) -> _Members:
    global _known_size
    if not (are_plain or all(map(isinstance, keys, repeat(str)))):
        raise AgentGraphError("state-invalid", "the keys of a JSON object must be text")
    names, ordered = "".join(keys), _indexes_first(collated(keys))
    is_as_orjson = are_plain and ordered == sorted(keys) and not _has_surrogate(names)
    members = [] if is_as_orjson else [(key, f"{_quoted(key)}:".encode()) for key in ordered]
    size = 200 + 100 * len(keys) + 2 * len(names)
    if _known_size + size > _CAPACITY:
        _known_members.clear()
        _known_size = 0
    if size <= _CAPACITY:
        _known_members[keys] = members
        _known_size += size
    return members


def _indexes_first(keys: list[Json]) -> list[Json]:
    indexes = {
        key
        for key in keys
        if key.isdigit() and _ARRAY_INDEX.fullmatch(key) and int(key) <= 4294967294
    }
    return (
        sorted(indexes, key=int) + [key for key in keys if key not in indexes] if indexes else keys
    )


def _has_surrogate(text: Json) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def _quoted(text: Json) -> str:
    if not _has_surrogate(text):
        return dumps(text).decode()
    paired = text.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")
    quoted = json.dumps(paired, ensure_ascii=False)
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)
