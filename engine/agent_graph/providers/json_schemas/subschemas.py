"""The parts of a JSON Schema."""

import math
import sys
from collections.abc import Callable, Iterator
from copy import copy

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.marks import Pointer

# The subschemas under these keywords apply to the same value as their parent does.
IN_PLACE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}
_BY_NAME = {
    "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
}  # fmt: skip
_APPLICATORS = IN_PLACE | _BY_NAME | {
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


def map_subschemas(
    schema: dict[str, Json], change: Callable[[Pointer, dict[str, Json]], Json]
) -> dict[str, Json]:
    """A copy in which `change` has replaced each of the `subschemas`."""
    changed = {keyword: copy(held) for keyword, held in schema.items()}
    for steps, part in subschemas(schema):
        holder = changed if len(steps) == 1 else changed[str(steps[0])]
        holder[steps[-1]] = change(steps, part)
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
