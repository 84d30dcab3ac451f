"""What a state must be like for each thing to happen in a frame, or in the frames that it calls."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache, cached_property

from agent_graph.evaluator.agent_graphs.compiler import (
    Compiled,
    WiredGraph,
    WiredNode,
    offer_table,
    settling_table,
)
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.search.circuit import FALSE, TRUE, Circuit, Literal
from agent_graph.search.flow import Flow
from agent_graph.search.tables import Reading, Tables, flag
from agent_graph.search.unknowns import Unknowns
from agent_graph_rulesets.language import Rule
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.settling import Settled
from agent_graph_rulesets.verdicts import VerdictTable
from agent_graph_rulesets.words import Availability, Outcome, Status

OfferTest = Callable[[Offer], bool]


def any_offer(offer: Offer) -> bool:
    return offer.availability is not None


def immediate_offer(offer: Offer) -> bool:
    return offer.availability is Availability.IMMEDIATE


class Conditions:
    """Of a Graph at one entry. Its methods take state keys."""

    def __init__(self, compiled: Compiled, entry: str) -> None:
        self.compiled = compiled
        self.circuit = Circuit()
        self.unknowns = Unknowns(self.circuit)
        self.tables = Tables(compiled.session, self.circuit)
        self.nodes: dict[str, tuple[FrameConditions, WiredNode]] = {}
        self.top = FrameConditions(self, compiled.top, entry, None)

    def reached(self, key: str) -> Literal:
        frame, node = self.nodes[key]
        return self.circuit.all_of([frame.entered, frame.flow.reached[node]])

    def has(self, key: str, *outcomes: Outcome) -> Literal:
        frame, node = self.nodes[key]
        return self.circuit.all_of([frame.entered, frame.flow.has(node, outcomes)])

    def settled_by(self, key: str, rule_name: str) -> Literal:
        frame, node = self.nodes[key]
        fires = frame.settles(node, lambda rule: rule.name == rule_name)
        return self.circuit.all_of([frame.entered, frame.flow.settled[node], fires])

    def offered(self, key: str, wanted: OfferTest = any_offer) -> Literal:
        """The node is a candidate of the whole Evaluation."""
        frame, node = self.nodes[key]
        return self.circuit.all_of([frame.running, frame.offers(node, wanted)])


class FrameConditions:
    """Apart from `entered` and `running`, each condition supposes that the frame is entered."""

    def __init__(
        self, whole: Conditions, graph: WiredGraph, entry: str, caller: str | None
    ) -> None:
        self.graph = graph
        self._whole = whole
        self._circuit = whole.circuit
        self._caller = caller
        self._prefix = frame_prefix(caller, graph.definition.id)
        self._children: dict[WiredNode, FrameConditions] = {}
        for node in graph.nodes.values():
            whole.nodes[self.key(node)] = self, node
            if calls := node.node.calls:
                callee = whole.compiled.graphs[calls[0]]
                child = FrameConditions(whole, callee, calls[1], self.key(node))
                self._children[node] = child
                _ = child.statuses  # from the bottom up, or deep calls would exhaust the stack
        self._start = graph.nodes.get(graph.definition.entrypoints.get(entry, ""))
        self.flow = Flow(self._circuit, graph, self._start, cache(self._settles_as), self.ready)

    def key(self, node: WiredNode) -> str:
        return self._prefix + node.node.id

    @cached_property
    def entered(self) -> Literal:
        if self._caller is None:
            return TRUE
        parent, node = self._whole.nodes[self._caller]
        return self._circuit.all_of([parent.entered, parent.calls(node)])

    @cached_property
    def running(self) -> Literal:
        """It is entered, and neither it nor a frame above it has reached a terminal."""
        above = self._whole.nodes[self._caller][0].running if self._caller else TRUE
        return self._circuit.all_of([above, self.entered, -self._ended])

    @cached_property
    def terminals(self) -> list[WiredNode]:
        return [node for node in self.graph.nodes.values() if node.node.terminal_outcome]

    @cached_property
    def statuses(self) -> dict[Status, Literal]:
        immediate, offered = self._some_offer
        ambiguous = self._circuit.several_of(self._endings.values())
        terms = TRUE if self._start else FALSE, self._ended, ambiguous, immediate, offered, FALSE
        readings = [flag(lambda term=term: term) for term in terms]  # type: ignore[misc]

        def concludes(status: Status) -> Literal:
            return self._whole.tables.when(
                VerdictTable(), lambda r: r.then.status is status, readings
            )

        return {status: concludes(status) for status in Status}

    def ready(self, node: WiredNode) -> Literal:
        return self._whole.unknowns.checks_hold(node.node.requires)

    def calls(self, node: WiredNode) -> Literal:
        return self._circuit.all_of([self.flow.reached[node], self.ready(node)])

    def settles(self, node: WiredNode, wanted: Callable[[Rule[Settled]], bool]) -> Literal:
        """A wanted rule would fire if the node settled."""
        unknowns, readings = self._whole.unknowns, [flag(lambda: self.ready(node))]
        if child := self._children.get(node):
            readings += [self._among(child.statuses), self._among(child._endings)]
        else:
            readings.append(flag(lambda: unknowns.checks_hold(node.node.satisfied_by)))
            readings.append(lambda outcomes: unknowns.recorded(self.key(node), outcomes))
        return self._whole.tables.when(settling_table(node.node), wanted, readings)

    def offers(self, node: WiredNode, wanted: OfferTest) -> Literal:
        if not (table := offer_table(node.node)):
            return FALSE
        authority = node.node.gate.delegated_by if node.node.gate else None
        readings: list[Reading] = [
            lambda values: self.flow.has(node, [each for each in Outcome if each in values]),
            flag(lambda: self._whole.unknowns.held(authority)),
        ]
        return self._whole.tables.when(table, lambda rule: wanted(rule.then), readings)

    def _settles_as(self, node: WiredNode, outcomes: frozenset[Outcome]) -> Literal:
        return self.settles(node, lambda rule: rule.then.outcome in outcomes)

    @cached_property
    def _ended(self) -> Literal:
        return self._circuit.any_of([self.flow.reached[node] for node in self.terminals])

    @cached_property
    def _endings(self) -> dict[Outcome, Literal]:
        return {
            outcome: self._circuit.any_of([self.flow.has(t, [outcome]) for t in self.terminals])
            for outcome in Outcome
        }

    @cached_property
    def _some_offer(self) -> tuple[Literal, Literal]:
        """The frame has an immediate candidate; it has any candidate."""

        def ways(position: int, wanted: OfferTest) -> Iterator[Literal]:
            yield from (self.offers(node, wanted) for node in self.graph.nodes.values())
            for node, child in self._children.items():
                passed_up = [self.calls(node), -child._ended, child._some_offer[position]]
                yield self._circuit.all_of(passed_up)

        any_of = self._circuit.any_of
        return any_of(ways(0, immediate_offer)), any_of(ways(1, any_offer))

    def _among(self, cases: dict[Status, Literal] | dict[Outcome, Literal]) -> Reading:
        def reading(values: frozenset[Hashable]) -> Literal:
            return self._circuit.any_of([case for each, case in cases.items() if each in values])

        return reading
