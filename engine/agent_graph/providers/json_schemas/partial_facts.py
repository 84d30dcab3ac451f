"""A schema for facts that have only partly arrived.

Such facts are wrong only if nothing that arrives later can make them fit. So each subschema is
turned into two, as in three-valued logic: one that a value fits if it *may* come to fit the
subschema, and one that it fits if it is *sure* to. `not` and `if` need both. A map may gain keys
and a list may gain items; any other value is final.
"""

from collections.abc import Callable, Iterator, Mapping

from agent_graph.core.serialisation import Json
from agent_graph.providers.json_schemas.normal_form import DEFINITIONS, referred_to
from agent_graph.providers.json_schemas.subschemas import OF_SCALARS, map_subschemas, types_of

Schema = dict[str, Json]

_DEMANDS = "required", "dependentRequired", "minProperties", "minItems", "minContains"
_REWRITTEN = "$ref", "not", "if", "then", "else", "oneOf", "maxContains"
# Once one of these holds, it holds whatever arrives.
_LASTING = *OF_SCALARS, "required", "minProperties", "minItems"
# A later key or item could break one of these.
_BROKEN_BY_GROWTH = {
    "object": {
        "additionalProperties", "patternProperties", "unevaluatedProperties", "propertyNames",
        "maxProperties", "dependentRequired", "dependentSchemas", "const", "enum",
    },
    "array": {
        "items", "unevaluatedItems", "maxItems", "maxContains", "uniqueItems", "const", "enum",
    },
}  # fmt: skip


def for_partial_facts(definitions: Mapping[str, Json]) -> Schema:
    """The schema that facts fit if they may come to fit these definitions, in normal form."""
    return _Relaxer(definitions).whole()


