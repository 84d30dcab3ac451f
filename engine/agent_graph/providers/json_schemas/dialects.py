"""Three dialects of formats and patterns: Ajv's, JSON Schema's own, and a lenient one."""

import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from typing import NamedTuple

import jsonschema_rs
import regress

from agent_graph.core.serialisation import Json
from agent_graph_rulesets.checks import as_double

Keyword = Callable[[dict[str, Json], Json, Json], bool]
"""A keyword's test. It takes the schema, the keyword's operand and the value."""

NUMBER_FORMAT = "numberFormat"  # a copy of `format`, which jsonschema-rs applies only to text

_TIME = re.compile(r"(\d\d):(\d\d):(\d\d)(?:\.\d+)?([Zz]|([+-])(\d\d)(?::?(\d\d))?)?", re.ASCII)
_ZONE = re.compile(r"(?<=:\d\d)(?:[Zz]|[+-].*)")
_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]+(?<!-)")
_ATOM = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+", re.ASCII)
_POINTER_FRAGMENT = re.compile(r"#(?:/(?:[\w.!$&'()*+,;:=@/-]|%[0-9A-Fa-f]{2}|~[01])*)?", re.ASCII)
_DAY = 24 * 60


def _is_time(text: str, *, needs_zone: bool) -> bool:
    if not (found := _TIME.fullmatch(text)) or (needs_zone and not found[4]):
        return False
    hour, minute, second, hours, minutes = (int(found[at] or 0) for at in (1, 2, 3, 6, 7))
    in_utc = hour * 60 + minute - (hours * 60 + minutes) * (-1 if found[5] == "-" else 1)
    is_leap_second = second == 60 and in_utc % _DAY == _DAY - 1
    return max(hour, hours) < 24 and max(minute, minutes) < 60 and (second < 60 or is_leap_second)


def _is_date_time(text: str, *, needs_zone: bool) -> bool:
    has_date = jsonschema_rs.is_valid({"format": "date"}, text[:10], validate_formats=True)
    is_joined = text[10:11] in ("T", "t") or text[10:11].isspace()
    return has_date and is_joined and _is_time(text[11:], needs_zone=needs_zone)


def _is_hostname(text: str) -> bool:
    name = text.removesuffix(".")
    return len(name) <= 253 and all(len(x) <= 63 and _LABEL.fullmatch(x) for x in name.split("."))


def _is_email(text: str) -> bool:
    local, _, domain = text.partition("@")
    has_atoms = all(map(_ATOM.fullmatch, local.split(".")))
    return has_atoms and "." in domain and all(map(_LABEL.fullmatch, domain.split(".")))


def _is_base64(text: str) -> bool:
    """Ajv accepts the text if any one of its lines is base64."""
    lines = re.split("[\n\r\u2028\u2029]", text)
    return any(not len(x) % 4 and re.fullmatch("[A-Za-z0-9+/]*={0,2}", x) for x in lines)


def _is_duration(text: str) -> bool:
    """Unlike RFC 3339, a unit may be left out between two others, as in P1Y2D."""
    units = re.sub("[0-9]+", "0", text)
    is_ordered = re.fullmatch("P0W|P(0Y)?(0M)?(0D)?(T(0H)?(0M)?(0S)?)?", units)
    return bool(is_ordered) and units[-1] not in "PT"


def _is_regex(text: str) -> bool:
    """Unlike a `pattern`, it is compiled without the flag `u`."""
    with suppress(regress.RegressError):
        return bool(regress.Regex(text)) and not re.search(r"[^\\]\\Z", text)
    return False


def _is_multiple(schema: dict[str, Json], divisor: Json, value: Json) -> bool:
    """It divides doubles, as Ajv does, so 0.3 is not a multiple of 0.1."""
    if type(value) not in (int, float):
        return True
    quotient = as_double(value) / as_double(divisor)
    return quotient.is_integer() and abs(quotient) < 1e21


def _fits_number_format(schema: dict[str, Json], name: Json, value: Json) -> bool:
    if type(value) not in (int, float) or name not in ("int32", "int64"):
        return True
    return as_double(value).is_integer() and (name == "int64" or -(2**31) <= value < 2**31)


