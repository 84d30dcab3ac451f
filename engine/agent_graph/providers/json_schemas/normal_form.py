"""A schema of the facts, rewritten with the same meaning in a form that is easy to follow.

The result is in the 2020-12 draft, whichever draft was written. Its root is `$defs["0"]`, and every
`$ref` names one of its `$defs`.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import jsonschema_rs
from jsonschema_rs import ReferencingError, Resolved, Resolver

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.json_schemas.references import (
    REFERENCES,
    hides_siblings,
    own_resource,
    root_of,
    target_of,
    values_in,
)
from agent_graph.providers.json_schemas.subschemas import (
    map_subschemas,
    schema_for_validator,
    types_of,
    unusable,
)

DEFINITIONS = "#/$defs/"

_MOST_DEFINITIONS = 20_000  # dynamic references can multiply them without end
_UNUSED = (
    "$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$defs", "definitions",
    "$comment", "title", "description", "examples", "default",
)  # fmt: skip
_FIRST_DRAFTS = {
    keyword: draft
    for draft, keywords in {
        jsonschema_rs.Draft6: "const contains propertyNames",
        jsonschema_rs.Draft7: "if then else",
        jsonschema_rs.Draft201909: "dependentRequired dependentSchemas minContains maxContains"
        " unevaluatedItems unevaluatedProperties $recursiveRef",
        jsonschema_rs.Draft202012: "prefixItems $dynamicRef",
    }.items()
    for keyword in keywords.split()
}


class NormalForm(NamedTuple):
    """The rewritten `definitions`, and the part of the file that each was made from."""

    definitions: dict[str, Json]
    origins: dict[str, Json]


def normal_form(document: Document) -> NormalForm:
    try:
        return _Rewriter(document).form()
    except (ValueError, ReferencingError) as error:
        raise unusable(document, str(error), ()) from error


def referred_to(schema: dict[str, Json], definitions: Mapping[str, Json]) -> Json:
    return definitions[schema["$ref"].removeprefix(DEFINITIONS)]


def place_of(part: Json, document: Document) -> Pointer:
    """Where a part of the schema is written. The resolver gives a copy of it, and no place."""
    values = values_in(schema_for_validator(document.value))
    return next((pointer for pointer, each in values if each == part), ())


class _Rewriter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._names: dict[Hashable, str] = {}
        self._targets = [root_of(schema_for_validator(document.value))]
        keys = {pointer[-1] for pointer, _ in values_in(document.value) if pointer}
        self._is_dynamic = "$dynamicRef" in keys or "$recursiveRef" in keys

    def form(self) -> NormalForm:
        form = NormalForm({}, {})
        for number, target in enumerate(self._targets):  # the list grows as references are met
            if number == _MOST_DEFINITIONS:
                raise ValueError(f"it has more than {number:,} different references to follow")
            written = form.origins[str(number)] = target.contents
            form.definitions[str(number)] = self._rewritten(written, target.resolver, target.draft)
        return form

    def _rewritten(self, written: Json, resolver: Resolver, draft: int) -> Json:
        if not isinstance(written, dict):
            return written

        def rewritten_part(part: dict[str, Json]) -> Json:
            if resource := own_resource(part, resolver, draft):
                return self._rewritten(part, resource.resolver, resource.draft)
            return self._rewritten(part, resolver, draft)

        schema = _in_force(written, draft)
        referring = [keyword for keyword in REFERENCES if keyword in schema]
        own = {keyword: held for keyword, held in schema.items() if keyword not in referring}
        schema = map_subschemas(_upgraded(own), rewritten_part)
        for keyword in referring:
            reference = {"$ref": DEFINITIONS + self._name(written, keyword, resolver)}
            schema = {"allOf": [schema, reference]} if "$ref" in schema else schema | reference
        if written.get("nullable") is True and "null" not in types_of(schema):  # OpenAPI 3.0
            return {"anyOf": [schema, {"type": "null"}]}
        return schema

    def _name(self, schema: dict[str, Json], keyword: str, resolver: Resolver) -> str:
        # Where a dynamic reference leads depends on the resources that were entered on the way.
        entered = dict.fromkeys(reversed(resolver.dynamic_scope)) if self._is_dynamic else ()
        key = keyword, str(schema[keyword]), resolver.base_uri, *entered
        if key not in self._names:
            self._names[key] = str(len(self._targets))
            self._targets.append(self._target(schema, keyword, resolver))
        return self._names[key]

    def _target(self, schema: dict[str, Json], keyword: str, resolver: Resolver) -> Resolved:
        try:
            return target_of(keyword, schema[keyword], resolver)
        except ValueError as error:
            place = (*place_of(schema, self._document), keyword)
            raise unusable(self._document, str(error), place) from error


def _in_force(schema: dict[str, Json], draft: int) -> dict[str, Json]:
    """The keywords that bear on a value, in the schema's own draft."""
    if hides_siblings(schema, draft):
        return {"$ref": schema["$ref"]}
    return {
        keyword: held
        for keyword, held in schema.items()
        if keyword not in _UNUSED and _FIRST_DRAFTS.get(keyword, draft) <= draft
    }


def _upgraded(written: dict[str, Json]) -> dict[str, Json]:
    """The keywords of earlier drafts, spelt as 2020-12 does."""
    schema = dict(written)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    for strict, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(strict), bool) and schema.pop(strict) and bound in schema:
            schema[strict] = schema.pop(bound)
    if isinstance(schema.get("dependencies"), dict):
        schema["dependentSchemas"] = {
            key: {"required": needed} if isinstance(needed, list) else needed
            for key, needed in schema.pop("dependencies").items()
        }
    return schema
