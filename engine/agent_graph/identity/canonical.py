"""JSON as `JSON.stringify` writes it.

orjson writes most values the same way, many times faster. `_orjson_agrees` says when it does, and
`_write` is the exact form for everything else.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

import orjson

from agent_graph import limits
from agent_graph.errors import AgentGraphError
from agent_graph.identity.collation import collated
from agent_graph.record import Json

_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SORTED_AND_SAFE = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER
_MOST_REMEMBERED_KEYS = 64
_sorted_alike: set[tuple[str, ...]] = set()


def canonical_json(value: Json) -> bytes:
    """Keys in collation order."""
    if _orjson_agrees(value):
        try:
            return orjson.dumps(value, None, _SORTED_AND_SAFE)
        except TypeError:  # a lone surrogate, or an integer past 2**53
            pass
    return _write(value, _canonical_order, 0).encode()


def stringify(value: Json) -> str:
    """Keys as a JavaScript object holds them: array indexes first, the rest as written."""
    return _write(value, _indexes_first, 0)


def as_double(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def number_text(number: float) -> str:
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


def _orjson_agrees(value: Json) -> bool:
    containers: list[Any] = [[value]]
    for container in containers:  # grows as it is walked, which is cheaper than recursion
        if type(container) is dict:
            keys = tuple(container)
            if keys not in _sorted_alike and not _sorts_alike(keys):
                return False
            container = container.values()
        for item in container:
            if item is True or item is False:
                continue
            kind = type(item)
            if kind is dict or kind is list:
                containers.append(item)
                if len(containers) == 190 and not _is_shallow(value):
                    return False
            elif not (kind is str or kind is int or item is None or _is_plain_fraction(item)):
                return False
    return True


def _is_shallow(value: Json) -> bool:
    level = [value]
    for _ in range(limits.NESTING.most - 10):
        children = (each.values() if type(each) is dict else each for each in level)
        nested = {id(x): x for items in children for x in items if type(x) in (dict, list)}
        if not (level := list(nested.values())):
            return True
    return False


def _is_plain_fraction(item: object) -> bool:
    return type(item) is float and 1e-4 < abs(item) < 1e15 and not item.is_integer()


def _sorts_alike(keys: tuple[str, ...]) -> bool:
    if any(type(key) is not str for key in keys) or _canonical_order(keys) != sorted(keys):
        return False
    if _worth_remembering(keys):
        if len(_sorted_alike) >= 4096:
            _sorted_alike.clear()
        _sorted_alike.add(keys)
    return True


def _worth_remembering(keys: tuple[str, ...]) -> bool:
    return len(keys) <= _MOST_REMEMBERED_KEYS and sum(map(len, keys)) <= 2048


def _canonical_order(keys: tuple[str, ...]) -> Sequence[str]:
    return _remembered_order(keys) if _worth_remembering(keys) else _indexes_first(collated(keys))


@lru_cache(maxsize=4096)
def _remembered_order(keys: tuple[str, ...]) -> Sequence[str]:
    return _indexes_first(collated(keys))


def _indexes_first(keys: Iterable[str]) -> Sequence[str]:
    indexes: list[str] = []
    names: list[str] = []
    for key in keys:
        is_index = _ARRAY_INDEX.fullmatch(key) and int(key) <= 4294967294
        (indexes if is_index else names).append(key)
    return sorted(indexes, key=int) + names


def _write(value: Json, order: Callable[[tuple[str, ...]], Sequence[str]], depth: int) -> str:
    if isinstance(value, str):
        return _quote(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, int | float):
        return number_text(value)
    if depth >= limits.NESTING.most:
        raise limits.NESTING.exceeded("a JSON value")
    if isinstance(value, list):
        return "[" + ",".join([_write(item, order, depth + 1) for item in value]) + "]"
    if not isinstance(value, dict):
        raise AgentGraphError("state-invalid", f"a {type(value).__name__} is not a JSON value")
    if not all(isinstance(key, str) for key in value):
        raise AgentGraphError("state-invalid", "the keys of a JSON object must be text")
    keys = order(tuple(value))
    return "{" + ",".join([f"{_quote(k)}:{_write(value[k], order, depth + 1)}" for k in keys]) + "}"


def _quote(text: str) -> str:
    quoted: str = json.encoder.encode_basestring(text)
    if quoted.isascii() or not _SURROGATE.search(quoted):
        return quoted
    paired = quoted.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", paired)
