"""Checking a host Action's schemas, which authors write for Ajv, and the input that is given to it.

Whatever Ajv accepts is accepted. What only Ajv refuses, as in its strict mode, gets a warning and
no error, because stored Providers have such schemas.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from agent_graph.core.errors import AgentGraphError, did_you_mean, nearest
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.json_schemas.dialects import (
    AJV,
    FORMAT_NAMES,
    LENIENT,
    STANDARD,
    as_ecmascript,
)
from agent_graph.providers.json_schemas.misfits import misfits
from agent_graph.providers.json_schemas.subschemas import IN_PLACE, subschemas, types_of

_MOST_WARNINGS = 10


def check_host_schema(schema: Document) -> None:
    misfits(schema, None, AJV)
    if isinstance(schema.value, dict):
        _warn_of_ajv(schema, (), objections(schema.value))


def check_input(resource: Document, schema: Document) -> None:
    if not (for_ajv := misfits(schema, given := resource.value["input"], AJV)):
        return
    if misfits(schema, given, STANDARD) and (found := misfits(schema, given, LENIENT)):
        said = ((f"the input does not fit its schema: {why}", ("input", *at)) for at, why in found)
        raise AgentGraphError.of(*(resource.fault("schema-invalid", *each) for each in said))
    _warn_of_ajv(resource, ("input",), for_ajv)


def _warn_of_ajv(document: Document, top: Pointer, problems: Iterable[tuple[Pointer, str]]) -> None:
    for pointer, problem in islice(problems, _MOST_WARNINGS):
        event, source = "Ajv, in JavaScript, refuses this", document.source((*top, *pointer))
        warn(event, source=source, problem=problem)


_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# The type that each of these keywords is about.
_TYPE_OF = {
    keyword: kind
    for kind, keywords in {
        "number": "maximum minimum exclusiveMaximum exclusiveMinimum multipleOf",
        "string": "maxLength minLength pattern formatMaximum formatMinimum"
        " formatExclusiveMaximum formatExclusiveMinimum",
        "array": "maxItems minItems prefixItems items contains uniqueItems maxContains"
        " minContains unevaluatedItems",
        "object": "maxProperties minProperties required propertyNames additionalProperties"
        " dependencies properties patternProperties dependentRequired dependentSchemas"
        " unevaluatedProperties",
    }.items()
    for keyword in keywords.split()
}
_KEYWORDS = {
    *_TYPE_OF, *IN_PLACE, "$schema", "$id", "$ref", "$defs", "$comment", "$vocabulary", "$async",
    "$dynamicAnchor", "$dynamicRef", "$recursiveAnchor", "$recursiveRef", "definitions", "type",
    "nullable", "const", "enum", "format", "title", "description", "default", "deprecated",
    "readOnly", "writeOnly", "examples", "contentMediaType", "contentEncoding", "contentSchema",
}  # fmt: skip
# Each of these keywords needs one of the listed ones beside it.
_COMPANIONS = {
    "if": ("then", "else"),
    "then": ("if",),
    "else": ("if",),
    "nullable": ("type",),
    "minContains": ("contains",),
    "maxContains": ("contains",),
    **{keyword: ("format",) for keyword in _TYPE_OF if keyword.startswith("format")},
}


def objections(
    schema: dict[str, Json], pointer: Pointer = (), inherited: list[Json] | None = None
) -> Iterator[tuple[Pointer, str]]:
    types = types_of(schema) or inherited or []
    for keyword in schema:
        if problem := _objection(schema, keyword, types):
            yield (*pointer, keyword), problem
    for steps, part in subschemas(schema):
        known = ["string"] if steps[0] == "propertyNames" else None
        yield from objections(part, (*pointer, *steps), types if steps[0] in IN_PLACE else known)


def _objection(schema: dict[str, Json], keyword: str, types: list[Json]) -> str | None:
    value, kinds = schema[keyword], ["number" if each == "integer" else each for each in types]
    if keyword not in _KEYWORDS:
        return f'Ajv has no keyword "{keyword}"' + did_you_mean(nearest(keyword, _KEYWORDS))
    if keyword in _TYPE_OF and _TYPE_OF[keyword] not in kinds:
        return f'{keyword} needs "type": "{_TYPE_OF[keyword]}" beside it'
    if keyword in _COMPANIONS and schema.keys().isdisjoint(_COMPANIONS[keyword]):
        return f"{keyword} needs {' or '.join(_COMPANIONS[keyword])} beside it"
    match keyword:
        case "$schema" if value.removesuffix("#") != _DIALECT:
            return f"$schema must be {_DIALECT}"
        case "format" if value not in FORMAT_NAMES:
            return f'Ajv has no format "{value}"' + did_you_mean(nearest(value, FORMAT_NAMES))
        case "format" if {"string", "number"}.isdisjoint(kinds):
            return 'format needs "type": "string" beside it'
        case "pattern" | "patternProperties":
            for pattern in [value] if keyword == "pattern" else value:
                if not as_ecmascript(pattern):
                    return f"/{pattern}/u is not an ECMAScript regular expression"
        case "prefixItems" if not _is_tuple(schema, len(value)):
            return f"prefixItems needs minItems and maxItems of {len(value)} beside it"
    return None


def _is_tuple(schema: dict[str, Json], length: int) -> bool:
    is_closed = schema.get("maxItems") == length or schema.get("items") is False
    return is_closed and schema.get("minItems") == length
