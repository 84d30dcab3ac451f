"""What time does to a Run: leases end, and deadlines pass."""

from datetime import datetime, timedelta

from agent_graph.core.errors import AgentGraphError
from agent_graph.runs.codec import time_of
from agent_graph.runs.deciding.draft import Draft
from agent_graph.runs.deciding.proposal import Proposal
from agent_graph.runs.deciding.steps import backoff_end, give_up
from agent_graph.runs.events import Expired, GaveUp, Retried
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules import admission
from agent_graph_rulesets.claims import Expiry


def end_what_is_due(draft: Draft, graph: RunGraph, *, is_own: bool) -> None:
    """End the leases and deadlines whose time is up, the earliest first."""
    for time, key in sorted((time, key) for key, time in timers_of(draft.head, graph).items()):
        # The end of an earlier one may have made this node stale, or started its time anew.
        if draft.has_come(time) and timers_of(draft.head, graph).get(key) == time:
            if lease := draft.head.open_leases.get(key):
                end_lease(draft, graph, lease, is_own=is_own)
            elif admission.is_left_waiting(draft.under(graph), graph.nodes[key]):
                time_out(draft, graph, graph.nodes[key])


def timers_of(head: Head, graph: RunGraph) -> dict[str, datetime]:
    """By state key: when its lease ends or, if nobody holds it, when its deadline passes."""
    leases = {key: time_of(each.claim.expires_at) for key, each in head.open_leases.items()}
    return deadlines_of(head, graph) | leases


def deadlines_of(head: Head, graph: RunGraph) -> dict[str, datetime]:
    return {
        node.key: time_of(since) + timedelta(seconds=node.policy.deadline or 0)
        for node in graph.timed
        if (since := head.deadlines_from.get(node.key))
    }


def end_lease(draft: Draft, graph: RunGraph, lease: Lease, *, is_own: bool) -> None:
    key = lease.claim.node
    if not (node := graph.nodes.get(key)):
        draft.log(Expired(key, lease.number), is_own=is_own)
        return
    run = draft.under(graph)
    (expiry,) = admission.expiry_of(run, node)
    if expiry is Expiry.STAYS_OPEN:
        return
    act = admission.expiring(run, node, expiry)
    retry = Retried(key, not_before=backoff_end(draft, node)) if act.is_retried else None
    Proposal(draft, graph, act=act).log(Expired(key, lease.number, act.outcome), is_own=is_own)
    if retry:
        draft.log(retry, is_own=False)
    give_up(draft, graph)


def time_out(draft: Draft, graph: RunGraph, node: RunNode) -> None:
    run = draft.under(graph)
    if not (node.policy.deadline and admission.is_left_waiting(run, node)):
        raise AgentGraphError("route-stale", f"no deadline of {node.key} is running")
    proposal = Proposal(draft, graph, act=admission.giving_up(run, node))
    proposal.log(GaveUp(node.key, node.policy.then, timed_out=True), is_own=False)
    give_up(draft, graph)
