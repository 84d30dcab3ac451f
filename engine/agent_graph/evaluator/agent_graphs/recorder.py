"""Writing one frame's firings into a trace, each with its inputs and its causes."""

from collections.abc import Iterable, Mapping

from agent_graph.evaluator.agent_graphs.compiler import WiredEdge, WiredGraph, WiredNode
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.questions import find, holds
from agent_graph.evaluator.program.decision import Candidate
from agent_graph.evaluator.session.trace import (
    AuthorityInput,
    EdgeKey,
    FactInput,
    Firing,
    Input,
    OutcomeInput,
    Place,
    Trace,
)
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.definitions.model import FactCheck
from agent_graph.records.state import State
from agent_graph_rulesets.edges import Passage
from agent_graph_rulesets.joins import Arrival
from agent_graph_rulesets.language import Rule
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.repeats import Repeated
from agent_graph_rulesets.settling import PROVEN_BY_FACTS, REQUIRED_FACTS_MISSING, Settled
from agent_graph_rulesets.verdicts import Verdict
from agent_graph_rulesets.words import Status


class Recorder:
    def __init__(
        self,
        trace: Trace,
        state: State,
        graph: WiredGraph,
        caller: str | None = None,
        entered_by: tuple[int, ...] = (),
    ) -> None:
        self._trace = trace
        self._state = state
        self._graph = graph
        self._caller = caller
        self._prefix = frame_prefix(caller, graph.definition.id)
        self._entered_by = entered_by
        self._reached_by: dict[WiredNode, tuple[int, ...]] = {}

    def child(self, caller: WiredNode, callee: WiredGraph) -> "Recorder":
        return Recorder(self._trace, self._state, callee, self._key(caller), self._way_to(caller))

    def settled(self, wired: WiredNode, rule: Rule[Settled]) -> None:
        node, key, causes = wired.node, self._key(wired), self._way_to(wired)
        inputs = self._facts(node.requires)
        if key in self._trace.verdicts:
            causes += (self._trace.verdicts[key],)
        elif rule is not REQUIRED_FACTS_MISSING:
            inputs += self._facts(node.satisfied_by)
            if rule is not PROVEN_BY_FACTS:
                inputs += (OutcomeInput(key, self._state.outcomes.get(key)),)
        firing = Firing(rule, key, self._place(node.pointer), causes, inputs)
        self._trace.outcomes[key] = self._trace.record(firing)

    def matched(self, wired: WiredEdge, rule: Rule[Passage]) -> None:
        edge, key = wired.edge, self._edge_key(wired)
        causes = (self._trace.outcomes[key[0]],)
        fields = {"source": edge.source, "target": edge.target}
        firing = Firing(rule, key[0], self._place(edge.pointer), causes, (), fields)
        self._trace.edges[key] = self._trace.record(firing)
        if rule.then.outcome:
            self._trace.taken.add(key)

    def repeated(self, repeat: WiredEdge, rule: Rule[Repeated], *, changed: bool) -> None:
        target, edge = repeat.target, repeat.edge
        causes = (self._trace.edges[self._edge_key(repeat)],)
        inputs, fields = self._facts(target.node.requires), {"source": edge.source}
        firing = Firing(rule, self._key(target), self._place(edge.pointer), causes, inputs, fields)
        position = self._trace.record(firing)
        self._trace.waits.pop(self._key(target), None)
        self._reached_by.setdefault(target, (position,))
        if changed:
            self._trace.outcomes[self._key(target)] = position

    def joined(self, wired: WiredNode, rule: Rule[Arrival], open_edges: set[WiredEdge]) -> None:
        key, place = self._key(wired), self._place(wired.node.pointer)
        if rule.then is Arrival.WAITING:
            self._trace.waits[key] = self._trace.record(Firing(rule, key, place))
            return
        causes = sorted(self._trace.edges[self._edge_key(edge)] for edge in open_edges)
        needed = causes if wired.node.join == "all" else causes[:1]
        self._reached_by[wired] = (self._trace.record(Firing(rule, key, place, tuple(needed))),)
        self._trace.waits.pop(key, None)

    def offered(self, wired: WiredNode, rule: Rule[Offer]) -> None:
        node, key = wired.node, self._key(wired)
        authority = node.gate.delegated_by if node.gate and rule.then.availability else None
        held = authority in self._state.authorities
        inputs = (AuthorityInput(authority, held),) if authority else ()
        causes, fields = (self._trace.outcomes[key],), {"authority": authority}
        firing = Firing(rule, key, self._place(node.pointer), causes, inputs, fields)
        self._trace.offers[key] = self._trace.record(firing)

    def concluded(
        self, rule: Rule[Verdict], fields: Mapping[str, object], candidates: list[Candidate]
    ) -> None:
        if rule.then.keeps_candidates:
            causes = [self._trace.offers[candidate.key] for candidate in candidates]
        elif rule.then.status is Status.BLOCKED:
            causes = [self._trace.outcomes[self._key(wired)] for wired in self._dead_ends()]
        else:
            terminals = (wired for wired in self._reached_by if wired.node.terminal_outcome)
            causes = [self._trace.outcomes[self._key(wired)] for wired in terminals]
        place = self._place(("entrypoints",))
        firing = Firing(rule, self._caller, place, tuple(causes), (), fields)
        self._trace.verdicts[self._caller] = self._trace.record(firing)

    def _dead_ends(self) -> list[WiredNode]:
        """The reached nodes from which the work got no further."""
        reached = self._reached_by
        return [
            wired
            for wired in reached
            if not any(
                edge.target in reached and self._edge_key(edge) in self._trace.taken
                for edge in wired.outgoing
            )
        ]

    def _way_to(self, wired: WiredNode) -> tuple[int, ...]:
        return self._reached_by.setdefault(wired, self._entered_by)

    def _facts(self, checks: Iterable[FactCheck]) -> tuple[Input, ...]:
        findings = ((check, find(self._state.facts, check.path)) for check in checks)
        return tuple(
            FactInput(check.path, holds(check, found), found, check.operator, check.expected)
            for check, found in findings
        )

    def _key(self, wired: WiredNode) -> str:
        return self._prefix + wired.node.id

    def _edge_key(self, wired: WiredEdge) -> EdgeKey:
        return self._prefix + wired.edge.source, wired.edge.index

    def _place(self, pointer: Pointer) -> Place:
        return Place(self._graph.definition.document, pointer)
