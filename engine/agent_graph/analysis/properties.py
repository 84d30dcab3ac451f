"""Finding and reading the properties that `verify` proves."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.interface import require_entry
from agent_graph.evaluator.session.trace import Place
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.folders import definition_files
from agent_graph.formats.schemas.properties import PROPERTIES
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.model import Definitions
from agent_graph.search.conditions import Conditions
from agent_graph.search.goals import Goal


@dataclass(frozen=True)
class Property:
    """`goals` are by their field: `when` and `then`, `never`, or `possible`."""

    name: str
    place: Place
    program: AgentGraphProgram
    conditions: Conditions
    goals: dict[str, Goal]


def read_properties(definitions: Definitions, path: Path) -> list[Property]:
    if not os.path.exists(path):
        raise AgentGraphError("properties-missing", f"{path} does not exist")
    faults, properties = Faults(), []
    compiled = cache(partial(AgentGraphProgram, definitions))
    for file in definition_files(path):
        with faults.gathering():
            if (document := read_document(file)).value is None:
                continue
            check_schema(document, PROPERTIES)
            program = _program(document, compiled)
            for index, written in enumerate(document.value["properties"]):
                with faults.gathering():
                    properties.append(
                        _property(program, Place(document, ("properties", index)), written)
                    )
    faults.raise_any()
    if not properties:
        raise AgentGraphError("properties-missing", f"{path} holds no property")
    return properties


def _program(
    document: Document, compiled: Callable[[str, str], AgentGraphProgram]
) -> AgentGraphProgram:
    field = "graph"
    try:
        program = compiled(document.value["graph"], document.value.get("entry", "default"))
        field = "entry"
        require_entry(program)
    except AgentGraphError as error:
        raise AgentGraphError.of(document.fault(error.code, error.message, (field,))) from error
    return program


def _property(program: AgentGraphProgram, place: Place, written: Json) -> Property:
    conditions = Conditions(program, place.document)
    fields = (field for field in ("when", "then", "never", "possible") if field in written)
    goals = {field: conditions.goal(written[field], (*place.pointer, field)) for field in fields}
    return Property(written["name"], place, program, conditions, goals)
