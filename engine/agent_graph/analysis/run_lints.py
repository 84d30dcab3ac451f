"""What `check` finds of Runs: loops with no limit, and evidence that laps cannot set aside."""

from collections.abc import Iterator
from functools import partial

from agent_graph.analysis.lints import Lint, finding_at
from agent_graph.core.limits import Budget
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, every_if
from agent_graph.providers.definitions.model import Edge
from agent_graph.records.findings import Finding
from agent_graph.records.state import State
from agent_graph.runs.deltas import prefixes
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph.runs.rules import TakenStep, effects_of
from agent_graph.search import goals
from agent_graph.search.guesses import Nudge
from agent_graph.search.starts import Start
from agent_graph.search.survey import Question
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.settling import PROVEN_BY_FACTS
from agent_graph_rulesets.steps import Cause


def unbounded_loops(start: Start) -> Iterator[Lint]:
    """Lints for loops that still go round once the Run has given up on every node that it can."""
    graph = RunGraph.of(start.program)
    for source in graph.nodes.values():
        for edge, target in source.edges:
            limited = [each for each in (source, target) if each.policy.attempts]
            if not edge.repeats or (limited and source is target):
                continue
            asker, name = (each.name for each in (source, target))
            cure = source if limited else target
            message = (
                f"{asker} can ask for {'itself' if source is target else name} again for ever;"
                f" give {cure.key} attempts in provider.policy.yaml"
            )
            place = start.node(source.key)[0].document.source(edge.pointer)
            nudge = Nudge.recording(source.key, source.definition, edge.outcomes[0])
            goes_round = partial(_goes_round, graph, source, edge, target)
            question = Question(goes_round, nudge, source.key)
            yield Lint(Finding("loop-unbounded", "info", target.key, message, place), question)


def _goes_round(
    graph: RunGraph, source: RunNode, edge: Edge, target: RunNode, top: Scope
) -> StateSet:
    """The states in which a repeat edge re-arms its target, though limited nodes have given up."""
    if not (found := top.locate(target.key)):
        return NONE
    states = goals.matches(edge)(found[0]) & goals.offered(target.key)(top)
    if source is target or not graph.limited:
        return states
    stale = (each for each in target.downstream() if not each.policy.keep)
    redone = {target, *source.within(), *stale}
    reader = top.frame.flow.states
    for node in filter(redone.__contains__, graph.limited):
        recorded, is_offered = reader.recorded(node.key), goals.offered(node.key)(top)
        states &= recorded.get(node.policy.then, NONE) | recorded.get(None, NONE) & ~is_offered
        if node.evidence:
            states &= ~goals.settled_by(node.key, PROVEN_BY_FACTS.name)(top)
    return states


def outliving_evidence(start: Start, budget: Budget) -> Iterator[Finding]:
    """Nodes whose evidence survives a lap upstream, so that old evidence passes new work."""
    graph = RunGraph.of(start.program)
    around = {above for path in graph.naming for above in prefixes(path)[1:]}
    # Any lap sets aside a path that only one node checks, so most nodes need no further look.
    suspects = {
        node
        for node in graph.nodes.values()
        if node.checks and not node.policy.keep
        if all(path in around or set(graph.naming[path]) != {node} for path in node.evidence)
    }
    for redone in graph.nodes.values():
        if suspects and budget.is_spent:
            message = f"the search ran out of budget at {redone.key}, so a finding may be missing"
            yield finding_at(start, redone.key, "analysis-incomplete", "info", message)
            return
        if not (suspects and redone.takes_steps):
            continue
        for node in _survivors(graph, redone, suspects):
            suspects.remove(node)
            cause = "it has no evidence to set aside"
            if node.evidence:
                cause = f"work that stays fresh shares {listed(dict.fromkeys(node.evidence))}"
            message = (
                f"when {redone.name} is done again, {node.name} still counts as done,"
                f" since {cause}; give it a fact of its own, or keep it in the policy"
            )
            yield finding_at(start, node.key, "evidence-outlives-rework", "warning", message)


def _survivors(graph: RunGraph, redone: RunNode, suspects: set[RunNode]) -> list[RunNode]:
    """The suspects downstream that keep their evidence in the widest lap that `redone` starts."""
    watched = (path for path in redone.evidence if path in graph.watching)
    changed = {path: EVERY for path in watched if graph.watching[path][0] is redone}
    askers = {source: EVERY for _, source in redone.repeats_in}
    renewed = {above for path in redone.evidence for above in prefixes(path)}
    step = TakenStep(redone, Outcome.COMPLETED, Cause.STEP, askers)
    empty = SingleState(State())
    effects = effects_of(graph, empty, step, changed, lambda path: every_if(path in renewed))
    return [
        node
        for node in (redone.downstream() if effects.stale else ())
        if node in suspects
        if effects.set_aside.keys().isdisjoint(each for p in node.evidence for each in prefixes(p))
    ]
