"""The operator's commands that overrule a Run: `record`, `reset` and `cancel`."""

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.keys import is_within, short_name
from agent_graph.core.text import listed
from agent_graph.evaluator.session.sets import EVERY
from agent_graph.records.state import State
from agent_graph.runs.commands import Cancel, Facts, Record, Reset
from agent_graph.runs.deciding.draft import Draft, OneState
from agent_graph.runs.deciding.proposal import Proposal, lap_count, losses, watch_patch
from agent_graph.runs.deciding.refusals import failures_in_words, require_same_ending
from agent_graph.runs.deltas import fingerprints_at, without
from agent_graph.runs.events import Aftermath, Cancelled, Recorded, WasReset
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import evidence_to_set_aside
from agent_graph.runs.rules.hazards import due_rollbacks
from agent_graph.runs.rules.tables import fired, refusal_of
from agent_graph_rulesets.guarantees import CancelTable


def record(draft: Draft, graph: RunGraph | None, command: Record) -> None:
    key = command.node
    head = draft.head
    if graph:
        if key in graph.nodes and graph.nodes[key].definition.terminal_outcome:
            message = f"{key} is a terminal: a Run that takes steps ends only by reaching one"
            raise AgentGraphError("node-not-recordable", message)
        state = head.state.extended(outcomes={key: command.outcome})
        require_same_ending(draft.under(graph), OneState(graph, head.entry, state))
    draft.log(Recorded(key, command.outcome, command.detail))


def reset(draft: Draft, graph: RunGraph, command: Reset) -> None:
    key = command.node
    head = draft.head
    # The key of a node that is gone is allowed, so that its stored work can be dropped.
    stored = [each for each in stored_keys(head) if is_within(each, key)]
    node = graph.nodes.get(key) if stored else graph.node(key)
    nodes = [*node.within(), *(node.downstream() if command.downstream else ())] if node else []
    stale = dict.fromkeys(nodes, f"{short_name(key, graph.id)} was reset")
    # If the work downstream is kept, the old values stay watched, so a new one still starts a lap.
    facts, aftermath = made_stale(head, graph, stale, forgets=command.downstream)
    cleared = [each for each in head.state.outcomes if each in stored or each in aftermath.cleared]
    state = State(facts, None, head.state.authorities)
    draft.log(WasReset(key), aftermath._replace(cleared=cleared), state)


def cancel(draft: Draft, graph: RunGraph, command: Cancel) -> None:
    if draft.head.is_cancelled:
        return
    run = draft.under(graph)
    claimed = [key for key, node in graph.nodes.items() if node.is_external and run.held(node)]
    due = due_rollbacks(run)
    rule = fired(CancelTable, bool(run.ending), command.force, bool(claimed), bool(due))
    if rule.then.refusal:
        failures = failures_in_words(due)
        raise refusal_of(rule, ending=run.ending, claimed=listed(claimed), failures=failures)
    Proposal(draft, graph).log(Cancelled(command.detail, command.force))


def made_stale(
    head: Head, graph: RunGraph, stale: dict[RunNode, str], *, forgets: bool
) -> tuple[Facts, Aftermath]:
    """The facts and the aftermath once an operator has made these nodes stale."""
    paths = evidence_to_set_aside(graph, dict.fromkeys(stale, EVERY), {})
    facts = without(head.state.facts, paths)
    kept = {path: last for path, last in head.watched.items() if not (forgets and path in paths)}
    return facts, losses(head, head.state.facts, stale, paths)._replace(
        lap=lap_count(head) + 1,
        watched=watch_patch(head, kept | fingerprints_at(kept, facts)),
        retries={node.key: 0 for node in stale if node.key in head.retries},
    )


def stored_keys(head: Head) -> list[str]:
    """The state keys under which the Run has any work."""
    return list({**head.leases, **head.attempts, **head.retries, **head.state.outcomes})
