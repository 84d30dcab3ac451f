"""What a proof over Runs takes for granted of the host: its `assume` and `changing`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from agent_graph.core.errors import Faults, nearest
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.runs.deltas import prefixes
from agent_graph.runs.graph import RunGraph
from agent_graph.search.conditions import Conditions
from agent_graph.search.goals import Goal


@dataclass(frozen=True)
class Host:
    """What the host may do. `named` has the `satisfiedBy` paths; `conditions` is for `assume`."""

    assume: Goal
    conditions: Conditions
    changing: Collection[str]
    named: Collection[str]

    def changes(self, path: str) -> bool:
        """Whether the host may change a fact at will. A fact inside evidence counts as evidence."""
        above = prefixes(path)
        is_evidence = any(each in self.named for each in above)
        return not is_evidence or any(each in self.changing for each in above)


def host_of(program: AgentGraphProgram, document: Document) -> Host:
    """Read the Host from a file of properties, or a scenario, that fits its schema."""
    conditions = Conditions(program, document, program.definitions.policy.facts)
    assume, named = document.value.get("assume", {}), RunGraph.of(program).naming
    changing = document.value.get("changing", ())
    host, faults = Host(conditions.goal(assume, ("assume",)), conditions, changing, named), Faults()
    known = {each for path in named for each in prefixes(path)}
    for index, path in enumerate(changing):
        if path not in known and named.keys().isdisjoint(prefixes(path)):
            message, meant = f'no satisfiedBy names "{path}"', nearest(path, known)
            at: Pointer = "changing", index
            faults.add(document.fault("condition-invalid", message, at, suggestion=meant))
    for at, name, value in _questions(assume, ("assume",)):
        if name != "authority" and not (name == "fact" and host.changes(value["path"])):
            why = f"{value['path']} is evidence" if name == "fact" else f"{name} is up to the Run"
            message = f"over Runs, assume may ask only about what the host changes, and {why}"
            faults.add(document.fault("condition-invalid", message, at, on_key=True))
    faults.raise_any()
    return host


def _questions(condition: Json, at: Pointer) -> Iterator[tuple[Pointer, str, Json]]:
    for name, value in condition.items():
        if name == "not":
            yield from _questions(value, (*at, name))
        elif name in ("all", "any"):
            for index, part in enumerate(value):
                yield from _questions(part, (*at, name, index))
        else:
            yield (*at, name), name, value
