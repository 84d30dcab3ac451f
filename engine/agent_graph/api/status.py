"""Where a Run stands, from its head alone."""

from dataclasses import replace

from agent_graph.api.graph import Graph
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.projection import revision_of
from agent_graph.records.explanation import Explanation
from agent_graph.records.route import Route
from agent_graph.records.run import Claim, RunStatus, stage_of
from agent_graph.records.state import State
from agent_graph.runs.account import claim_of, past_of
from agent_graph.runs.head import Head, Lease


def status_of(graph: Graph, head: Head, workspace: str | None) -> RunStatus:
    evaluation = graph.evaluate(head.state)
    route = None
    if evaluation.primary_route and not head.is_cancelled:
        route = graph.route(head.state, workspace=workspace or ".")
    claims = tuple(claim_of(head, lease) for lease in head.open_leases.values())
    stage = stage_of(evaluation.status_code, is_cancelled=head.is_cancelled)
    return RunStatus(evaluation, route, dict(head.attempts), claims, status=stage)


def explanation_of(graph: Graph, head: Head, node: str | None) -> Explanation:
    """With what the events add: laps, attempts and claims."""
    explanation = graph.explain(head.state, node)
    assert isinstance(graph._program, AgentGraphProgram)
    return replace(explanation, history=tuple(past_of(explanation.node, graph._program, head)))


def claim_with_route(graph: Graph, head: Head, lease: Lease, workspace: str | None) -> Claim:
    return claim_of(head, lease, route_to(graph, head.state, lease.claim.node, workspace))


def route_to(graph: Graph, state: State, key: str, workspace: str | None) -> Route | None:
    """The Route of a node, if it is offered."""
    for candidate in graph._program.decide(state).candidates:
        if candidate.key == key:
            route_id = candidate.route_id(revision_of(graph._program, state))
            return graph.route(state, route_id, workspace=workspace or ".")
    return None
