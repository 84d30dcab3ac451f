"""Claims, and their leases: taking, renewing and releasing them."""

from collections.abc import Callable

from agent_graph.evaluator.session.sets import every_if
from agent_graph.formats.identity.canonical import digest
from agent_graph.records.state import State
from agent_graph.runs.codec import time_of
from agent_graph.runs.commands import Claim, Release, Renew
from agent_graph.runs.deciding.draft import Draft
from agent_graph.runs.deciding.proposal import Proposal
from agent_graph.runs.deciding.refusals import admission_refusal, only_rule, person_refusal
from agent_graph.runs.deciding.steps import claim_state, give_up
from agent_graph.runs.events import Claimed, Released, Renewed
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules import admission
from agent_graph.runs.rules.tables import fired, refusal_of
from agent_graph_rulesets.claims import LeaseTable
from agent_graph_rulesets.language import Availability
from agent_graph_rulesets.ranking import rank


def take_claim(
    draft: Draft, graph: RunGraph, command: Claim, revision_of: Callable[[State], str]
) -> Lease | None:
    """The lease that is taken or renewed. None if there is nothing to take."""
    node = None if command.node is None else graph.node(command.node)
    run = draft.under(graph)
    if node is None or admission.gives_up(run, node, every_if(False)):
        give_up(draft, graph)
        if node or not (node := _best_free(draft, graph, command, revision_of)):
            return None
        run = draft.under(graph)
    lease = draft.head.open_leases.get(node.key)
    is_renewal = lease and lease.holder == command.holder
    backing_off = every_if(_is_backing_off(draft, node))
    rule = only_rule(admission.of_claim(run, node, every_if(is_renewal), backing_off))
    if rule.then.refusal:
        raise admission_refusal(rule, run, node)
    if lease:
        return renew(draft, Renew(lease.number, command.seconds))
    if refusal := person_refusal(draft, node, command.holder):
        raise refusal
    askers = [asker.key for asker in run.prospects.askers(node)]
    claimed = Claimed(
        node.key,
        draft.after(command.seconds),
        attempt=run.head.attempts.get(node.key, 0) + 1,
        idempotency_key=idempotency_key(run.head, node.key, is_rework=bool(askers)),
        askers=askers,
    )
    Proposal(draft, graph).log(claimed)
    return draft.head.leases[node.key]


def renew(draft: Draft, command: Renew) -> Lease:
    lease = _open_lease(draft.head, command.claim)
    draft.log(Renewed(lease.claim.node, lease.number, draft.after(command.seconds)))
    return draft.head.leases[lease.claim.node]


def release(draft: Draft, command: Release) -> None:
    draft.log(Released(_open_lease(draft.head, command.claim).claim.node, command.claim))


def idempotency_key(head: Head, key: str, *, is_rework: bool) -> str:
    """Rework is a new piece of work from its claim on, though its lap starts only at its step."""
    piece = head.pieces.get(key, 0) + is_rework
    return digest([head.run, key, piece]).removeprefix("sha256:")[:32]


def lease_numbered(head: Head, number: int) -> Lease | None:
    return next((lease for lease in head.leases.values() if lease.has_number(number)), None)


def _open_lease(head: Head, number: int) -> Lease:
    lease = lease_numbered(head, number)
    rule = fired(LeaseTable, claim_state(lease))
    if rule.then.refusal:
        raise refusal_of(rule, claim=number)
    assert lease
    return lease


def _best_free(
    draft: Draft, graph: RunGraph, command: Claim, revision_of: Callable[[State], str]
) -> RunNode | None:
    run = draft.under(graph)
    free = [
        candidate
        for candidate, _ in run.prospects.offers
        for node in [graph.nodes[candidate.key]]
        if candidate.availability is Availability.IMMEDIATE
        if command.among is None or node.key in command.among
        if not (run.held(node) or run.spent(node) or _is_backing_off(draft, node))
        if not person_refusal(draft, node, command.holder)
    ]
    if len(free) > 1:
        free = [candidate for _, candidate in rank(free, revision_of(run.state), 1)]
    return graph.nodes[free[0].key] if free else None


def _is_backing_off(draft: Draft, node: RunNode) -> bool:
    end = draft.head.not_before.get(node.key)
    return bool(end and draft.has_clock and not draft.has_come(time_of(end)))
