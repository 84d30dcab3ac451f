"""Running the flow on all states at once: a variable for each thing it asks, and a schedule."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import accumulate

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import (
    CompiledCheck,
    CompiledEdge,
    CompiledGraph,
    CompiledNode,
)
from agent_graph.evaluator.agent_graphs.flow import Schedule
from agent_graph.evaluator.agent_graphs.masks import FactPath
from agent_graph.evaluator.session.sets import (
    EVERY,
    Partition,
    StateSet,
    every_if,
    grouped,
    union,
)
from agent_graph.search.solver import Circuit, Formula
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome


@dataclass(eq=False)
class FactSlot:
    """The variables of one fact path. At most one of `nests` and the `values` holds.

    Each of the `values` stands for all the values that the path's checks cannot tell from it. Its
    key is the set of checks that give it another result than they give a map.
    """

    name: str
    path: FactPath
    exists: Formula
    nests: Formula  # some fact exists below this path
    values: dict[frozenset[CompiledCheck], tuple[Formula, Json]] = field(default_factory=dict)
    children: dict[str, "FactSlot"] = field(default_factory=dict)

    def key_of(self, value: Json) -> frozenset[CompiledCheck]:
        return frozenset(c for c in self.path.checks if c.holds(value) != c.holds({}))


class Unknowns:
    """Every state that a host can produce. It records only the `recordable` outcomes, by key.

    Variables are made in the order of the work, since the flow asks in that order.
    """

    def __init__(
        self, paths: FactPath, recordable: Mapping[str, Iterable[Outcome]], circuit: Circuit
    ) -> None:
        self._paths = paths
        self._recordable = recordable
        self.circuit = circuit
        self.facts: dict[str, FactSlot] = {}
        self.outcomes: dict[str, dict[Outcome, Formula]] = {}
        self.authorities: dict[str, Formula] = {}

    def passing(self, check: CompiledCheck) -> StateSet:
        if_absent = check.holds(ABSENT)
        if len(check.segments) > limits.NESTING.most:  # no state is that deep
            return every_if(if_absent)
        slot = self._slot(check.segments)
        unlike_map = union(each for key, (each, _) in slot.values.items() if check in key)
        unlike_absent = unlike_map if check.holds({}) == if_absent else slot.exists & ~unlike_map
        return ~unlike_absent if if_absent else unlike_absent

    def recorded(self, key: str) -> Partition[Outcome | None]:
        if key not in self._recordable:
            return {None: EVERY}
        if key not in self.outcomes:
            alternatives = self._alternatives(EVERY)
            self.outcomes[key] = {outcome: next(alternatives) for outcome in self._recordable[key]}
        variables = self.outcomes[key]
        return grouped([(None, ~union(variables.values())), *variables.items()])

    def holding(self, authority: str) -> StateSet:
        return self.authorities.setdefault(authority, next(self._alternatives(EVERY)))

    def _slot(self, segments: list[str]) -> FactSlot:
        path, parent = self._paths, None
        for name, segment in zip(accumulate(segments, "{}.{}".format), segments, strict=True):
            path = path.children[segment]
            if name not in self.facts:
                exists = next(self._alternatives(parent.nests if parent else EVERY))
                alternatives = self._alternatives(exists)
                slot = self.facts[name] = FactSlot(name, path, exists, next(alternatives))
                for value in (value for check in path.checks for value in check.predicate.examples):
                    if (key := slot.key_of(value)) and key not in slot.values:
                        slot.values[key] = next(alternatives), value
                if parent:
                    parent.children[segment] = slot
            parent = self.facts[name]
        return self.facts[name]

    def _alternatives(self, implied: StateSet) -> Iterator[Formula]:
        """New variables, of which at most one holds. Each implies `implied`."""
        while True:
            yield (variable := self.circuit.variable(implied))
            implied &= ~variable


def schedule_of(graph: CompiledGraph, start: CompiledNode) -> Schedule:
    """Which rounds of a frame the search can leave out.

    Without repeats an outcome never changes, so one pass in the order of the edges is exact. Timing
    matters only to the nodes that a repeat edge can re-arm, to their successors, and to all that
    leads to those nodes.
    """
    sources: dict[CompiledNode, list[CompiledNode]] = {node: [] for node in graph.nodes.values()}
    for edge in graph.edges:
        sources[edge.target].append(edge.source)
    successors = [edge.target for target in graph.repeat_targets for edge in target.outgoing]
    timed = reachable([*graph.repeat_targets, *successors], sources.__getitem__)
    rest = {node: before for node, before in sources.items() if node not in timed}

    def is_dominated(edge: CompiledEdge) -> bool:
        """Every way from the start to the edge's source passes its target."""
        around = reachable([edge.source], lambda node: () if node is edge.target else sources[node])
        return start is edge.target or start not in around

    return Schedule(
        {node: None for node in TopologicalSorter(rest).static_order() if node in rest},
        {edge for edge in graph.edges if edge.definition.repeats and is_dominated(edge)},
    )
