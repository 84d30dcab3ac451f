"""JSON as `JSON.stringify` writes it.

orjson does the writing. It is given the keys in order, and ready-made text for what it would write
otherwise or refuse: fractions, integers past 2**53 and lone surrogates.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from operator import is_

import orjson

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.identity.collation import collated

_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAFE_INTEGER = 2**53

_CONTAINERS = dict, list, tuple
_DEEPEST = limits.NESTING.most

_Order = Callable[[tuple[str, ...]], Sequence[str]]
# An object's keys in order, or None if they are so already; and whether one has a surrogate.
_Arrangement = tuple[tuple[str, ...] | None, bool]
_arrangements: dict[_Order, dict[tuple[str, ...], _Arrangement]] = defaultdict(dict)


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
    if isinstance(value, str):
        return orjson.Fragment(_quoted(value)) if _has_surrogate(value) else value
    if isinstance(value, _CONTAINERS):
        if depth >= _DEEPEST:
            raise limits.NESTING.exceeded("a JSON value")
        if isinstance(value, dict):
            return _exact_object(value, order, depth + 1)
        items = [_exact(item, order, depth + 1) for item in value]
        return value if type(value) is list and all(map(is_, items, value)) else items
    if value is None or (isinstance(value, int) and abs(value) < _SAFE_INTEGER):
        return value
    if isinstance(value, int | float):
        return orjson.Fragment(number_text(value))
    raise AgentGraphError("state-invalid", f"a {type(value).__name__} is not a JSON value")


def _exact_object(value: dict[str, Json], order: _Order, depth: int) -> Json:
    keys = tuple(value)
    ordered, has_surrogate = _arrangements[order].get(keys) or _arrange(keys, order)
    is_ready = ordered is None and type(value) is dict
    members = value if is_ready else {key: value[key] for key in ordered or keys}
    for key, item in value.items():
        if item is True or item is False:
            continue
        if (exact := _exact(item, order, depth)) is not item:
            members = dict(value) if members is value else members
            members[key] = exact
    if not has_surrogate:
        return members
    written = (f"{_quoted(key)}:{orjson.dumps(item).decode()}" for key, item in members.items())
    return orjson.Fragment("{" + ",".join(written) + "}")


def _arrange(keys: tuple[str, ...], order: _Order) -> _Arrangement:
    if not all(type(key) is str for key in keys):
        raise AgentGraphError("state-invalid", "the keys of a JSON object must be text")
    names, ordered = "".join(keys), tuple(order(keys))
    arrangement = None if ordered == keys else ordered, _has_surrogate(names)
    if len(names) + len(keys) < 1024:
        if len(known := _arrangements[order]) >= 2048:
            known.clear()
        known[keys] = arrangement
    return arrangement


def _canonical_order(keys: tuple[str, ...]) -> Sequence[str]:
    return _indexes_first(collated(keys))


def _indexes_first(keys: Sequence[str]) -> Sequence[str]:
    indexes = {
        key: int(key)
        for key in filter(str.isdigit, keys)
        if _ARRAY_INDEX.fullmatch(key) and int(key) <= 4294967294
    }
    return sorted(keys, key=lambda key: indexes.get(key, math.inf)) if indexes else keys


def _has_surrogate(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def _quoted(text: str) -> str:
    paired = text.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")
    quoted = json.dumps(paired, ensure_ascii=False)
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)
