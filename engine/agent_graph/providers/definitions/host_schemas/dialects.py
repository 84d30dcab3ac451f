"""Readings of patterns and formats: Ajv's, and two others that stored Providers rely on."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import regress

from agent_graph.providers.definitions.host_schemas import ajv_formats

Test = Callable[[str], object]

FORMATS = {
    "date", "time", "date-time", "iso-time", "iso-date-time", "duration", "uri", "uri-reference",
    "uri-template", "url", "email", "hostname", "ipv4", "ipv6", "regex", "uuid", "json-pointer",
    "json-pointer-uri-fragment", "relative-json-pointer", "byte", "int32", "int64", "float",
    "double", "password", "binary",
}  # fmt: skip


class Dialect(NamedTuple):
    """`formats` and `keywords` replace jsonschema-rs's own; `ignored` keywords have no effect."""

    compiled: Callable[[str], Test | None]
    formats: Mapping[str, Test]
    ignored: tuple[str, ...] = ()
    keywords: Mapping[str, ajv_formats.Keyword] = {}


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


_UUID = re.compile("(?i)(?:urn:uuid:)?[0-9a-f]{8}-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}").fullmatch
_NOT_AJVS = dict.fromkeys(("iri", "iri-reference", "idn-email", "idn-hostname"), lambda _: True)

STANDARD = Dialect(
    lambda pattern: as_ecmascript(pattern) or _as_python(pattern),
    {
        **_NOT_AJVS,
        "date-time": ajv_formats.FORMATS["date-time"],
        "regex": as_ecmascript,
        "url": re.compile(r"(?i)(?:https?|ftp)://\S+").fullmatch,
        "uuid": _UUID,
    },
)
AJV = STANDARD._replace(
    formats={**STANDARD.formats, **ajv_formats.FORMATS}, keywords=ajv_formats.KEYWORDS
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
