"""The one function through which every change of a Run goes."""

from datetime import datetime
from functools import partial
from typing import assert_never

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import require_entry
from agent_graph.evaluator.projection import revision_of
from agent_graph.records.state import State
from agent_graph.runs.commands import (
    Authorize,
    Cancel,
    Checkpoint,
    Claim,
    Command,
    Expire,
    Migrate,
    Observe,
    Record,
    Release,
    Renew,
    Reset,
    Resume,
    Sender,
    Step,
    TimeOut,
)
from agent_graph.runs.deciding import claims, migration, observations, operator, steps, timers
from agent_graph.runs.deciding.draft import Draft, OneHead, Ruling
from agent_graph.runs.deltas import fingerprint
from agent_graph.runs.events import Checkpointed, Claimed, Event, Request, Resumed
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.receipts import Receipts, of_request
from agent_graph_rulesets.checks import ABSENT


def decide(
    head: Head,
    receipts: Receipts,
    program: AgentGraphProgram | None,
    command: Command,
    sender: Sender,
    now: datetime,
    *,
    has_clock: bool = True,
    view: OneHead | None = None,
) -> Ruling:
    """The events that a command comes to, or else its refusal, which is raised.

    `program` is today's Graph. A step, a claim, a reset, a migration and a cancellation need it.
    With none, the other commands go by the Graph that the Run has stored. A keeper that has
    a `view` of the head already may pass it on.
    """
    request = None if sender.request_id is None else request_for(command, sender.request_id)
    if earlier := earlier_event(request, receipts):
        lease = claims.lease_numbered(head, earlier.sequence)
        is_claim = isinstance(earlier.what, Claimed) and lease and not lease.is_expired
        return Ruling([], head, lease=lease if is_claim else None)
    if isinstance(command, Step) and steps.was_taken(command, head, receipts):
        return Ruling([], head)

    graph = _graph_to_go_by(head, program, command)
    draft = Draft(head, receipts, now, sender.by, request, graph, has_clock=has_clock, view=view)
    if graph and (head.leases or head.deadlines_from):
        timers.end_what_is_due(draft, graph, is_own=isinstance(command, Expire))
    return _carried_out(draft, graph, program, command)


def request_for(content: tuple[object, ...], request_id: str) -> Request:
    fields = [[] if field is ABSENT else [field] for field in content]
    if isinstance(content, Checkpoint):  # the Run and its copy have the same event
        fields = [[content.name]]
    if isinstance(content, Claim):  # it is the same request, whichever nodes were free for it
        fields = [[content.node], [content.holder], [content.seconds]]
    return Request(request_id, fingerprint([type(content).__name__, *fields]))


def earlier_event(request: Request | None, receipts: Receipts) -> Event | None:
    """The event of a request that the Run has taken. Its id must not stand for another change."""
    earlier = receipts.get(of_request(request.id)) if request else None
    if request and earlier and earlier.request != request:
        message = (
            f'this Run took the request id "{request.id}" for another change, at event'
            f" {earlier.sequence}; give each change an id of its own"
        )
        raise AgentGraphError("request-conflict", message)
    return earlier


def _graph_to_go_by(
    head: Head, program: AgentGraphProgram | None, command: Command
) -> RunGraph | None:
    """An operator mends a Run whose Graph has changed, so until then the stored Graph counts."""
    if isinstance(command, (Reset, Migrate, Cancel, Checkpoint, Resume)):
        return migration.intact_graph(head)
    if not program:
        return head.stored_graph()
    migration.require_harmless(head, graph := RunGraph.of(program))
    return graph


def _carried_out(
    draft: Draft, graph: RunGraph | None, program: AgentGraphProgram | None, command: Command
) -> Ruling:
    state = draft.head.state
    match command:
        case Step():
            assert graph and program
            revision = "" if command.revision is None else revision_of(program, state)
            return draft.ruling(refusal=steps.take_step(draft, graph, command, revision))
        case Observe():
            observations.observe(draft, graph, command)
        case Authorize():
            observations.authorize(draft, graph if draft.head.is_guarded else None, command)
        case Claim():
            assert graph and program
            lease = claims.take_claim(draft, graph, command, partial(revision_of, program))
            return draft.ruling(lease=lease)
        case Renew():
            return draft.ruling(lease=claims.renew(draft, command))
        case Release():
            claims.release(draft, command)
        case Expire():
            if graph and (lease := claims.lease_numbered(draft.head, command.claim or 0)):
                timers.end_lease(draft, graph, lease, is_own=True)
        case TimeOut():
            assert graph
            timers.time_out(draft, graph, graph.node(command.node))
        case Checkpoint():
            copy = State(state.facts) if command.is_copy else None
            draft.log(Checkpointed(command.name), state=copy)
        case Resume():
            draft.log(Resumed(command.name), state=State(state.facts))
        case Record():
            operator.record(draft, graph if draft.head.is_guarded else None, command)
        case Reset():
            assert program
            operator.reset(draft, RunGraph.of(program), command)
        case Migrate():
            assert program
            require_entry(program)
            migration.migrate(draft, RunGraph.of(program), command)
        case Cancel():
            assert program
            operator.cancel(draft, graph or RunGraph.of(program), command)
        case _:
            assert_never(command)
    return draft.ruling()