class _Relaxer:
    def __init__(self, definitions: Mapping[str, Json]) -> None:
        self._definitions = definitions
        self._names: dict[tuple[Callable[[Json], Json], int], str] = {}
        self._wanted: list[tuple[str, Callable[[Json], Json], Json]] = []

    def whole(self) -> Schema:
        root = self._reference(self._may, self._definitions["0"])
        # The list grows as references are met.
        return root | {"$defs": {name: rewrite(part) for name, rewrite, part in self._wanted}}

    def _reference(self, rewrite: Callable[[Json], Json], part: Json) -> Schema:
        """A reference to the rewritten part, which is thus written once, however often used."""
        if (key := (rewrite, id(part))) not in self._names:
            self._names[key] = str(len(self._names))
            self._wanted.append((self._names[key], rewrite, part))
        return {"$ref": DEFINITIONS + self._names[key]}

    def _may(self, schema: Json) -> Json:
        if isinstance(schema, bool):
            return schema
        kept = {word: held for word, held in schema.items() if word not in _DEMANDS + _REWRITTEN}
        relaxed = map_subschemas(kept, lambda part: self._reference(self._may, part))
        if "contains" in schema:
            relaxed["minContains"] = 0  # `unevaluatedItems` still needs to know which items match
        added = list(self._conditions_of_may(schema))
        for keyword in ("const", "enum"):
            values = schema.get("enum", []) if keyword == "enum" else [schema.get("const")]
            if any(isinstance(value, dict | list) for value in values):
                del relaxed[keyword]
                added.append({"anyOf": [_part_of(value) for value in values]})
        if added:
            relaxed["allOf"] = [*relaxed.get("allOf", ()), *added]
        types = types_of(schema)
        return _or_with_gaps(relaxed) if "array" in types and "object" not in types else relaxed

    def _conditions_of_may(self, schema: Schema) -> Iterator[Schema]:
        def may(part: Json) -> Schema:
            return self._reference(self._may, part)

        if "$ref" in schema:
            yield may(referred_to(schema, self._definitions))
        if "oneOf" in schema:  # what has arrived so far may fit several of the alternatives
            yield {"anyOf": [may(part) for part in schema["oneOf"]]}
        if "not" in schema:
            yield {"not": self._reference(self._sure, schema["not"])}
        if "if" in schema:
            then, otherwise = may(schema.get("then", True)), may(schema.get("else", True))
            either = {"anyOf": [then, otherwise]}
            undecided = {"if": may(schema["if"]), "then": either, "else": otherwise}
            yield {"if": self._reference(self._sure, schema["if"]), "then": then, "else": undecided}
        if "contains" in schema and "maxContains" in schema:
            counted = self._reference(self._sure, schema["contains"])
            yield {"contains": counted, "minContains": 0, "maxContains": schema["maxContains"]}
        if "dependentSchemas" in schema:
            # This always holds. It tells `unevaluatedProperties` of keys that came before the key
            # that they depend on.
            yield {"anyOf": [True, *map(may, schema["dependentSchemas"].values())]}

    def _sure(self, schema: Json) -> Json:
        if isinstance(schema, bool):
            return schema
        lasting = {word: held for word, held in schema.items() if word in _LASTING}
        return lasting | {"allOf": [True, *self._conditions_of_sure(schema)]}

    def _conditions_of_sure(self, schema: Schema) -> Iterator[Schema]:
        def sure(part: Json) -> Schema:
            return self._reference(self._sure, part)

        for kind, keywords in _BROKEN_BY_GROWTH.items():
            if any(word in schema and not _is_idle(word, schema[word]) for word in keywords):
                yield {"not": {"type": kind}}
        for name, part in schema.get("properties", {}).items():
            if part not in (True, {}):
                yield {"required": [name], "properties": {name: sure(part)}}
        if first := schema.get("prefixItems"):
            yield {"minItems": len(first), "prefixItems": [sure(part) for part in first]}
        if "contains" in schema:
            fewest = schema.get("minContains", 1)
            yield {"contains": sure(schema["contains"]), "minContains": fewest}
        if "$ref" in schema:
            yield sure(referred_to(schema, self._definitions))
        yield from map(sure, schema.get("allOf", ()))
        if "anyOf" in schema:
            yield {"anyOf": [sure(part) for part in schema["anyOf"]]}
        if "oneOf" in schema:  # one alternative is sure, and no other is possible
            yield {"anyOf": [sure(part) for part in schema["oneOf"]]}
            yield {"oneOf": [self._reference(self._may, part) for part in schema["oneOf"]]}
        if "not" in schema:
            yield {"not": self._reference(self._may, schema["not"])}
        if "if" in schema:
            possible = self._reference(self._may, schema["if"])
            yield {"if": possible, "then": sure(schema.get("then", True))}
            yield {"if": sure(schema["if"]), "else": sure(schema.get("else", True))}


def _or_with_gaps(of_list: Schema) -> Schema:
    """Also allows a map by index, which is how a Run keeps a list from which it set items aside."""
    first = {str(index): item for index, item in enumerate(of_list.get("prefixItems", ()))}
    items = {"properties": first, "additionalProperties": of_list.get("items", True)}
    by_index = {"type": "object", "propertyNames": {"pattern": "^(0|[1-9][0-9]*)$"}}
    return {"if": by_index, "then": items, "else": of_list}


def _is_idle(keyword: str, operand: Json) -> bool:
    """Whether a keyword allows everything, as `additionalProperties: true` does."""
    if keyword == "uniqueItems":
        return operand is False
    return keyword != "const" and (operand is True or operand == {})


def _part_of(value: Json) -> Schema:
    """A schema for a value, and for whatever may grow into that value."""
    if isinstance(value, dict):
        members = {key: _part_of(member) for key, member in value.items()}
        return {"type": "object", "properties": members, "additionalProperties": False}
    if isinstance(value, list):
        items = [_part_of(item) for item in value]
        return {"type": "array", "prefixItems": items or [False], "items": False}
    return {"const": value}
