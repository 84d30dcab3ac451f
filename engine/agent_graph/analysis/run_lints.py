"""What `check` finds of Runs: endless loops, repeated effects, and evidence that outlives laps."""

from collections.abc import Collection, Iterator
from functools import partial

from agent_graph.analysis.lints import Lint, finding_at
from agent_graph.core.limits import Budget
from agent_graph.core.text import listed
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet
from agent_graph.providers.definitions.model import Edge
from agent_graph.records.findings import Finding
from agent_graph.records.state import State
from agent_graph.runs.deciding.draft import OneHead
from agent_graph.runs.deltas import prefixes
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Act, Edit, Effects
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
        recorded = reader.recorded(node.key)
        is_offered = goals.offered(node.key)(top)
        states &= recorded.get(node.policy.then, NONE) | recorded.get(None, NONE) & ~is_offered
        if node.evidence:
            states &= ~goals.settled_by(node.key, PROVEN_BY_FACTS.name)(top)
    return states


def attempts_in_queues(start: Start) -> Iterator[Finding]:
    """Limited nodes in a loop that goes round on success, so that good items use up attempts."""
    graph = RunGraph.of(start.program)
    found: dict[RunNode, RunNode] = {}
    for source in graph.nodes.values() if graph.limited else ():
        for edge, target in source.edges:
            if edge.repeats and Outcome.COMPLETED in edge.outcomes:
                found |= dict.fromkeys(_on_the_way(target, source), source)
    for node in filter(found.__contains__, graph.limited):
        message = (
            f"{found[node].name} goes round again when it is completed, and every step of"
            f" {node.name} is an attempt, so the Run gives up after {node.policy.attempts} even if"
            " none failed; to limit the failures of each item, give it retries in place of attempts"
        )
        yield finding_at(start, node.key, "attempts-count-successes", "info", message)


def _after_success(first: RunNode) -> Collection[RunNode]:
    def onward(node: RunNode) -> Iterator[RunNode]:
        for edge, target in node.edges:
            if not edge.repeats and {Outcome.COMPLETED, Outcome.PARTIAL} & {*edge.outcomes}:
                yield target

    return reachable([first], onward)


def _on_the_way(first: RunNode, last: RunNode) -> Iterator[RunNode]:
    """The limited nodes from the first to the last, on a way with no setback."""
    for node in _after_success(first):
        limited = [each for each in node.within() if each.policy.attempts]
        if limited and last in _after_success(node):
            yield from limited


def repeated_effects(start: Start) -> Iterator[Lint]:
    """Lints for one-off Actions that a lap, which a repeat edge asks for, can have done twice."""
    graph = RunGraph.of(start.program)
    for source in graph.nodes.values():
        for edge, target in source.edges:
            if not edge.repeats or source is target:
                continue
            stale = _widest_lap(graph, target, [source]).stale
            for node in dict.fromkeys([*target.within(), *stale]):
                if not node.is_one_off or (
                    node is source and Outcome.COMPLETED not in edge.outcomes
                ):
                    continue
                message = (
                    f"{source.name} can ask for {target.name} again after {node.name} is done, and"
                    f" {node.name}, which is external, is then done twice; move it after"
                    f" {source.name}, or give it keep or repeatable in provider.policy.yaml"
                )
                finding = finding_at(start, node.key, "external-repeated", "warning", message)
                nudge = Nudge.recording(source.key, source.definition, edge.outcomes[0])
                yield Lint(
                    finding, Question(partial(_is_redone, edge, target, node), nudge, source.key)
                )


def _is_redone(edge: Edge, target: RunNode, effect: RunNode, top: Scope) -> StateSet:
    """The states in which the effect is done, and a repeat edge has re-armed its target."""
    if not (found := top.locate(target.key)):
        return NONE
    recorded = top.frame.flow.states.recorded(effect.key).get(Outcome.COMPLETED, NONE)
    is_done = recorded if effect is target else goals.ends_as(effect.key, Outcome.COMPLETED)(top)
    return goals.matches(edge)(found[0]) & goals.offered(target.key)(top) & is_done


def outliving_evidence(start: Start, budget: Budget) -> Iterator[Finding]:
    """Nodes whose evidence survives a lap upstream, so that old evidence passes new work."""
    graph = RunGraph.of(start.program)
    naming = graph.nodes_by_named_path
    around = {above for path in naming for above in prefixes(path)[1:]}
    # Any lap sets aside a path that only one node checks, so most nodes need no further look.
    suspects = {
        node
        for node in graph.nodes.values()
        if node.checks and not node.policy.keep
        if all(path in around or set(naming[path]) != {node} for path in node.evidence)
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


def _widest_lap(graph: RunGraph, redone: RunNode, askers: list[RunNode]) -> Effects:
    """What follows if the node is completed for these askers, with all its evidence new."""
    given = {above: EVERY for path in redone.evidence for above in prefixes(path)}
    changed = dict.fromkeys(redone.watched_paths, EVERY)
    before = OneHead(
        graph, Head("", "", State(), watched=dict.fromkeys(graph.nodes_by_watched_path, ""))
    )
    act = Act(redone, Outcome.COMPLETED, Cause.STEP, dict.fromkeys(askers, EVERY))
    return Effects(before, Edit(before, given, unlike_last=changed), act)


def _survivors(graph: RunGraph, redone: RunNode, suspects: set[RunNode]) -> list[RunNode]:
    """The suspects downstream that keep their evidence in the widest lap that `redone` starts."""
    effects = _widest_lap(graph, redone, [source for _, source in redone.repeats_in])
    return [
        node
        for node in (redone.downstream() if effects.stale else ())
        if node in suspects
        if effects.set_aside.keys().isdisjoint(each for p in node.evidence for each in prefixes(p))
    ]
