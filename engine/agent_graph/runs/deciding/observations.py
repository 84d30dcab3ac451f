"""Facts and authorities that come from outside."""

from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.records.state import State
from agent_graph.runs.commands import Authorize, Facts, Observe
from agent_graph.runs.deciding.draft import Draft, OneState
from agent_graph.runs.deciding.proposal import Proposal
from agent_graph.runs.deciding.refusals import (
    require_acceptable,
    require_same_ending,
    require_up_to_date,
)
from agent_graph.runs.deltas import merge_patched
from agent_graph.runs.events import Authorized, Observed
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.rules.heads import satisfied


def observe(draft: Draft, graph: RunGraph | None, command: Observe) -> None:
    state = draft.head.state
    require_up_to_date(state.facts, command.about)
    facts = facts_after(state.facts, command)
    keys = in_code_unit_order(command.facts)
    fingerprints = command.fingerprints or {}
    observed = Observed(keys, fingerprints, replaces_all=command.replacing == "all")
    if graph and draft.head.is_guarded:
        proposal = Proposal(draft, graph, facts)
        require_acceptable(draft, proposal, says_what_about=command.is_whole or bool(command.about))
        proposal.log(observed._replace(seen_first=_seen_first(proposal)))
        return
    if graph and (schema := graph.policy.facts):
        schema.require_fit(facts)
    draft.log(observed, state=State(facts, None, state.authorities))


def authorize(draft: Draft, graph: RunGraph | None, command: Authorize) -> None:
    head = draft.head
    state = State(head.state.facts, head.state.outcomes, command.authorities)
    if graph:
        require_same_ending(draft.under(graph), OneState(graph, head.entry, state))
    draft.log(Authorized(state.authorities), state=state)


def facts_after(facts: Facts, command: Observe) -> Facts:
    match command.replacing:
        case "patch":
            return dict(merge_patched(facts, command.facts))
        case "keys":
            return {**facts, **command.facts}
        case "all":
            return command.facts


def _seen_first(proposal: Proposal) -> list[str]:
    """The offered nodes that the facts complete, and whose reports may be on their way."""
    paths = {**proposal.edit.given, **proposal.edit.withdrawn}
    named = (node for path in paths for node in proposal.graph.nodes_by_named_path[path])
    return [
        node.key
        for node in dict.fromkeys(named)
        if proposal.before.offered(node) and node not in proposal.effects.stale
        if satisfied(proposal.after, node)
    ]
