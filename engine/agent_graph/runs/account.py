"""What a Run's events tell: the answer after each one, and why a node is offered again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile

from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import Program
from agent_graph.evaluator.projection import revision_of
from agent_graph.records.run import Timeline, TimelineStep
from agent_graph.records.state import State
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.history import History
from agent_graph.runs.memory import Event, Memory
from agent_graph.runs.rules import Prospects
from agent_graph_rulesets.language import STUCK
from agent_graph_rulesets.ranking import rank


def past_of(
    key: str | None,
    program: AgentGraphProgram,
    memory: Memory,
    state: State,
    event_name: Callable[[int], str] = "event {}".format,
) -> Iterator[str]:
    """What only a Run's events tell: which nodes it gave up on, and the past of the node `key`."""
    graph = RunGraph.of(program)
    for each, number in memory.stepped.items():
        if number in memory.givings_up and each in state.outcomes:
            name, tries = short_name(each, graph.id), memory.attempts.get(each, 0)
            when = event_name(number)
            yield f"The Run gave up on {name} at {when}, after {counted(tries, 'attempt')}."
    if key is None:
        return
    node, name = graph.nodes[key], short_name(key, graph.id)
    prospects = Prospects(program, program.run(SingleState(state)))
    if key not in prospects.offered:
        is_proven = node.checks and all(check.holds_in(state) for check in node.checks)
        if key in memory.stale and not is_proven:
            because, number = memory.stale[key]
            yield f"{name} must be done again: {because} at {event_name(number)}."
        return
    if askers := [each.key for each in prospects.askers(node)]:
        numbers = [memory.stepped[each] for each in askers if each in memory.stepped]
        when = f" at {event_name(max(numbers))}" if numbers else ""
        who = listed(short_name(each, graph.id) for each in askers)
        yield f"{name} is offered again: {who} sent the work back{when}."
    elif key in memory.stale:
        because, number = memory.stale[key]
        yield f"{name} is offered again: {because} at {event_name(number)}."
    made, limit = memory.attempts.get(key, 0), node.policy.attempts
    if limit and made >= limit:
        yield f"It has no attempts left: only a step as {node.policy.then} is taken."
    elif limit or made:
        yield f"This is attempt {made + 1}{f' of {limit}' if limit else ''}."
    if lease := memory.leases.get(key):
        yield f"{lease.holder} claimed it at {event_name(lease.numbers[-1])}."


def timeline_of(run_id: str, history: History, program: Program) -> Timeline:
    steps = [_step(event, state, program) for event, state in history.backwards()]
    stuck = list(takewhile(lambda step: step.status_code in STUCK, steps))
    return Timeline(run_id, tuple(reversed(steps)), stuck[-1].sequence if stuck else None)


def _step(event: Event, state: State | None, program: Program) -> TimelineStep:
    step = TimelineStep(
        event["sequence"],
        event["at"],
        event["type"],
        event.get("node"),
        event.get("outcome"),
        known=state is not None,
    )
    if state is None:
        return step
    revision, decision = revision_of(program, state), program.decide(state)
    primary = next((each.key for _, each in rank(decision.candidates, revision, 1)), None)
    return replace(step, status_code=decision.status, primary=primary, revision=revision)
