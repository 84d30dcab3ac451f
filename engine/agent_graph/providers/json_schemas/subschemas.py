"""The parts of a JSON Schema, and the form in which the validator takes them."""

import math
import sys
from collections.abc import Callable, Iterator
from copy import copy
from urllib.parse import quote

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer

_BY_NAME = {
    "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
}  # fmt: skip
_APPLICATORS = _BY_NAME | {
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "additionalItems",
    "items", "prefixItems", "contains", "unevaluatedItems", "contentSchema",
    "additionalProperties", "propertyNames", "unevaluatedProperties",
}  # fmt: skip
OF_SCALARS = (
    "type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
    "multipleOf", "minLength", "maxLength", "pattern",
)  # fmt: skip


def subschemas(schema: dict[str, Json]) -> Iterator[tuple[Pointer, dict[str, Json]]]:
    """A schema's direct subschemas, each with its pointer. `true` and `false` are left out."""
    for keyword, held in schema.items():
        if keyword not in _APPLICATORS:
            continue
        parts: list[tuple[Pointer, Json]] = [((keyword,), held)]
        if isinstance(held, list):
            parts = [((keyword, index), part) for index, part in enumerate(held)]
        elif isinstance(held, dict) and keyword in _BY_NAME:
            parts = [((keyword, name), part) for name, part in held.items()]
        yield from ((steps, part) for steps, part in parts if isinstance(part, dict))


def map_subschemas(schema: dict[str, Json], change: Callable[[Json], Json]) -> dict[str, Json]:
    """A copy in which `change` has replaced each of the `subschemas`."""
    changed = {keyword: copy(held) for keyword, held in schema.items()}
    for steps, part in subschemas(schema):
        holder: Json = changed if len(steps) == 1 else changed[str(steps[0])]
        holder[steps[-1]] = change(part)
    return changed


def types_of(schema: dict[str, Json]) -> list[Json]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def for_validator(value: Json) -> Json:
    """A copy with no lone surrogate and no infinity, which Rust's values cannot hold."""
    if isinstance(value, dict):
        return {for_validator(key): for_validator(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(for_validator, value))
    if isinstance(value, float) and math.isinf(value):
        return math.copysign(sys.float_info.max, value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def schema_for_validator(schema: Json) -> Json:
    """A copy as `for_validator` makes, in which each `$id` and `$ref` is a strict URI."""

    def with_uris(part: Json) -> Json:
        part = map_subschemas(part, with_uris)
        named = (key for key in ("$id", "$ref") if isinstance(part.get(key), str))
        return part | {key: as_uri(part[key]) for key in named}

    return with_uris(for_validator(schema)) if isinstance(schema, dict) else schema


def as_uri(reference: str) -> str:
    """Tools write names such as `#/$defs/Page<User>` without the escapes that a URI needs."""
    return quote(reference, safe="%/#:?@$&'()*+,;=!")


def unusable(schema: Document, problem: str, pointer: Pointer) -> AgentGraphError:
    message = f"this is not a usable JSON Schema: {problem[:300]}"
    return schema.error("schema-compile-failed", message, pointer)
