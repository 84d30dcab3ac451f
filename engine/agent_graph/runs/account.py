"""What a Run's events tell: the answer after each one, and why a node is offered again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.evaluator.projection import revision_of
from agent_graph.records.route import Route
from agent_graph.records.run import Claim, Timeline, TimelineStep
from agent_graph.records.state import State
from agent_graph.runs.codec import timestamp, type_of
from agent_graph.runs.deciding.claims import idempotency_key
from agent_graph.runs.deciding.draft import OneHead
from agent_graph.runs.deciding.timers import deadlines_of
from agent_graph.runs.events import Event, Expired, GaveUp, Retried, SteppedLate
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.history import History
from agent_graph.runs.rules.heads import satisfied
from agent_graph_rulesets.language import STUCK, Outcome
from agent_graph_rulesets.ranking import rank

_AFTER_EXPIRY = {
    None: "",
    Outcome.UNVERIFIED: ", and nobody knows whether it happened: it is unverified",
    Outcome.FAILED: ", and it has no retries left: it is failed",
}


def claim_of(head: Head, lease: Lease, route: Route | None = None) -> Claim:
    node, expires_at, attempt, key, askers = lease.claim
    key = key or idempotency_key(head, node, is_rework=bool(askers))
    return Claim(lease.number, node, attempt, expires_at, route, lease.holder, key)


def consequences_of(events: Iterable[Event], graph: str) -> Iterator[str]:
    """What these events did that their commands did not ask for."""
    for event in events:
        name = short_name(getattr(event.what, "node", None) or "", graph)
        match event.what:
            case GaveUp(_, outcome, timed_out):
                cause = "whose deadline has passed" if timed_out else "which has no attempts left"
                yield f"gave up on {name}, {cause}: it is {outcome}"
            case Expired(_, claim, outcome):
                yield f"the lease of claim {claim} on {name} has ended{_AFTER_EXPIRY[outcome]}"
            case Retried(not_before=time):
                yield f"{name} is to be tried again" + (f", from {time}" if time else "")
            case SteppedLate():
                yield f"the step of {name} came late, so it is logged and changes nothing"
        stale = event.aftermath.stale
        for because in dict.fromkeys(stale.values()):
            names = (short_name(key, graph) for key in stale if stale[key] == because)
            yield f"{because}; now stale: {', '.join(names)}"
        if paths := ", ".join(event.aftermath.set_aside):
            yield f"  set aside, and kept in event {event.sequence}: {paths}"


def past_of(
    key: str | None,
    program: AgentGraphProgram,
    head: Head,
    event_name: Callable[[int], str] = "event {}".format,
) -> Iterator[str]:
    """What only the events tell: what the Run gave up on or doubts, and the past of one node."""
    graph = RunGraph.of(program)
    run = OneHead(graph, head)
    if head.is_cancelled:
        yield "The Run was cancelled, so no work is handed out. Only run reset reopens it."
    for each, standing in head.standing.items():
        name = short_name(each, graph.id)
        when = event_name(standing.sequence)
        if standing.gave_up and each in head.state.outcomes:
            tries = counted(head.attempts.get(each, 0), "attempt")
            cause = "when its deadline passed" if standing.timed_out else f"after {tries}"
            yield f"The Run gave up on {name} at {when}, {cause}."
        elif _is_in_doubt(run, each):
            yield (
                f"The lease of {head.leases[each].holder} on {name} ended at {when}, and nobody"
                " knows whether it happened. Its late step, its evidence or run reset settles that."
            )
    if key is None:
        return
    node = graph.nodes[key]
    if not run.offered(node):
        if key in head.stale and not satisfied(run, node):
            because, number = head.stale[key]
            yield f"{node.name} must be done again: {because} at {event_name(number)}."
        return
    if askers := run.prospects.askers(node):
        numbers = [head.standing[each.key].sequence for each in askers if each.key in head.standing]
        when = f" at {event_name(max(numbers))}" if numbers else ""
        who = listed(each.name for each in askers)
        yield f"{node.name} is offered again: {who} sent the work back{when}."
    elif key in head.stale:
        because, number = head.stale[key]
        yield f"{node.name} is offered again: {because} at {event_name(number)}."
    made = head.attempts.get(key, 0)
    limit = node.policy.attempts
    if run.spent(node):
        yield f"It has no attempts left: only a step as {node.policy.then} is taken."
    elif limit or made:
        yield f"This is attempt {made + 1}{f' of {limit}' if limit else ''}."
    if count := head.retries.get(key):
        wait = f", from {head.not_before[key]}" if key in head.not_before else ""
        yield f"This is retry {count} of {node.policy.retries}{wait}."
    if deadline := deadlines_of(head, graph).get(key):
        yield f"With no step or claim by {timestamp(deadline)}, it is {node.policy.then}."
    if others := [short_name(each, graph.id) for each in node.policy.not_by]:
        yield f"Whoever has stepped {listed(others)} may not complete it."
    if lease := head.open_leases.get(key):
        yield f"{lease.holder} claimed it at {event_name(lease.number)}."


def _is_in_doubt(run: OneHead, key: str) -> bool:
    lease = run.head.leases.get(key)
    node = run.graph.nodes.get(key)
    is_unverified = run.state.outcomes.get(key) is Outcome.UNVERIFIED
    return bool(lease and lease.is_expired and is_unverified and node and not satisfied(run, node))


def timeline_of(run_id: str, history: History, program: Program) -> Timeline:
    steps = [_step(event, state, program) for event, state in history.backwards()]
    stuck = list(takewhile(lambda step: step.status_code in STUCK, steps))
    return Timeline(run_id, tuple(reversed(steps)), stuck[-1].sequence if stuck else None)


def _step(event: Event, state: State | None, program: Program) -> TimelineStep:
    step = TimelineStep(
        event.sequence,
        event.at,
        type_of(event.what),
        getattr(event.what, "node", None) or None,
        (outcome := getattr(event.what, "outcome", None)) and outcome.value,
        known=state is not None,
    )
    if state is None:
        return step
    revision = revision_of(program, state)
    decision = program.decide(state)
    primary = next((each.key for _, each in rank(decision.candidates, revision, 1)), None)
    return replace(step, status_code=decision.status, primary=primary, revision=revision)
