"""What Ajv accepts is accepted. What only Ajv refuses gets a warning: stored Providers have it."""

import logging
from collections.abc import Iterable
from itertools import islice

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import log
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.definitions.host_schemas.dialects import AJV, LENIENT, STANDARD
from agent_graph.providers.definitions.host_schemas.misfits import misfits
from agent_graph.providers.definitions.host_schemas.strict_mode import objections

_MOST_WARNINGS = 10


def check_host_schema(schema: Document) -> None:
    misfits(schema, None, AJV)
    if isinstance(schema.value, dict):
        _warn(schema, (), objections(schema.value))


def check_input(resource: Document, schema: Document) -> None:
    if not (for_ajv := misfits(schema, given := resource.value["input"], AJV)):
        return
    if misfits(schema, given, STANDARD) and (found := misfits(schema, given, LENIENT)):
        lead = "the input does not fit its schema"
        raise AgentGraphError.of(
            *(
                resource.fault("schema-invalid", f"{lead}: {why}", ("input", *at))
                for at, why in found
            )
        )
    _warn(resource, ("input",), for_ajv)


def _warn(document: Document, top: Pointer, problems: Iterable[tuple[Pointer, str]]) -> None:
    for pointer, problem in islice(problems, _MOST_WARNINGS):
        event, source = "Ajv, in JavaScript, refuses this", document.source((*top, *pointer))
        log(logging.WARNING, event, source=source, problem=problem)
