"""What a person needs to decide a Gate: the evidence above it, and what approval proves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.records.definitions import FactCheck
from agent_graph.records.state import State
from agent_graph.runs.deciding.draft import OneHead
from agent_graph.runs.deltas import has_value, patch_between, value_at, with_value, without
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.nodes import RunNode
from agent_graph.store.keeping.places import Place, places_of
from agent_graph.store.keeping.rows import KeptRun
from agent_graph.store.keeping.times import time_text
from agent_graph_rulesets.checks import Operator
from agent_graph_rulesets.language import Availability


@dataclass(frozen=True)
class WaitingGate(Record):
    """A Gate that has waited for a user `since` a time, with the `evidence` above it, by path.

    Of its own checks that fail, the approving step itself `proves` some. The others are `awaited`
    from the host: the policy lists them as `observed`, or an Action carries out the decision.
    """

    node: str
    prompt: str
    since: str
    deadline: str | None
    evidence: Mapping[str, Json]
    proves: tuple[FactCheck, ...]
    awaited: tuple[FactCheck, ...]
    _facts: Mapping[str, Json] = field(metadata=INTERNAL, compare=False, repr=False)

    @property
    def asks_for(self) -> list[str]:
        """The paths that approval must give a value of the person's own choosing."""
        fixed = {check.path for check in self.proves if check.operator is Operator.EQUALS}
        needed = (check for check in self.proves if check.operator is Operator.EXISTS)
        return [check.path for check in needed if check.expected and check.path not in fixed]

    def patch(self, values: Mapping[str, Json] = {}) -> dict[str, Json]:
        """The patch of the approving step, with the `values` that it asks for."""
        facts = self._facts
        for check in self.proves:
            if check.operator is Operator.EQUALS:
                facts = with_value(facts, check.path.split("."), check.expected)
            elif not check.expected:
                facts = without(facts, [check.path])
        for path in filter(values.__contains__, self.asks_for):
            facts = with_value(facts, path.split("."), values[path])
        return dict(patch_between(self._facts, facts))


def waiting_gates(program: AgentGraphProgram, run: KeptRun) -> Iterator[WaitingGate]:
    graph = RunGraph.of(program)
    state = run.head.state
    for key, place in places_of(program, OneHead(graph, run.head), run.waits).items():
        if place.kind == Availability.REQUIRES_USER:
            yield _waiting(graph, graph.nodes[key], place, state)


def _waiting(graph: RunGraph, node: RunNode, place: Place, state: State) -> WaitingGate:
    assert node.definition.gate
    paths = (path for above in _upstream(graph, node) for path in above.evidence)
    evidence = {path: value_at(state.facts, path) for path in paths if has_value(state.facts, path)}
    failing = [check.definition for check in node.checks if not check.holds_in(state)]
    comes_from_host = graph.is_observed if node.definition.work.resolution else graph.is_listed
    return WaitingGate(
        node.key,
        node.definition.gate.prompt,
        time_text(place.since or 0),
        time_text(place.deadline) if place.deadline else None,
        evidence,
        proves=tuple(check for check in failing if not comes_from_host(check.path)),
        awaited=tuple(check for check in failing if comes_from_host(check.path)),
        _facts=state.facts,
    )


def _upstream(graph: RunGraph, node: RunNode) -> list[RunNode]:
    """The nodes that it is downstream of, in the order of the work."""
    sources = graph.predecessors
    starts = (source for each in node.with_callers() for source in sources.get(each, ()))
    above = reachable(starts, lambda each: [*sources.get(each, ()), *each.inside])
    return sorted(above, key=graph.work_order.__getitem__)
