"""A schema of the facts, rewritten with the same meaning in a form that is easy to follow.

The result is in the 2020-12 draft, whichever draft was written. Its root is `$defs["0"]`, and every
`$ref` names one of its `$defs`.
"""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.json_schemas.subschemas import map_subschemas, subschemas, types_of

DEFINITIONS = "#/$defs/"

_UNUSED = (
    "$schema", "$id", "$anchor", "$defs", "definitions",
    "$comment", "title", "description", "examples", "default",
)  # fmt: skip


class NormalForm(NamedTuple):
    """The rewritten `definitions`, and the place in the file that each comes from."""

    definitions: dict[str, Json]
    origins: dict[str, Pointer]


def normal_form(document: Document) -> NormalForm:
    rewriter = _Rewriter(document)
    form = NormalForm({}, {})
    for name, pointer in rewriter.wanted:  # the list grows as references are met
        form.definitions[name] = rewriter.rewritten(_at(document.value, pointer), pointer)
        form.origins[name] = pointer
    return form


def referred_to(schema: dict[str, Json], definitions: Mapping[str, Json]) -> Json:
    return definitions[schema["$ref"].removeprefix(DEFINITIONS)]


def unusable(document: Document, problem: str, pointer: Pointer) -> AgentGraphError:
    message = f"this is not a usable JSON Schema: {problem}"
    return document.error("schema-compile-failed", message, pointer)


class _Rewriter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._names: dict[Pointer, str] = {(): "0"}
        self.wanted: list[tuple[str, Pointer]] = [("0", ())]
        self._anchors: dict[str, Pointer] = {}
        for pointer, schema in (found := [(tuple[str | int, ...](), document.value)]):
            if isinstance(schema, dict):
                found += (((*pointer, *steps), part) for steps, part in subschemas(schema))
                for keyword, lead in (("$id", ""), ("$anchor", "#")):
                    if keyword in schema:
                        self._anchors[f"{lead}{schema[keyword]}"] = pointer

    def rewritten(self, written: Json, pointer: Pointer) -> Json:
        if not isinstance(written, dict):
            return written
        schema = {word: held for word, held in written.items() if word not in _UNUSED}
        _upgrade(schema)
        schema = map_subschemas(schema, lambda at, part: self.rewritten(part, (*pointer, *at)))
        if "$ref" in schema:
            schema["$ref"] = DEFINITIONS + self._name(schema["$ref"], (*pointer, "$ref"))
        return schema

    def _name(self, reference: Json, at: Pointer) -> str:
        if (key := self._target(str(reference), at)) not in self._names:
            self._names[key] = str(len(self._names))
            self.wanted.append((self._names[key], key))
        return self._names[key]

    def _target(self, reference: str, at: Pointer) -> Pointer:
        if reference in self._anchors:
            return self._anchors[reference]
        base, _, fragment = reference.partition("#")
        if base and base not in self._anchors:
            problem = f'"{reference}" is in another file; put what it names under $defs'
            raise unusable(self._document, problem, at)
        pointer, (anchor, *steps) = self._anchors.get(base, ()), unquote(fragment).split("/")
        for step in steps:
            held = _at(self._document.value, pointer)
            is_index = isinstance(held, list) and step.isascii() and step.isdigit()
            pointer += (int(step[:9]) if is_index else step.replace("~1", "/").replace("~0", "~"),)
        if anchor or not isinstance(_at(self._document.value, pointer), dict | bool):
            raise unusable(self._document, f'"{reference}" names no schema', at)
        return pointer


def _upgrade(schema: dict[str, Json]) -> None:
    """Spell the keywords of earlier drafts and of OpenAPI 3.0 as 2020-12 does."""
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.pop("additionalItems", True)
    for strict, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(strict), bool) and schema.pop(strict) and bound in schema:
            schema[strict] = schema.pop(bound)
    if isinstance(schema.get("dependencies"), dict):
        schema["dependentSchemas"] = {
            key: {"required": needed} if isinstance(needed, list) else needed
            for key, needed in schema.pop("dependencies").items()
        }
    if schema.pop("nullable", False) is True and "null" not in types_of(schema):
        alternatives = [dict(schema), {"type": "null"}]
        schema.clear()
        schema["anyOf"] = alternatives


def _at(value: Json, pointer: Pointer) -> Json:
    """The value at a pointer, or None if nothing is there."""
    try:
        for step in pointer:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
