"""JSON as `JSON.stringify` writes it.

orjson does the writing. It is given the keys in order, and ready-made text for what it would write
otherwise or refuse: fractions, integers past 2**53 and lone surrogates.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from operator import is_

import orjson

from agent_graph import limits
from agent_graph.errors import AgentGraphError
from agent_graph.identity.collation import collated
from agent_graph.record import Json

_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAFE_INTEGER = 2**53

_Order = Callable[[tuple[str, ...]], Sequence[str]]


def canonical_json(value: Json) -> bytes:
    """With keys in collation order."""
    return orjson.dumps(_exact(value, _canonical_order, 0))


def stringify(value: Json) -> str:
    """With keys as a JavaScript object holds them: array indexes first, the rest as written."""
    return orjson.dumps(_exact(value, _indexes_first, 0)).decode()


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


def _exact(value: Json, order: _Order, depth: int) -> Json:
    """What needs no change is not copied, which halves the memory that a huge state takes."""
    if depth >= limits.NESTING.most and isinstance(value, dict | list | tuple):
        raise limits.NESTING.exceeded("a JSON value")
    if isinstance(value, dict):
        return _exact_object(value, order, depth + 1)
    if isinstance(value, str):
        return orjson.Fragment(_quoted(value)) if _has_surrogate(value) else value
    if value is None or (isinstance(value, int) and abs(value) < _SAFE_INTEGER):
        return value
    if isinstance(value, int | float):
        return orjson.Fragment(number_text(value))
    if isinstance(value, list | tuple):
        items = [_exact(item, order, depth + 1) for item in value]
        return value if type(value) is list and all(map(is_, items, value)) else items
    raise AgentGraphError("state-invalid", f"a {type(value).__name__} is not a JSON value")


def _exact_object(value: dict[str, Json], order: _Order, depth: int) -> Json:
    keys = tuple(value)
    try:
        names = "".join(keys)
    except TypeError:
        raise AgentGraphError("state-invalid", "the keys of a JSON object must be text") from None
    members = {
        key: item if (item := value[key]) is True or item is False else _exact(item, order, depth)
        for key in (_remembered(order, keys) if len(names) + len(keys) < 1024 else order(keys))
    }
    if not _has_surrogate(names):
        is_same = tuple(members) == keys and all(map(is_, members.values(), value.values()))
        return value if is_same and type(value) is dict else members
    written = (f"{_quoted(key)}:{orjson.dumps(item).decode()}" for key, item in members.items())
    return orjson.Fragment("{" + ",".join(written) + "}")


@lru_cache(maxsize=2048)
def _remembered(order: _Order, keys: tuple[str, ...]) -> Sequence[str]:
    return order(keys)


def _canonical_order(keys: tuple[str, ...]) -> Sequence[str]:
    return _indexes_first(collated(keys))


def _indexes_first(keys: Iterable[str]) -> Sequence[str]:
    indexes: list[str] = []
    names: list[str] = []
    for key in map(str, keys):
        is_index = _ARRAY_INDEX.fullmatch(key) and int(key) <= 4294967294
        (indexes if is_index else names).append(key)
    return sorted(indexes, key=int) + names


def _has_surrogate(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def _quoted(text: str) -> str:
    paired = text.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")
    quoted = json.dumps(paired, ensure_ascii=False)
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)
