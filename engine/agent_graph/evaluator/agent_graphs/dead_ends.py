"""Where the work stops. Explanations, summaries, tables and pictures all use this definition."""

from collections.abc import Iterator

from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.flow import Frame
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import NONE, StateSet, grouped, union, where
from agent_graph.records.definitions import FactCheck
from agent_graph.records.explanation import DeadEnd
from agent_graph_rulesets.language import Outcome, Status


def dead_ends(top: Scope) -> dict[DeadEnd, StateSet]:
    """In the order written, each with the states that have it. A state that has ended has none.

    A dead end is a reached node that is not pending or waiting for a user's decision, and none of
    whose edges matches. A blocked state with none is stuck at the joins that only some of their
    edges reach. With no such join either, it is stuck where a repeat edge leads to a node that it
    cannot re-arm, or where a Subgraph has ended as `pending`.
    """
    status = top.frame.result.status
    unfinished = where(status, lambda each: each not in (Status.COMPLETE, Status.ERROR))
    found = [each for each in _possible_dead_ends(top, unfinished) if each[2]]

    def having(wanted: str) -> StateSet:
        return union(states for kind, _, states in found if kind == wanted)

    unexplained = status.get(Status.BLOCKED, NONE) & ~having("node")
    counts_in = {"node": unfinished, "join": unexplained, "other": unexplained & ~having("join")}
    return grouped((end, states & counts_in[kind]) for kind, end, states in found)


def _possible_dead_ends(scope: Scope, states: StateSet) -> Iterator[tuple[str, DeadEnd, StateSet]]:
    """Possible dead ends in this frame and the unfinished frames below: kind, place and states."""
    if not states:
        return
    frame = scope.frame
    leaving: dict[CompiledNode, StateSet] = {}
    arriving: dict[CompiledNode, StateSet] = {}
    returning: dict[CompiledNode, StateSet] = {}
    for source in frame.outcomes:
        for edge in source.leaving:
            if matched := frame.taking(edge):
                leaving[source] = leaving.get(source, NONE) | matched
                into = returning if edge.definition.repeats else arriving
                into[edge.target] = into.get(edge.target, NONE) | matched
    for node in frame.graph.nodes.values():
        key, child = frame.key(node), frame.children.get(node)
        reached, by_outcome = frame.outcomes.get(node, (NONE, {}))
        if half_open := states & arriving.get(node, NONE) & ~reached:
            yield "join", DeadEnd(key, None), half_open
        for outcome, part in by_outcome.items():
            here = states & reached & part
            stopped = here & ~leaving.get(node, NONE)
            if outcome is Outcome.PENDING:
                ended = ~child.result.unfinished if child else NONE
                yield "other", DeadEnd(key, outcome), stopped & ended
                continue
            if outcome is Outcome.WAITING_USER:
                stopped &= ~_user_can_decide(scope, node)
            for kind, kept in (("node", stopped), ("other", here & returning.get(node, NONE))):
                for check, failing in _by_failing_check(frame, node, outcome, kept) if kept else ():
                    yield kind, DeadEnd(key, outcome, check), failing
        if child:
            inside = states & frame.calling(node) & child.result.unfinished
            yield from _possible_dead_ends(scope.child(node), inside)


def _user_can_decide(scope: Scope, node: CompiledNode) -> StateSet:
    """The states in which a Gate is offered at this `waiting-user` node, or inside it."""
    if node in scope.frame.children:
        return scope.child(node).running
    return scope.running if node.definition.gate else NONE


def _by_failing_check(
    frame: Frame, node: CompiledNode, outcome: Outcome, states: StateSet
) -> Iterator[tuple[FactCheck | None, StateSet]]:
    """Splits the states by the first check that fails, if a check gave the node this outcome."""
    checks = {Outcome.BLOCKED: node.requires, Outcome.UNVERIFIED: node.satisfied_by}
    for check in checks.get(outcome, ()):
        yield check.definition, states & ~frame.passing([check])
        states &= frame.passing([check])
    yield None, states
