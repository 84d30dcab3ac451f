"""The start of a Run."""

from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import require_entry
from agent_graph.runs.deciding.draft import Draft
from agent_graph.runs.deciding.refusals import require_signed
from agent_graph.runs.deltas import fingerprints_at
from agent_graph.runs.events import Aftermath, Event, Started
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.rules import signatures


def first_event(
    draft: Draft, program: AgentGraphProgram, started: Started, *, is_guarded: bool
) -> Event:
    """A deadline or a `notBy` cannot wait for the first step, so with one a Run is guarded now."""
    require_entry(program)
    facts = draft.head.state.facts
    policy = program.definitions.policy
    if policy.facts:
        policy.facts.require_fit(facts)
    aftermath = Aftermath()
    if is_guarded or any(each.deadline or each.not_by for each in policy.nodes.values()):
        draft.graph = graph = RunGraph.of(program)
        require_signed(signatures.of_start(graph, draft.under(graph)))
        watched = fingerprints_at(graph.nodes_by_watched_path, facts)
        aftermath = Aftermath(watched=watched, graph=draft.adopting(graph))
    draft.log(started, aftermath)
    return draft.changes[0].event
