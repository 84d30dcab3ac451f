"""An Arrow column as JSON values, exactly.

pyarrow's own `to_pylist` needs pandas for nanoseconds, fails a whole column for one date that
Python cannot hold, and gives the storage of a type that it does not know.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import orjson
import pyarrow
from pyarrow import types

from agent_graph.core.serialisation import Json
from agent_graph.sources.rows import json_fault

_EPOCH = datetime(1970, 1, 1)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
_INFINITE = 2**63 - 1  # as DuckDB writes an infinite timestamp
_AS_THEY_ARE = types.is_null, types.is_boolean, types.is_integer


class Unreadable(Exception):
    """Stands in for a value that has no JSON form, so that only its own row fails."""


def json_values(field: Any, array: Any, in_nanoseconds: Any) -> list[Json]:
    """Null and NaN give None. `in_nanoseconds` is the same column, with INT96 read in that unit."""
    kind = array.type
    if types.is_dictionary(kind):
        return json_values(field, array.dictionary_decode(), in_nanoseconds.dictionary_decode())
    if name := _extension_name(field):
        if name == "arrow.uuid":
            return _each(str, array)
        if name == "arrow.json":
            return _each(_json_text, array.storage.cast(pyarrow.large_binary()))
        return _each(partial(_refuse, name), getattr(array, "storage", array).is_valid(), False)
    if types.is_nested(kind):
        parts = zip(_parts(array), _parts(in_nanoseconds), strict=True)
        children = {f.name: json_values(f, child, fine) for (f, child), (_, fine) in parts}
        present = zip(_assembled(array, children), array.is_valid().to_pylist(), strict=True)
        return [value if is_valid else None for value, is_valid in present]
    if types.is_timestamp(kind):
        return _timestamps(array, in_nanoseconds)
    return _scalars(array)


def is_text(kind: Any) -> bool:
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return str(kind).endswith(("string", "string_view", "binary", "binary_view"))


def has_variant(kind: Any) -> bool:
    """Whether a type holds a Parquet VARIANT, which pyarrow shows as the struct that stores it."""
    fields = {each.name: each.type for each in map(kind.field, range(kind.num_fields))}
    is_storage = fields.keys() <= {"metadata", "value", "typed_value"} and len(fields) > 1
    is_variant = is_storage and fields.get("metadata") == pyarrow.binary()
    return is_variant or any(map(has_variant, fields.values()))


def _extension_name(field: Any) -> str:
    """The name of an extension whose library is not loaded is left in the field's metadata."""
    unknown = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    return getattr(field.type, "extension_name", unknown and f"{unknown} (not installed)")


def _parts(array: Any) -> list[tuple[Any, Any]]:
    """The fields and arrays inside a struct, a map or a list."""
    if types.is_struct(kind := array.type):
        return list(zip(kind, array.flatten(), strict=True))
    if types.is_map(kind):
        return [(kind.key_field, array.keys), (kind.item_field, array.items)]
    return [(kind.value_field, array.flatten())]


def _assembled(array: Any, children: dict[str, list[Json]]) -> list[Json]:
    if types.is_struct(array.type):  # every row has every field, so a null only fills a gap
        return [
            {name: item for name, item in zip(children, row, strict=True) if item is not None}
            for row in zip(*children.values(), strict=True)
        ]
    if types.is_map(array.type):
        keys, items = children.values()
        spans = pairwise(array.offsets.to_pylist())
        return [_map(keys[start:end], items[start:end]) for start, end in spans]
    [items] = children.values()
    ends = accumulate((length or 0 for length in array.value_lengths().to_pylist()), initial=0)
    return [items[start:end] for start, end in pairwise(ends)]


def _map(keys: list[Json], items: list[Json]) -> Json:
    try:
        names = [key if isinstance(key, str) else orjson.dumps(key).decode() for key in keys]
    except TypeError:
        return Unreadable("a map with a key that has no JSON form")
    return dict(zip(names, items, strict=True))


