"""Finding and reading the properties that `verify` proves."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import require_entry
from agent_graph.evaluator.session.trace import Place
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.paths import definition_files
from agent_graph.formats.schemas.properties import PROPERTIES
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.verification import ProofResult, PropertyResult
from agent_graph.search.conditions import Conditions
from agent_graph.search.goals import Goal
from agent_graph.search.runs.host import Host, host_of

_CONDITION_FIELDS = "when", "then", "never", "possible", "alwaysPossible"


@dataclass(frozen=True)
class Property:
    """A property to prove. `goals` has its conditions by field, and any `assume`.

    `programs` has one for each entry that it covers. It has a `host` if it is about Runs.
    """

    name: str
    place: Place
    programs: list[AgentGraphProgram]
    conditions: Conditions
    goals: dict[str, Goal]
    written: Json
    host: Host | None

    def result(self, result: ProofResult = "proved", **fields: Any) -> PropertyResult:
        """A result for this property, with what it covers and assumes filled in."""
        document, entries = self.place.document, tuple(each.entry for each in self.programs)
        return PropertyResult(
            name=self.name,
            result=result,
            source=str(self.place),
            graph=self.programs[0].graph,
            path=Path(document.name),
            entries=entries,
            assumed=document.value.get("assume"),
            over="runs" if self.host else "states",
            changing=self.host.changing if self.host else None,
            assumptions=self.host.assumptions if self.host else None,
            **{"entry": entries[0] if len(entries) == 1 else None, **fields},
        )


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
            is_of_runs = document.value.get("over") == "runs"
            host = host_of(programs[0], document) if is_of_runs else None
            for index, written in enumerate(document.value["properties"]):
                with faults.gathering():
                    place = Place(document, ("properties", index))
                    properties.append(_property(programs, place, written, host))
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
        raise document.error(error.code, error.message, (field,)) from error
    return programs


def _property(
    programs: list[AgentGraphProgram], place: Place, written: Json, host: Host | None
) -> Property:
    document, facts = place.document, programs[0].definitions.policy.facts
    conditions = Conditions(programs[0], document, facts)
    fields = (field for field in _CONDITION_FIELDS if field in written)
    goals = {field: conditions.goal(written[field], (*place.pointer, field)) for field in fields}
    if "atMostOnce" in written:
        at = *place.pointer, "atMostOnce"
        goals["never"] = conditions.offered_again(written["atMostOnce"], at)
    if "assume" in document.value:
        goals["assume"] = conditions.goal(document.value["assume"], ("assume",))
    return Property(written["name"], place, programs, conditions, goals, written, host)
