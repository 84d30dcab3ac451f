"""From what the rules decided to Evaluation and Route records, with their identities."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from agent_graph.core.errors import AgentGraphError, Diagnostic
from agent_graph.evaluator.program import Candidate, Decision, Program, RouteContext
from agent_graph.formats.identity.canonical import canonical_json, digest_of_bytes
from agent_graph.records.evaluation import Evaluation, RouteSummary
from agent_graph.records.state import State
from agent_graph_rulesets.ranking import LISTED

if TYPE_CHECKING:
    from agent_graph.records.route import Route

Ranking = Sequence[tuple[str, Candidate]]
"""Pairs of Route id and candidate, best first."""


@lru_cache(maxsize=256)
def identity_template(entry: str, graph: str, digest: str) -> tuple[bytes, ...]:
    """The canonical JSON of a revision, cut where the authorities, facts and outcomes go."""
    return (
        b'{"authorities":',
        b',"entry":%b,"facts":' % canonical_json(entry),
        b',"graphId":%b,"outcomes":' % canonical_json(graph),
        b',"provider":%b}' % canonical_json(digest),
    )


def revision_of(program: Program, state: State) -> str:
    """Raises `state-invalid` if the state is not JSON."""
    template = identity_template(program.entry, program.graph, program.digest)
    authorities = canonical_json(state.authorities) if state.authorities else b"[]"
    outcomes = canonical_json(state.outcomes) if state.outcomes else b"{}"
    values = authorities, canonical_json(state.facts), outcomes, b""
    return digest_of_bytes(b"".join(map(bytes.__add__, template, values)))


def evaluation_of(
    program: Program, decision: Decision, revision: str, ranked: Ranking
) -> Evaluation:
    listed = [route_summary(*each) for each in ranked[:LISTED]]
    diagnostics = tuple(decision.diagnostics)
    if len(decision.candidates) > LISTED:
        diagnostics += (truncation(len(decision.candidates) - 1),)
    return Evaluation(
        provider=program.provider,
        graph=program.graph,
        entry=program.entry,
        revision=revision,
        status_code=decision.status,
        outcome=decision.outcome,
        primary_route=listed[0] if listed else None,
        alternative_routes=tuple(listed[1:]),
        diagnostics=diagnostics,
    )


def route_of(program: Program, route_id: str, candidate: Candidate, context: RouteContext) -> Route:
    from agent_graph.records.route import AfterAction, Route  # `evaluate` needs neither

    return Route(
        provider=program.provider,
        revision=context.revision,
        route_id=route_id,
        graph=candidate.graph,
        node=candidate.node,
        status_code=candidate.status,
        reason_code=candidate.reason_code,
        hint=candidate.hint,
        availability=candidate.availability,
        call_path=candidate.call_path,
        diagnostics=(),
        after_action=AfterAction(evaluate=True, record_node=candidate.key),
        **program.plan(candidate, context)._asdict(),
    )


def truncation(alternatives: int | str) -> Diagnostic:
    """What an Evaluation says if it has more candidates than it lists."""
    message = f"{LISTED - 1} of {alternatives} alternative Routes are listed"
    detail = {"available": alternatives, "returned": LISTED - 1}
    return Diagnostic("route-alternatives-truncated", "info", message, detail=detail)


def route_summary(route_id: str, candidate: Candidate) -> RouteSummary:
    return RouteSummary(
        route_id,
        candidate.graph,
        candidate.node,
        candidate.status,
        candidate.reason_code,
        candidate.hint,
        candidate.availability,
        candidate.label,
    )


def require_revision(current: str, expected: str | None) -> None:
    if expected not in (None, current):
        message = f"the state's revision is {current}, not {expected}; evaluate again"
        raise AgentGraphError("route-revision-stale", message)
