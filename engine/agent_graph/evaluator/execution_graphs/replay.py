"""Replaying a ledger: a walk asks the rules about each node that it meets, and goes where told."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent_graph.core.errors import Diagnostic
from agent_graph.evaluator.execution_graphs.ledger import Ledger
from agent_graph.evaluator.execution_graphs.model import (
    WORK_KINDS,
    ExecutionNode,
    Topology,
    branch_from,
)
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.evaluator.session.decider import Decider
from agent_graph.evaluator.session.trace import Firing, Place, Trace
from agent_graph.formats.files.document import Document
from agent_graph.records.explanation import FactInput, Input
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.execution import Advance, ControlTable, Heading, ReplayTable, WorkTable
from agent_graph_rulesets.language import (
    Availability,
    DecisionTable,
    Outcome,
    Resolution,
    Rule,
    Status,
)
from agent_graph_rulesets.ranking import standing

ONLY_ENTRY = "default"

_ROUTER_LABELS = {Heading.LOOP: "loop", Heading.LEAVE: "resolved"}


def decision_table(node: ExecutionNode) -> DecisionTable[Advance]:
    return WorkTable(node.kind) if node.kind in WORK_KINDS else ControlTable(node.kind)


class CompiledExecution(NamedTuple):
    """What all the replays of one graph share."""

    graph: str
    topology: Topology
    document: Document
    deciders: Mapping[DecisionTable[Any], Decider[Any]]


@dataclass
class _Walk:
    branch: str | None = None  # its label, if it is a branch of a parallel
    resolved: bool = False
    iterations: int = 0
    last: tuple[int, ...] = ()  # the firings that brought it here
    # By node: `Ledger.taken` when it was last met.
    met: dict[str, int] = field(default_factory=dict)


class Replay:
    def __init__(self, compiled: CompiledExecution, ledger: Ledger, trace: Trace | None) -> None:
        self._compiled = compiled
        self._topology = compiled.topology
        self._ledger = ledger
        self._trace = trace
        self._candidates: list[Candidate] = []
        self._diagnostics: list[Diagnostic] = []

    def run(self, entry: str) -> Decision:
        walk, entered = _Walk(), entry == ONLY_ENTRY
        end = self._follow(walk, self._compiled.document.value["entry"]) if entered else None
        immediate = any(each.availability is Availability.IMMEDIATE for each in self._candidates)
        counts = end is Heading.FAIL, end is Heading.FINISH, immediate, bool(self._candidates)
        rule = self._compiled.deciders[ReplayTable()].decide(entered, *counts)
        fields = {"graph": self._compiled.graph, "entry": entry, "entries": ONLY_ENTRY}
        place = Place(self._compiled.document, ("entry",))
        firing = Firing(rule, None, place, walk.last, (), fields)
        if rule.then.diagnostic:
            self._diagnostics.append(Diagnostic(rule.then.diagnostic, "error", firing.because))
        if self._trace:
            self._trace.verdicts[None] = self._trace.record(firing)
        outcome = Outcome.COMPLETED if rule.then.status is Status.COMPLETE else None
        kept = self._candidates if rule.then.keeps_candidates else []
        ranked = sorted(kept, key=lambda each: each.standing)
        return Decision(rule.then.status, outcome, ranked, self._diagnostics)

    def _follow(self, walk: _Walk, name: str) -> Heading:
        """Walk from a node until a rule ends the walk, and return that rule's heading."""
        while True:
            node, label = self._node(name), None
            if node.kind in WORK_KINDS:
                move, label = self._work(walk, node)
            else:
                move = self._control(walk, node, None if walk.branch is None else "walking")
                label = _ROUTER_LABELS.get(move)
            if move is Heading.FORK:
                node, move = self._fork(walk, node)
            if move in (Heading.STOP, Heading.FAIL, Heading.FINISH, Heading.ARRIVE, Heading.WAIT):
                return move
            name = self._take_edge(node, label)

    def _work(self, walk: _Walk, node: ExecutionNode) -> tuple[Heading, str | None]:
        visit, labels = self._ledger.take(node), self._topology.labels(node.id)
        declared = visit.label is not None and visit.label in labels
        rule = self._decide(node, visit.reading, visit.resolves, declared)
        advance = rule.then
        walk.iterations += advance.iterates
        walk.resolved |= advance.resolves
        if advance.availability:
            self._candidates.append(self._candidate(node, advance.availability))
        path = f"visits.{node.id}.{visit.number - 1}"
        inputs = (FactInput(path, visit.result is not ABSENT, visit.result),)
        fields = {"visit": visit.number, "problem": visit.problem, "label": visit.label}
        self._note(walk, node, rule, {**fields, "labels": _label_list(labels)}, inputs)
        return advance.heading, visit.label

    def _control(
        self,
        walk: _Walk,
        node: ExecutionNode,
        branches: str | None,
        stopped: list[str] | None = None,
    ) -> Heading:
        again = walk.met.get(node.id) == self._ledger.taken
        walk.met[node.id] = self._ledger.taken
        most = node.fields.get("maxIterations", 0)
        rule = self._decide(node, again, walk.resolved, walk.iterations >= most, branches)
        labels = stopped or ([walk.branch] if walk.branch else self._topology.labels(node.id))
        fields = {"iterations": walk.iterations, "most": most, "labels": _label_list(list(labels))}
        self._note(walk, node, rule, fields)
        return rule.then.heading

    def _fork(self, walk: _Walk, parallel: ExecutionNode) -> tuple[ExecutionNode, Heading]:
        """Walk every branch, then put their join to the rules."""
        ends: list[tuple[_Walk, Heading]] = []
        edges = self._topology.leaving(parallel.id)
        for position, edge in sorted(edges.items(), key=lambda each: each[1].branch or ""):
            branch = _Walk(edge.branch, walk.resolved, walk.iterations, walk.last)
            self._mark_taken(parallel, position)
            ends.append((branch, self._follow(branch, edge.target)))
            if ends[-1][1] is Heading.FAIL:
                walk.last = branch.last
                return parallel, Heading.FAIL
        join = self._node(branch_from(self._topology, edge.target).joins[0])
        stopped = [str(branch.branch) for branch, end in ends if end is Heading.STOP]
        walk.last = tuple(firing for branch, _ in ends for firing in branch.last)
        walk.met.pop(join.id, None)  # the branches met it; a cycle shows at the parallel
        move = self._control(walk, join, "stopped" if stopped else "arrived", stopped)
        if move is Heading.MERGE:
            walk.resolved = any(branch.resolved for branch, _ in ends)
            walk.iterations = max(branch.iterations for branch, _ in ends)
        return join, move

    def _decide(self, node: ExecutionNode, *reading: Hashable) -> Rule[Advance]:
        return self._compiled.deciders[decision_table(node)].decide(*reading)

    def _take_edge(self, node: ExecutionNode, label: str | None) -> str:
        edges = self._topology.leaving(node.id)
        position = next(at for at, edge in edges.items() if label in (None, edge.branch))
        self._mark_taken(node, position)
        return edges[position].target

    def _candidate(self, node: ExecutionNode, availability: Availability) -> Candidate:
        return Candidate(
            key=self._key(node),
            graph=self._compiled.graph,
            node=node.id,
            call_path=(),
            availability=availability,
            resolution=Resolution.USER if node.kind == "approval" else None,
            # Branches are walked in the order in which they rank.
            standing=standing(availability, priority=-len(self._candidates)),
            reason_code=f"route.{node.kind}",
            label=node.id,
        )

    def _note(
        self,
        walk: _Walk,
        node: ExecutionNode,
        rule: Rule[Advance],
        fields: dict[str, object],
        inputs: tuple[Input, ...] = (),
    ) -> None:
        if rule.then.diagnostic:
            message = f"{node.kind} {node.id}: {rule.because.format_map(fields)}"
            self._diagnostics.append(Diagnostic(rule.then.diagnostic, "error", message))
        if trace := self._trace:
            key = self._key(node)
            place = Place(self._compiled.document, ("nodes", self._topology.positions[node.id]))
            position = trace.record(Firing(rule, key, place, walk.last, inputs, fields))
            walk.last = (position,)
            if rule.then.heading is Heading.WAIT:
                trace.outcomes.pop(key, None)
                trace.waits[key] = position
            elif rule.then.heading is not Heading.ARRIVE:
                trace.outcomes[key] = position
            if rule.then.availability:
                trace.offers[key] = position

    def _mark_taken(self, node: ExecutionNode, position: int) -> None:
        if self._trace:
            self._trace.taken.add((self._key(node), position))

    def _node(self, name: str) -> ExecutionNode:
        return self._topology.nodes[self._topology.positions[name]]

    def _key(self, node: ExecutionNode) -> str:
        return f"{self._compiled.graph}/{node.id}"


def _label_list(labels: list[str | None]) -> str:
    return ", ".join(f'"{label}"' for label in labels if label is not None) or "no labels"