def _fits_format_bound(
    holds: Callable[[Json, Json], bool], schema: dict[str, Json], limit: Json, value: Json
) -> bool:
    """Compares two dates or times. Text that is not one passes here, and fails `format`."""
    name = str(schema.get("format"))
    with suppress(ValueError, TypeError, AttributeError):
        if name in ("date", "iso-time"):  # compared as written, whatever the zone
            return holds(*(_ZONE.sub("", text) for text in (value, limit)))
        if name in ("time", "date-time", "iso-date-time"):
            day = "2020-01-01T" if name == "time" else ""
            return holds(*(datetime.fromisoformat(day + text.upper()) for text in (value, limit)))
    return True


_AJV_FORMATS: dict[str, Callable[[str], object]] = {
    "byte": _is_base64,
    "date-time": partial(_is_date_time, needs_zone=True),
    "duration": _is_duration,
    "email": _is_email,
    "hostname": _is_hostname,
    "iso-date-time": partial(_is_date_time, needs_zone=False),
    "iso-time": partial(_is_time, needs_zone=False),
    "json-pointer-uri-fragment": _POINTER_FRAGMENT.fullmatch,
    "regex": _is_regex,
    "time": partial(_is_time, needs_zone=True),
}
_AJV_KEYWORDS: dict[str, Keyword] = {
    "formatMinimum": partial(_fits_format_bound, operator.ge),
    "formatMaximum": partial(_fits_format_bound, operator.le),
    "formatExclusiveMinimum": partial(_fits_format_bound, operator.gt),
    "formatExclusiveMaximum": partial(_fits_format_bound, operator.lt),
    "multipleOf": _is_multiple,
    NUMBER_FORMAT: _fits_number_format,
}


TextTest = Callable[[str], object]

FORMAT_NAMES = {
    "date", "time", "date-time", "iso-time", "iso-date-time", "duration", "uri", "uri-reference",
    "uri-template", "url", "email", "hostname", "ipv4", "ipv6", "regex", "uuid", "json-pointer",
    "json-pointer-uri-fragment", "relative-json-pointer", "byte", "int32", "int64", "float",
    "double", "password", "binary",
}  # fmt: skip


class Dialect(NamedTuple):
    """`formats` and `keywords` replace jsonschema-rs's own; `ignored` keywords have no effect."""

    compiled: Callable[[str], TextTest | None]
    formats: Mapping[str, TextTest]
    ignored: tuple[str, ...] = ()
    keywords: Mapping[str, Keyword] = {}


@lru_cache(maxsize=256)
def as_ecmascript(pattern: str) -> TextTest | None:
    """A pattern compiled with the flag `u`, as Ajv does. None if it is not valid."""
    try:
        return regress.Regex(pattern, "u").find
    except regress.RegressError:
        return None


def _as_python(pattern: str) -> TextTest | None:
    try:
        return re.compile(pattern).search
    except (re.error, OverflowError):
        return None


_UUID = re.compile("(?i)(?:urn:uuid:)?[0-9a-f]{8}-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}").fullmatch
_NOT_AJVS = dict.fromkeys(("iri", "iri-reference", "idn-email", "idn-hostname"), lambda _: True)

STANDARD = Dialect(
    lambda pattern: as_ecmascript(pattern) or _as_python(pattern),
    {
        **_NOT_AJVS,
        "date-time": _AJV_FORMATS["date-time"],
        "regex": as_ecmascript,
        "url": re.compile(r"(?i)(?:https?|ftp)://\S+").fullmatch,
        "uuid": _UUID,
    },
)
AJV = STANDARD._replace(formats={**STANDARD.formats, **_AJV_FORMATS}, keywords=_AJV_KEYWORDS)
LENIENT = Dialect(
    lambda pattern: _as_python(pattern) or as_ecmascript(pattern),
    {
        **_NOT_AJVS,
        **dict.fromkeys(FORMAT_NAMES - {"date", "ipv4", "ipv6"}, lambda _: True),
        "email": lambda text: "@" in text,
        "regex": AJV.compiled,
        "uuid": _UUID,
    },
    ignored=("dependencies",),
)
