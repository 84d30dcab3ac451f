"""Holding a host Action's input and output to its schemas, each read by its own draft."""

from itertools import islice

import jsonschema_rs

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.json_schemas.subschemas import (
    for_validator,
    map_subschemas,
    schema_for_validator,
    types_of,
    unusable,
)

_MOST_MISFITS = 20


def check_host_schema(schema: Document) -> None:
    _validator(schema, validate_formats=False)


def require_fit(holder: Document, pointer: Pointer, schema: Document) -> None:
    """Raise `schema-invalid` unless the value at `pointer` in `holder` fits the schema.

    JSON Schema makes `format` an annotation, so a value that breaks only that gets a warning.
    """
    value = holder.value
    for step in pointer:
        value = value[step]
    subject = ".".join(map(str, pointer))

    def misfits(*, validate_formats: bool) -> list[tuple[str, Pointer]]:
        validator = _validator(schema, validate_formats=validate_formats)
        errors = islice(validator.iter_errors(for_validator(value)), _MOST_MISFITS)
        return [(each.message[:300], (*pointer, *each.instance_path)) for each in errors]

    if faults := [
        holder.fault("schema-invalid", f"{subject} does not fit its schema: {problem}", place)
        for problem, place in misfits(validate_formats=False)
    ]:
        raise AgentGraphError.of(*faults)
    for problem, place in misfits(validate_formats=True):
        warn("a value does not have its format", source=holder.source(place), problem=problem)


def _validator(schema: Document, *, validate_formats: bool) -> jsonschema_rs.Validator:
    readable = _with_nullable(schema_for_validator(schema.value))
    if not isinstance(readable, dict | bool):
        raise unusable(schema, "it must be a map", ())
    try:
        return jsonschema_rs.validator_for(
            readable, validate_formats=validate_formats, offline=True
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        place = tuple(getattr(error, "instance_path", ()))
        raise unusable(schema, getattr(error, "message", str(error)), place) from error


def _with_nullable(schema: Json) -> Json:
    """OpenAPI's `nullable` is in no draft, but Providers that were written for Ajv rely on it."""
    if not isinstance(schema, dict):
        return schema
    schema = map_subschemas(schema, _with_nullable)
    if schema.get("nullable") is True and (types := types_of(schema)) and "null" not in types:
        schema["type"] = [*types, "null"]
    return schema
