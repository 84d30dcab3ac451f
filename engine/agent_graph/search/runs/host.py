"""What a file says to take for granted of the host: its `assume`, `changing` and `without`."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_graph.core.errors import Faults, nearest
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.records.state import LAPS
from agent_graph.runs.deltas import prefixes
from agent_graph.runs.graph import RunGraph
from agent_graph.search.conditions import Conditions
from agent_graph.search.goals import Goal


@dataclass(frozen=True)
class Host:
    """`conditions` is for `assume`. With no `changing`, any evidence may be observed."""

    assume: Goal
    conditions: Conditions
    changing: tuple[str, ...] | None
    without: tuple[MoveKind, ...]

    def may_observe(self, path: str) -> bool:
        """Whether `changing` lists this path, or one around it or inside it."""
        if self.changing is None:
            return True
        return any(each in prefixes(path) or path in prefixes(each) for each in self.changing)

    @property
    def takes_steps_alone(self) -> bool:
        """Whether every kind is left out. Then no patch decides whether the Run gives up."""
        return len(self.without) == len(MoveKind)

    @property
    def assumptions(self) -> tuple[str, ...]:
        narrowed = () if self.changing is None else (f"changing: [{', '.join(self.changing)}]",)
        return *(kind.value for kind in self.without), *narrowed


def is_hosts(graph: RunGraph, path: str) -> bool:
    """Whether a fact is the host's own: neither the count of laps, nor in any `satisfiedBy`."""
    above = prefixes(path)
    return above[-1] != LAPS and graph.nodes_by_named_path.keys().isdisjoint(above)


def host_of(program: AgentGraphProgram, document: Document) -> Host:
    """Read the Host from a file of properties, or a scenario, that fits its schema."""
    conditions = Conditions(program, document, program.definitions.policy.facts)
    written = document.value
    graph = RunGraph.of(program)
    faults = Faults()
    assume = written.get("assume", {})
    changing = written.get("changing", ())
    known = {each for path in graph.nodes_by_named_path for each in prefixes(path)}
    for index, path in enumerate(changing):
        if path not in known and graph.nodes_by_named_path.keys().isdisjoint(prefixes(path)):
            message = f'no satisfiedBy names "{path}"'
            meant = nearest(path, known)
            at: Pointer = "changing", index
            faults.add(document.fault("condition-invalid", message, at, suggestion=meant))
    for at, name, value in _questions(assume, ("assume",)):
        path = value["path"] if name == "fact" else None
        if name == "authority" or (
            path and (is_hosts(graph, path) or {*prefixes(path)} & {*changing})
        ):
            continue
        why = f"{path} is evidence" if path and path != LAPS else f"{path or name} is up to the Run"
        message = f"over Runs, assume may ask only about what the host changes, and {why}"
        faults.add(document.fault("condition-invalid", message, at, on_key=True))
    goal = conditions.goal(assume, ("assume",))
    faults.raise_any()
    without = tuple(kind for kind in MoveKind if kind in written.get("without", ()))
    return Host(goal, conditions, tuple(changing) if "changing" in written else None, without)


def _questions(condition: Json, at: Pointer) -> Iterator[tuple[Pointer, str, Json]]:
    for name, value in condition.items():
        if name == "not":
            yield from _questions(value, (*at, name))
        elif name in ("all", "any"):
            for index, part in enumerate(value):
                yield from _questions(part, (*at, name, index))
        else:
            yield (*at, name), name, value
