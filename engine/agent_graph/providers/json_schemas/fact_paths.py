"""Following a fact path through a schema in normal form.

What a value may be is kept in disjunctive normal form: a list of shapes, one of which it must fit.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, product

import jsonschema_rs

from agent_graph.core.serialisation import Json
from agent_graph.providers.json_schemas.normal_form import referred_to
from agent_graph.providers.json_schemas.subschemas import OF_SCALARS, subschemas, types_of
from agent_graph_rulesets.checks import ABSENT, array_index, find

Shape = tuple[dict[str, Json], ...]
"""Schemas that all apply to one value. Their references and alternatives have been followed."""

_MOST_SHAPES = 10_000  # past this, any value is allowed, so no check is wrongly refused
_CONDITIONAL = ("then", "else", "dependentSchemas")


class Paths:
    def __init__(self, definitions: Mapping[str, Json]) -> None:
        self._definitions = definitions
        self.root = self._shapes([[definitions["0"]]])

    def below(self, shapes: list[Shape], segment: str) -> list[Shape]:
        """The shapes of the value at a key or an index. Empty if there can be no such value."""
        members = (self._in_map(each, segment) for each in shapes if _may_be(each, "object"))
        items = (_in_array(each, segment) for each in shapes if _may_be(each, "array"))
        return self._shapes(each for each in (*members, *items) if each is not None)

    def names(self, shapes: list[Shape]) -> list[str]:
        """The keys that the shapes list."""
        listing = self._with_conditional(shapes)
        names = [name for part in listing for name in part.get("properties", ())]
        keys = [[part["propertyNames"]] for part in chain(*shapes) if "propertyNames" in part]
        names += (name for each in self._shapes(keys) for name in listed_values(each))
        return [name for name in dict.fromkeys(map(str, names)) if self.below(shapes, name)]

    def _in_map(self, shape: Shape, name: str) -> list[Json] | None:
        """The schemas for a key's value, or None if the shape allows no such key."""
        schemas: list[Json] = []
        for part in shape:
            keys = part.get("propertyNames")
            if keys is not None and not admits(self._shapes([[keys]]), name):
                return None
            schemas += _declared(part, name) + _within_values(part, name)
        if schemas or not any(map(_is_closed, shape)):
            return schemas
        may_be_declared = any(_declared(part, name) for part in self._with_conditional([shape]))
        return [] if may_be_declared else None

    def _with_conditional(self, shapes: list[Shape]) -> Iterator[dict[str, Json]]:
        """The shapes' schemas, and the subschemas that apply on a condition, such as `then`."""
        parts = [part for shape in shapes for part in shape]
        held = (each for part in parts for at, each in subschemas(part) if at[0] in _CONDITIONAL)
        yield from parts
        yield from (part for shape in self._shapes([each] for each in held) for part in shape)

    def _shapes(self, alternatives: Iterable[list[Json]]) -> list[Shape]:
        found = (shape for schemas in alternatives for shape in self._expanded(schemas))
        shapes = list(islice(found, _MOST_SHAPES))
        if len(shapes) == _MOST_SHAPES:
            return [()]
        distinct = {frozenset(map(id, shape)): shape for shape in shapes if shape is not None}
        return list(distinct.values())

    def _expanded(self, schemas: list[Json]) -> Iterator[Shape | None]:
        """The shapes that fit all the schemas. A dead end gives None, to count to the limit."""
        choices: list[tuple[Shape, list[Json]]] = [((), schemas)]
        while choices:
            shape, rest = choices.pop()
            if not rest:
                yield shape
            elif (part := rest[0]) is False or (part is not True and part.get("not") in ({}, True)):
                yield None
            elif part is True or any(part is each for each in shape):
                choices.append((shape, rest[1:]))
            else:
                rest = [*part.get("allOf", ()), *rest[1:]]
                if "$ref" in part:
                    rest.append(referred_to(part, self._definitions))
                # Facts that have only partly arrived may fit several alternatives of `oneOf`.
                options = product(*(part.get(each, [True])[::-1] for each in ("anyOf", "oneOf")))
                choices += (((*shape, part), [*option, *rest]) for option in options)


def admits(shapes: list[Shape], value: Json) -> bool:
    """Whether a value fits some shape. For a map or a list, only the type is checked."""

    def fits(part: dict[str, Json]) -> bool:
        schema = {keyword: part[keyword] for keyword in OF_SCALARS if keyword in part}
        return not schema or jsonschema_rs.Draft202012Validator(schema).is_valid(value)

    return any(all(map(fits, shape)) for shape in shapes)


def listed_values(shape: Shape) -> list[Json]:
    """The values of the shape's first `enum` or `const`."""
    return next(filter(None, map(_values, shape)), [])


def _values(part: dict[str, Json]) -> list[Json]:
    return [part["const"]] if "const" in part else list(part.get("enum", ()))


def _may_be(shape: Shape, kind: str) -> bool:
    """With no `type`, a schema that lists `properties` means a map, and one with `items` a list."""
    own, other = ("properties", "items") if kind == "object" else ("items", "properties")
    return all(
        kind in types_of(part) if "type" in part else own in part or other not in part
        for part in shape
    )


def _is_closed(part: dict[str, Json]) -> bool:
    return part.get("unevaluatedProperties", "properties" not in part) is False


def _declared(part: dict[str, Json], name: str) -> list[Json]:
    schemas = [part["properties"][name]] if name in part.get("properties", ()) else []
    patterns = part.get("patternProperties", {})
    schemas += (patterns[each] for each in patterns if admits([({"pattern": each},)], name))
    if not schemas and "additionalProperties" in part:
        return [part["additionalProperties"]]
    return schemas


def _in_array(shape: Shape, segment: str) -> list[Json] | None:
    """The schemas for an item, or None if the shape allows no such index."""
    index = array_index(segment)
    if index is None or any(index >= part.get("maxItems", index + 1) for part in shape):
        return None
    schemas = []
    for part in shape:
        first = part.get("prefixItems", ())
        schemas.append(first[index] if index < len(first) else part.get("items", True))
        schemas += _within_values(part, segment)
    return schemas


def _within_values(part: dict[str, Json], segment: str) -> list[Json]:
    """If the part has `enum` or `const`, a schema for what those values hold at the segment."""
    if not (values := _values(part)):
        return []
    held = [found for value in values if (found := find(value, [segment])) is not ABSENT]
    return [{"enum": held} if held else False]
