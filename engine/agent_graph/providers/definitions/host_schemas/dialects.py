"""Two readings of patterns and formats: Ajv's, and a lenient one that stored Providers rely on."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import jsonschema_rs
import regress

from agent_graph.formats.schemas.vocabulary import TIMESTAMP

Test = Callable[[str], object]

FORMATS = {
    "date", "time", "date-time", "iso-time", "iso-date-time", "duration", "uri", "uri-reference",
    "uri-template", "url", "email", "hostname", "ipv4", "ipv6", "regex", "uuid", "json-pointer",
    "json-pointer-uri-fragment", "relative-json-pointer", "byte", "int32", "int64", "float",
    "double", "password", "binary",
}  # fmt: skip


class Dialect(NamedTuple):
    """`formats` take the place of jsonschema-rs's own, and `ignored` keywords have no effect."""

    compiled: Callable[[str], Test | None]
    formats: Mapping[str, Test]
    ignored: tuple[str, ...]


@lru_cache(maxsize=256)
def as_ecmascript(pattern: str) -> Test | None:
    """With the flag `u`, as Ajv compiles it. None if it is not valid."""
    try:
        return regress.Regex(pattern, "u").find
    except regress.RegressError:
        return None


def _as_python(pattern: str) -> Test | None:
    try:
        return re.compile(pattern).search
    except (re.error, OverflowError):
        return None


def _is_date_time(text: str) -> bool:
    """Ajv also takes a space for the T, and an offset with no colon."""
    has_date = jsonschema_rs.is_valid({"format": "date"}, text[:10], validate_formats=True)
    return has_date and re.fullmatch(TIMESTAMP["regex"], text) is not None


_UUID = re.compile("(?i)(?:urn:uuid:)?[0-9a-f]{8}-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}").fullmatch
_NOT_AJVS = dict.fromkeys(("iri", "iri-reference", "idn-email", "idn-hostname"), lambda _: True)

AJV = Dialect(
    lambda pattern: as_ecmascript(pattern) or _as_python(pattern),
    {
        **_NOT_AJVS,
        "date-time": _is_date_time,
        "regex": as_ecmascript,
        "url": re.compile(r"(?i)(?:https?|ftp)://\S+").fullmatch,
        "uuid": _UUID,
    },
    ignored=(),
)
LENIENT = Dialect(
    lambda pattern: _as_python(pattern) or as_ecmascript(pattern),
    {
        **_NOT_AJVS,
        **dict.fromkeys(FORMATS - {"date", "ipv4", "ipv6"}, lambda _: True),
        "email": lambda text: "@" in text,
        "regex": AJV.compiled,
        "uuid": _UUID,
    },
    ignored=("dependencies",),
)
