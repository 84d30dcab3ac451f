"""Claims, and their leases: taking, renewing, releasing and ending them."""

from collections.abc import Callable
from datetime import timedelta

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.session.sets import every_if
from agent_graph.formats.identity.canonical import digest
from agent_graph.records.state import State
from agent_graph.runs.codec import time_of, timestamp
from agent_graph.runs.commands import Claim, Release, Renew
from agent_graph.runs.deciding.draft import Draft, OneHead
from agent_graph.runs.deciding.proposal import Proposal
from agent_graph.runs.deciding.refusals import admission_refusal, only_rule
from agent_graph.runs.deciding.steps import claim_state, give_up
from agent_graph.runs.events import Claimed, Expired, Released, Renewed
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules import admission
from agent_graph.runs.rules.tables import fired, refusal_of
from agent_graph_rulesets.claims import Expiry, LeaseTable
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
        if node or not (node := _best_free(draft.under(graph), revision_of)):
            return None
        run = draft.under(graph)
    lease = draft.head.open_leases.get(node.key)
    is_renewal = lease and lease.holder == command.holder
    rule = only_rule(admission.of_claim(run, node, every_if(is_renewal)))
    if rule.then.refusal:
        raise admission_refusal(rule, run, node)
    if lease:
        return renew(draft, Renew(lease.number, command.seconds))
    askers = [asker.key for asker in run.prospects.askers(node)]
    claimed = Claimed(
        node.key,
        _expiry_time(draft, command.seconds),
        attempt=run.head.attempts.get(node.key, 0) + 1,
        idempotency_key=idempotency_key(run.head, node.key, is_rework=bool(askers)),
        askers=askers,
    )
    Proposal(draft, graph).log(claimed)
    return draft.head.leases[node.key]


def renew(draft: Draft, command: Renew) -> Lease:
    lease = _open_lease(draft.head, command.claim)
    draft.log(Renewed(lease.claim.node, lease.number, _expiry_time(draft, command.seconds)))
    return draft.head.leases[lease.claim.node]


def release(draft: Draft, command: Release) -> None:
    draft.log(Released(_open_lease(draft.head, command.claim).claim.node, command.claim))


def leases_due(draft: Draft) -> list[Lease]:
    """The leases whose time is up, the earliest first."""
    due = [(time_of(each.claim.expires_at), each) for each in draft.head.open_leases.values()]
    return [lease for time, lease in sorted(due) if time <= draft.now]


def end_leases(draft: Draft, graph: RunGraph, leases: list[Lease], *, is_own: bool) -> None:
    for lease in leases:
        key = lease.claim.node
        if key not in draft.head.open_leases:  # the end of an earlier lease has made it stale
            continue
        if key not in graph.nodes:
            draft.log(Expired(key, lease.number), is_own=is_own)
            continue
        run = draft.under(graph)
        node = graph.nodes[key]
        (expiry,) = admission.expiry_of(run, node)
        if expiry is not Expiry.STAYS_OPEN:
            act = admission.expiring(run, node, expiry)
            Proposal(draft, graph, act=act).log(
                Expired(key, lease.number, act.outcome), is_own=is_own
            )
            give_up(draft, graph)


def idempotency_key(head: Head, key: str, *, is_rework: bool) -> str:
    """Rework is a new piece of work from its claim on, though its lap starts only at its step."""
    piece = head.pieces.get(key, 0) + is_rework
    return digest([head.run, key, piece]).removeprefix("sha256:")[:32]


def lease_numbered(head: Head, number: int) -> Lease | None:
    return next((lease for lease in head.leases.values() if lease.has_number(number)), None)


def _open_lease(head: Head, number: int) -> Lease:
    lease = lease_numbered(head, number)
    rule = fired(LeaseTable(), claim_state(lease))
    if rule.then.refusal:
        raise refusal_of(rule, claim=number)
    assert lease
    return lease


def _best_free(run: OneHead, revision_of: Callable[[State], str]) -> RunNode | None:
    free = [
        candidate
        for candidate, _ in run.prospects.offers
        for node in [run.graph.nodes[candidate.key]]
        if candidate.availability is Availability.IMMEDIATE
        if not (run.held(node) or run.spent(node))
    ]
    if len(free) > 1:
        free = [candidate for _, candidate in rank(free, revision_of(run.state), 1)]
    return run.graph.nodes[free[0].key] if free else None


def _expiry_time(draft: Draft, seconds: float) -> str:
    try:
        return timestamp(draft.now + timedelta(seconds=seconds))
    except OverflowError:
        message = "this lease would end after the last date that can be written"
        raise AgentGraphError("option-invalid", message) from None
