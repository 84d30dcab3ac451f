"""Making up values that fit a schema of the facts, for the Runs that proofs find."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from random import Random

from rstr.xeger import Xeger

from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.providers.json_schemas.fact_paths import Shape, listed_values
from agent_graph.providers.json_schemas.normal_form import referred_to
from agent_graph.providers.json_schemas.subschemas import subschemas

_TRIES, _LONGEST_TEXT = 8, 10_000
_OF_EACH_TYPE: list[Json] = [1, 2, True, False, [], [1], ["a"], {}, {"a": 1}]
_ON_MEMBERS = {
    "properties", "patternProperties", "additionalProperties", "unevaluatedProperties",
    "propertyNames", "required", "minProperties", "dependentRequired",
    "items", "prefixItems", "unevaluatedItems", "contains", "minItems",
}  # fmt: skip
_ON_ALL_MEMBERS_AT_ONCE = {"maxProperties", "maxContains", "uniqueItems", "dependentSchemas"}


def guesses(shapes: list[Shape]) -> Iterator[Json]:
    """Values that may fit one of the shapes. They are the same each time."""
    for shape in shapes:
        yield from listed_values(shape)
        for part in shape:
            yield from _texts(part)
            yield from _numbers(part)
    yield from _OF_EACH_TYPE


def ties_facts_together(definitions: Mapping[str, Json]) -> bool:
    """Whether facts that each fit alone may fail to fit together."""

    def inside(part: Json) -> Iterator[Json]:
        yield from (each for _, each in subschemas(part))
        if "$ref" in part and isinstance(target := referred_to(part, definitions), dict):
            yield target

    def within(part: Json) -> list[Json]:
        parts = {id(part): part} if isinstance(part, dict) else {}

        def onward(key: int) -> list[int]:
            parts.update(found := {id(each): each for each in inside(parts[key])})
            return list(found)

        return [parts[key] for key in reachable(list(parts), onward)]

    def reads_members(part: Json) -> bool:
        return any(_ON_MEMBERS & each.keys() for each in within(part))

    return any(
        _ON_ALL_MEMBERS_AT_ONCE & part.keys()
        or any(isinstance(value, dict | list) for value in listed_values((part,)))
        or any(reads_members(part.get(keyword)) for keyword in ("if", "not", "then", "else"))
        or any(sum(map(reads_members, part.get(each, ()))) > 1 for each in ("anyOf", "oneOf"))
        for part in within(definitions["0"])
    )


def _texts(part: dict[str, Json]) -> Iterator[str]:
    if "pattern" in part:
        writer = Xeger(Random(0))
        with suppress(
            re.error, LookupError, ValueError
        ):  # Python lacks some of JavaScript's syntax
            yield from sorted((writer.xeger(part["pattern"]) for _ in range(_TRIES)), key=len)
    if (length := max(int(part.get("minLength", 1)), 1)) <= _LONGEST_TEXT:
        yield from (letter * length for letter in "abc")


def _numbers(part: dict[str, Json]) -> Iterator[float]:
    unit = part.get("multipleOf", 1)
    low = part.get("minimum", part.get("exclusiveMinimum"))
    high = part.get("maximum", part.get("exclusiveMaximum"))
    with suppress(OverflowError):
        for bound in (each for each in (low, high, 0) if each is not None):
            yield from ((math.floor(bound / unit) + by) * unit for by in (0, 1, 2, 3, -1, -2, -3))
        if low is not None and high is not None:
            yield from (low + (high - low) * share for share in (0.5, 0.25, 0.75))