def _scalars(array: Any) -> list[Json]:
    kind = array.type
    if any(test(kind) for test in _AS_THEY_ARE):
        return list(array.to_pylist())
    if is_text(kind):
        with suppress(UnicodeDecodeError):  # pyarrow decodes faster, but fails the whole column
            if types.is_string(kind) or types.is_large_string(kind):
                return list(array.to_pylist())
        return _each(bytes.decode, array.cast(pyarrow.large_binary()))
    if types.is_floating(kind):
        return _each(_float, array.cast(pyarrow.float64()))
    if types.is_decimal(kind):
        return _each(_decimal, array)
    if types.is_date(kind):
        return _each(_date, array.cast(pyarrow.date32()).view(pyarrow.int32()))
    if types.is_time(kind):
        counts = array.view(pyarrow.int32() if kind.bit_width == 32 else pyarrow.int64())
        return _each(lambda count: _time(count * _NANOSECONDS[kind.unit]), counts)
    return _each(partial(_refuse, str(kind)), array.is_valid(), False)


def _each(convert: Callable[[Any], Json], array: Any, null: object = None) -> list[Json]:
    return [None if each is null else _converted(convert, each) for each in array.to_pylist()]


def _converted(convert: Callable[[Any], Json], value: Any) -> Json:
    try:
        return convert(value)
    except Unreadable as unreadable:
        return unreadable
    except OverflowError:
        return Unreadable("a date or time that is infinite, or outside the years 1 to 9999")
    except UnicodeDecodeError:
        return Unreadable("bytes that are not UTF-8 text")


def _refuse(type_name: str, value: object) -> Json:
    raise Unreadable(f"a value of the type {type_name}")


def _json_text(content: bytes) -> Json:
    if json_fault("", content.decode()):
        raise Unreadable("JSON text that is not valid")
    return orjson.Fragment(content.replace(b"\n", b" "))


def _float(number: float) -> float | None:
    if math.isinf(number):
        raise Unreadable("infinity")
    return None if math.isnan(number) else number  # NaN is how pandas writes a gap


def _decimal(number: Decimal) -> Json:
    return orjson.Fragment(str(int(number)) if number == int(number) else f"{number:f}")


def _date(days: int) -> str:
    return (date(1970, 1, 1) + timedelta(days)).isoformat()


def _time(nanoseconds: int) -> str:
    if (moment := _EPOCH + timedelta(microseconds=nanoseconds // 1000)).date() != _EPOCH.date():
        raise Unreadable("a time that is not before 24:00")
    return _iso(moment.time(), nanoseconds)


def _timestamps(array: Any, in_nanoseconds: Any) -> list[Json]:
    zone = pyarrow.scalar(0, pyarrow.timestamp("s", array.type.tz)).as_py().tzinfo
    unit, is_int96 = _NANOSECONDS[array.type.unit], in_nanoseconds.type != array.type

    def convert(counts: tuple[int, int]) -> str:
        if abs(counts[0]) >= _INFINITE:
            raise OverflowError
        nanoseconds = counts[0] * unit
        if is_int96:  # the count in nanoseconds wraps after 2262, but its low bits hold
            nanoseconds += (counts[1] - nanoseconds) % 2**64
        return _timestamp(nanoseconds, zone)

    counts = (each.view(pyarrow.int64()).to_pylist() for each in (array, in_nanoseconds))
    pairs = zip(*counts, strict=True)
    return [None if pair[0] is None else _converted(convert, pair) for pair in pairs]


def _timestamp(nanoseconds: int, zone: tzinfo | None) -> str:
    moment = _EPOCH + timedelta(microseconds=nanoseconds // 1000)
    return _iso(moment.replace(tzinfo=UTC).astimezone(zone) if zone else moment, nanoseconds)


def _iso(moment: datetime | time, nanoseconds: int) -> str:
    if not nanoseconds % 1000:
        return moment.isoformat()
    whole, _, rest = moment.isoformat(timespec="microseconds").partition(".")
    return f"{whole}.{rest[:6]}{nanoseconds % 1000:03}{rest[6:]}"
