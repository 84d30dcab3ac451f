"""The parts of a JSON Schema."""

from collections.abc import Iterator

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.marks import Pointer

# These apply to the very value that their schema applies to.
IN_PLACE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}
_BY_NAME = {
    "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
}  # fmt: skip
_APPLICATORS = IN_PLACE | _BY_NAME | {
    "items", "prefixItems", "contains", "unevaluatedItems", "contentSchema",
    "additionalProperties", "propertyNames", "unevaluatedProperties",
}  # fmt: skip


def subschemas(schema: dict[str, Json]) -> Iterator[tuple[Pointer, dict[str, Json]]]:
    """Those directly inside a schema, each after the steps to it. `true` and `false` have none."""
    for keyword, held in schema.items():
        if keyword not in _APPLICATORS:
            continue
        parts: list[tuple[Pointer, Json]] = [((keyword,), held)]
        if isinstance(held, list):
            parts = [((keyword, index), part) for index, part in enumerate(held)]
        elif isinstance(held, dict) and keyword in _BY_NAME:
            parts = [((keyword, name), part) for name, part in held.items()]
        yield from ((steps, part) for steps, part in parts if isinstance(part, dict))


def types_of(schema: dict[str, Json]) -> list[Json]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]
