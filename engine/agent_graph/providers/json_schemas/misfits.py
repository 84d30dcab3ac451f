"""Applying a schema, with jsonschema-rs. It is given a copy, in the form that it reads."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

import jsonschema_rs

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import described
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.json_schemas.dialects import NUMBER_FORMAT, Dialect, Keyword, TextTest
from agent_graph.providers.json_schemas.subschemas import for_validator, subschemas, types_of

_AS_WRITTEN = "patternPropertiesAsWritten"


def misfits(schema: Document, value: Json, dialect: Dialect) -> list[tuple[Pointer, str]]:
    """Where and how the value does not fit. A schema that cannot be applied is an error."""

    class Pattern:
        def __init__(self, _parent: Json, pattern: str, _path: Json) -> None:
            self._pattern, self._matches = pattern, _compiled(pattern, dialect)

        def validate(self, given: Json) -> None:
            if isinstance(given, str) and not self._matches(given):
                raise ValueError(f"{described(given)} does not match /{self._pattern}/")

    adapted, value = for_validator(schema.value), for_validator(value)
    formats: Any = {name: _returning_bool(test) for name, test in dialect.formats.items()}
    keywords = {name: _keyword(name, fits) for name, fits in dialect.keywords.items()}
    try:
        if isinstance(adapted, dict):
            _adapt(adapted, set(_keys_in(value)), dialect)
        validator = jsonschema_rs.Draft202012Validator(
            adapted,
            formats,
            validate_formats=True,
            keywords={"pattern": Pattern, **keywords},
            offline=True,
        )
        return [(tuple(e.instance_path), e.message[:300]) for e in validator.iter_errors(value)]
    except (ValueError, TypeError, jsonschema_rs.ReferencingError) as error:
        problem = getattr(error, "message", str(error)).rpartition("ValueError: ")[2]
        message = f"this is not a usable JSON Schema: {problem[:300]}"
        at = tuple(getattr(error, "instance_path", ()))
        raise schema.error("schema-compile-failed", message, at) from error


def _keyword(name: str, fits: Keyword) -> type:
    class Custom:
        def __init__(self, parent: Json, operand: Json, _path: Json) -> None:
            self._parent, self._operand = parent, operand

        def validate(self, given: Json) -> None:
            if not fits(self._parent, self._operand, given):
                shown = "format" if name == NUMBER_FORMAT else name
                raise ValueError(f"{described(given)} does not fit {shown}: {self._operand}")

    return Custom


def _adapt(schema: dict[str, Json], keys: set[str], dialect: Dialect) -> None:
    """Rewrite a schema in place, so that jsonschema-rs reads it as the dialect does."""
    for _, part in subschemas(schema):
        _adapt(part, keys, dialect)
    for keyword in dialect.ignored:
        schema.pop(keyword, None)
    if "format" in schema:
        schema[NUMBER_FORMAT] = schema["format"]
    if schema.get("nullable") is True and (types := types_of(schema)) and "null" not in types:
        schema["type"] = [*types, "null"]
    for keyword in ("$id", "$ref", "$dynamicRef"):
        if isinstance(uri := schema.get(keyword), str):  # Ajv allows any character in a URI
            uri = uri.replace("/patternProperties/", f"/{_AS_WRITTEN}/")
            schema[keyword] = quote(unquote(uri), safe="/#:?@$&'()*+,;=!")
    if isinstance(schema.get("patternProperties"), dict):
        _name_the_matching_keys(schema, keys, dialect)


def _name_the_matching_keys(schema: dict[str, Json], keys: set[str], dialect: Dialect) -> None:
    """Turn `patternProperties` into `properties`, for those keys that the value has anywhere.

    A custom keyword could match the keys, but could not tell `additionalProperties` that it had.
    """
    schema[_AS_WRITTEN] = schema.pop("patternProperties")  # kept, since a `$ref` may lead into it
    for pattern, part in schema[_AS_WRITTEN].items():
        matching = sorted(filter(_compiled(pattern, dialect), keys))
        held: dict[str, Json] = {"allOf": [part]}
        held["$anchor"] = anchor = f"pattern{id(held)}"
        named = {key: {"$ref": f"#{anchor}"} for key in matching}
        schema["allOf"] = [*schema.get("allOf", ()), {"$defs": {anchor: held}, "properties": named}]
        schema["properties"] = dict.fromkeys(matching, True) | schema.get("properties", {})


def _compiled(pattern: str, dialect: Dialect) -> TextTest:
    if not (matches := dialect.compiled(pattern)):
        raise ValueError(f"/{pattern}/ is not a regular expression")
    return matches


def _returning_bool(test: TextTest) -> TextTest:
    return lambda text: bool(test(text))


def _keys_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _keys_in(item)
