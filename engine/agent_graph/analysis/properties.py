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
    """`goals` are by their field: `when` and `then`, `never`, or `possible`; and any `assume`.

    `programs` has one for each entry that the property covers.
    """

    name: str
    place: Place
    programs: list[AgentGraphProgram]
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
            programs = _programs(definitions, document, compiled)
            for index, written in enumerate(document.value["properties"]):
                with faults.gathering():
                    properties.append(
                        _property(programs, Place(document, ("properties", index)), written)
                    )
    faults.raise_any()
    if not properties:
        raise AgentGraphError("properties-missing", f"{path} holds no property")
    return properties


def _programs(
    definitions: Definitions, document: Document, compiled: Callable[[str, str], AgentGraphProgram]
) -> list[AgentGraphProgram]:
    written, field = document.value, "graph"
    try:
        graph = definitions.graph(written["graph"])
        entries = [written["entry"]] if "entry" in written else graph.entrypoints
        programs, field = [compiled(graph.id, entry) for entry in entries], "entry"
        require_entry(programs[0])
    except AgentGraphError as error:
        raise AgentGraphError.of(document.fault(error.code, error.message, (field,))) from error
    return programs


def _property(programs: list[AgentGraphProgram], place: Place, written: Json) -> Property:
    document, facts = place.document, programs[0].definitions.policy.facts
    conditions = Conditions(programs[0], document, facts)
    fields = (field for field in ("when", "then", "never", "possible") if field in written)
    goals = {field: conditions.goal(written[field], (*place.pointer, field)) for field in fields}
    if "assume" in document.value:
        goals["assume"] = conditions.goal(document.value["assume"], ("assume",))
    return Property(written["name"], place, programs, conditions, goals)
