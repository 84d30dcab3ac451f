"""Applying a schema, with jsonschema-rs. It is given a copy, in the form that it reads."""

import math
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

import jsonschema_rs

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import described
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.definitions.host_schemas.dialects import Dialect, Test
from agent_graph.providers.definitions.host_schemas.subschemas import subschemas, types_of

_AS_WRITTEN = "patternPropertiesAsWritten"


def misfits(schema: Document, value: Json, dialect: Dialect) -> list[tuple[Pointer, str]]:
    """Where and how the value does not fit. A schema that cannot be applied is an error."""

    class Pattern:
        def __init__(self, _parent: Json, pattern: str, _path: Json) -> None:
            self._pattern, self._matches = pattern, _compiled(pattern, dialect)

        def validate(self, given: Json) -> None:
            if isinstance(given, str) and not self._matches(given):
                raise ValueError(f"{described(given)} does not match /{self._pattern}/")

    adapted, value = _plain(schema.value), _plain(value)
    formats: Any = {name: _strictly(test) for name, test in dialect.formats.items()}
    try:
        if isinstance(adapted, dict):
            _adapt(adapted, set(_keys_in(value)), dialect)
        validator = jsonschema_rs.Draft202012Validator(
            adapted, formats, validate_formats=True, keywords={"pattern": Pattern}, offline=True
        )
        return [(tuple(e.instance_path), e.message[:300]) for e in validator.iter_errors(value)]
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = getattr(error, "message", str(error)).rpartition("ValueError: ")[2]
        message = f"this is not a usable JSON Schema: {problem[:300]}"
        at = tuple(getattr(error, "instance_path", ()))
        raise AgentGraphError.of(schema.fault("schema-compile-failed", message, at)) from error


def _adapt(schema: dict[str, Json], keys: set[str], dialect: Dialect) -> None:
    for _, part in subschemas(schema):
        _adapt(part, keys, dialect)
    for keyword in dialect.ignored:
        schema.pop(keyword, None)
    if schema.get("nullable") is True and (types := types_of(schema)) and "null" not in types:
        schema["type"] = [*types, "null"]
    for keyword in ("$id", "$ref", "$dynamicRef"):
        if isinstance(uri := schema.get(keyword), str):  # Ajv takes any character in one
            uri = uri.replace("/patternProperties/", f"/{_AS_WRITTEN}/")
            schema[keyword] = quote(unquote(uri), safe="/#:?@$&'()*+,;=!")
    # No keyword of ours can say which keys are additional. So each of these patterns becomes a
    # list of the value's keys that it matches, which any engine reads alike.
    if isinstance(written := schema.get("patternProperties"), dict):
        schema[_AS_WRITTEN] = written
        schema["patternProperties"] = {
            _any_of(filter(_compiled(pattern, dialect), keys), number): part
            for number, (pattern, part) in enumerate(written.items())
        }


def _compiled(pattern: str, dialect: Dialect) -> Test:
    if not (matches := dialect.compiled(pattern)):
        raise ValueError(f"/{pattern}/ is not a regular expression")
    return matches


def _any_of(keys: Iterator[str], number: int) -> str:
    """The first alternative matches nothing, and keeps equal lists apart."""
    literals = ("".join(f"\\u{{{ord(each):x}}}" for each in key) for key in keys)
    return f"^(?:{'|'.join([f'{number}^', *literals])})$"


def _strictly(test: Test) -> Test:
    return lambda text: bool(test(text))


def _keys_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _keys_in(item)


def _plain(value: Json) -> Json:
    """A copy with no lone surrogate and no infinity, which Rust's values cannot hold."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float) and math.isinf(value):
        return math.copysign(sys.float_info.max, value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
