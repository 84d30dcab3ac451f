"""The firings of a single state as a trace, each with its inputs and its causes."""

from typing import Any

from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck, CompiledEdge, CompiledNode
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.decisions import verdict_fields
from agent_graph.evaluator.agent_graphs.flow import Frame
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.trace import EdgeKey, Firing, Place, Trace
from agent_graph.records.explanation import AuthorityInput, FactInput, Input, OutcomeInput
from agent_graph.records.state import State
from agent_graph_rulesets.checks import find
from agent_graph_rulesets.edges import Passage, Repeated
from agent_graph_rulesets.joins import Arrival
from agent_graph_rulesets.language import Rule, Status
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.settling import PROVEN_BY_FACTS, REQUIRED_FACTS_MISSING, Settled
from agent_graph_rulesets.verdicts import Verdict


def trace_of(top: Scope, state: State) -> Trace:
    """The trace of one state, from the flow of that state alone."""
    trace = Trace(dead_ends=list(dead_ends(top)))
    Tracer(trace, state, top.frame).write()
    return trace


class Tracer:
    """Adds one frame to a trace. `entered_by` are the firings that reached its calling node."""

    def __init__(
        self,
        trace: Trace,
        state: State,
        frame: Frame,
        caller: str | None = None,
        entered_by: tuple[int, ...] = (),
    ) -> None:
        self._trace = trace
        self._state = state
        self._frame = frame
        self._key = frame.key
        self._caller = caller
        self._entered_by = entered_by
        self._reached_by: dict[CompiledNode, tuple[int, ...]] = {}

    def write(self) -> list[str]:
        """Add the frame's firings, and return the state keys of its candidates."""
        result, passed_up = self._frame.result, []
        for subject, _, (rule,) in self._frame.firings:
            if isinstance(subject, CompiledEdge):
                write_edge = self._matched if isinstance(rule.then, Passage) else self._repeated
                write_edge(subject, rule)
            elif isinstance(rule.then, Arrival):
                self._joined(subject, rule)
            else:
                if child := self._frame.children.get(subject):
                    way = self._key(subject), self._way_to(subject)
                    passed_up += Tracer(self._trace, self._state, child, *way).write()
                self._settled(subject, rule)
        offers = [(n, rule) for n in self._frame.reached for rule in result.offers.get(n, ())]
        for node, rule in offers:
            self._offered(node, rule)
        candidates = [self._key(node) for node, rule in offers if rule.then.availability]
        (rule,) = result.verdicts
        self._concluded(rule, candidates + passed_up)
        return candidates + passed_up if rule.then.keeps_candidates else []

    def _settled(self, node: CompiledNode, rule: Rule[Settled]) -> None:
        key, causes, inputs = self._key(node), self._way_to(node), self._facts(node.requires)
        if key in self._trace.verdicts:
            causes += (self._trace.verdicts[key],)
        elif rule is not REQUIRED_FACTS_MISSING:
            inputs += self._facts(node.satisfied_by)
            if rule is not PROVEN_BY_FACTS:
                inputs += (OutcomeInput(key, self._state.outcomes.get(key)),)
        self._trace.outcomes[key] = self._record(rule, node, node, causes, inputs)

    def _matched(self, edge: CompiledEdge, rule: Rule[Passage]) -> None:
        key = self._edge_key(edge)
        causes = (self._trace.outcomes[key[0]],)
        fields = {"source": edge.definition.source, "target": edge.definition.target}
        self._trace.edges[key] = self._record(rule, edge.source, edge, causes, (), fields)
        if rule.then.outcome:
            self._trace.taken.add(key)

    def _repeated(self, edge: CompiledEdge, rule: Rule[Repeated]) -> None:
        key, causes = self._key(edge.target), (self._trace.edges[self._edge_key(edge)],)
        inputs, fields = self._facts(edge.target.requires), {"source": edge.definition.source}
        position = self._record(rule, edge.target, edge, causes, inputs, fields)
        self._trace.waits.pop(key, None)
        self._reached_by.setdefault(edge.target, (position,))
        if rule.then.outcome not in (None, self._trace.outcome(key)):
            self._trace.outcomes[key] = position

    def _joined(self, node: CompiledNode, rule: Rule[Arrival]) -> None:
        trace = self._trace
        if rule.then is Arrival.WAITING:
            trace.waits[self._key(node)] = self._record(rule, node, node)
            return
        edges = filter(trace.is_open, map(self._edge_key, node.incoming))
        needed = sorted(map(trace.edges.__getitem__, edges))[: node.quorum]
        self._reached_by[node] = (self._record(rule, node, node, tuple(needed)),)
        trace.waits.pop(self._key(node), None)

    def _offered(self, node: CompiledNode, rule: Rule[Offer]) -> None:
        key, gate = self._key(node), node.definition.gate
        authority = gate.delegated_by if gate and rule.then.availability else None
        held = authority in self._state.authorities
        inputs = (AuthorityInput(authority, held),) if authority else ()
        causes, fields = (self._trace.outcomes[key],), {"authority": authority}
        self._trace.offers[key] = self._record(rule, node, node, causes, inputs, fields)

    def _concluded(self, rule: Rule[Verdict], candidates: list[str]) -> None:
        if rule.then.keeps_candidates:
            causes = [self._trace.offers[key] for key in candidates]
        else:
            # A blocked frame rests on every reached node, and an ended one on its terminals.
            is_blocked = rule.then.status is Status.BLOCKED
            nodes = (n for n in self._reached_by if is_blocked or n.definition.terminal_outcome)
            causes = [self._trace.outcomes[self._key(node)] for node in nodes]
        place = Place(self._frame.graph.definition.document, ("entrypoints",))
        fields = verdict_fields(self._frame, self._frame.result.endings)
        firing = Firing(rule, self._caller, place, tuple(causes), (), fields)
        self._trace.verdicts[self._caller] = self._trace.record(firing)

    def _record(
        self, rule: Rule[Any], about: CompiledNode, at: CompiledNode | CompiledEdge, *grounds: Any
    ) -> int:
        place = Place(self._frame.graph.definition.document, at.definition.pointer)
        return self._trace.record(Firing(rule, self._key(about), place, *grounds))

    def _way_to(self, node: CompiledNode) -> tuple[int, ...]:
        return self._reached_by.setdefault(node, self._entered_by)

    def _facts(self, checks: list[CompiledCheck]) -> tuple[Input, ...]:
        facts = ((c.definition, c.holds, find(self._state.facts, c.segments)) for c in checks)
        return tuple(
            FactInput(check.path, holds(found), found, check.operator, check.expected)
            for check, holds, found in facts
        )

    def _edge_key(self, edge: CompiledEdge) -> EdgeKey:
        return self._key(edge.source), edge.definition.index
