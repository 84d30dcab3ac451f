"""From what the rules decided to Evaluation and Route records: identities first, then ranking."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256

from agent_graph.errors import Diagnostic
from agent_graph.identity.canonical import canonical_json
from agent_graph.kinds import Occasion, Program
from agent_graph.records.decision import Candidate, Decision
from agent_graph.records.evaluation import Evaluation, RouteSummary
from agent_graph.records.route import AfterAction, Route
from agent_graph.records.state import State

ALTERNATIVES = 3

Ranked = Sequence[tuple[str, Candidate]]
"""Candidates, best first, each after its Route id."""


class Projection:
    def __init__(self, program: Program) -> None:
        self.program = program
        # The canonical JSON of a revision, with a gap for each part of the state.
        entry, graph, digest = (
            canonical_json(text).replace(b"%", b"%%")
            for text in (program.entry, program.graph, program.digest)
        )
        self._revision_json = (
            b'{"authorities":%%b,"entry":%b,"facts":%%b,"graphId":%b,"outcomes":%%b,"provider":%b}'
        ) % (entry, graph, digest)

    def revision(self, state: State) -> str:
        authorities, outcomes = state.authorities, state.outcomes
        parts = (
            canonical_json(list(authorities)) if authorities else b"[]",
            canonical_json(state.facts),
            canonical_json({k: v.value for k, v in outcomes.items()}) if outcomes else b"{}",
        )
        return "sha256:" + sha256(self._revision_json % parts).hexdigest()

    def evaluation(self, decision: Decision, revision: str, ranked: Ranked) -> Evaluation:
        listed = [_summary(*each) for each in ranked[: 1 + ALTERNATIVES]]
        diagnostics = decision.diagnostics
        if (available := len(ranked) - 1) > ALTERNATIVES:
            message = f"{ALTERNATIVES} of {available} alternative Routes are listed"
            detail = {"available": available, "returned": ALTERNATIVES}
            code = "route-alternatives-truncated"
            diagnostics += (Diagnostic(code, "info", message, detail=detail),)
        return Evaluation(
            provider=self.program.provider,
            graph=self.program.graph,
            entry=self.program.entry,
            revision=revision,
            status_code=decision.status,
            outcome=decision.outcome,
            primary_route=listed[0] if listed else None,
            alternative_routes=tuple(listed[1:]),
            diagnostics=diagnostics,
        )

    def route(self, route_id: str, candidate: Candidate, occasion: Occasion) -> Route:
        return Route(
            provider=self.program.provider,
            revision=occasion.revision,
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
            **self.program.plan(candidate, occasion)._asdict(),
        )


def rank(decision: Decision, revision: str) -> Ranked:
    ranked = [(route_id(candidate, revision), candidate) for candidate in decision.candidates]
    if len(ranked) > 1:
        ranked.sort(key=lambda each: (each[1].standing, each[0]))
    return ranked


def route_id(candidate: Candidate, revision: str) -> str:
    identity = _route_json(candidate.call_path, candidate.graph, candidate.node)
    return "route:" + sha256(b'%b%b"}' % (identity, revision.encode())).hexdigest()[:20]


@lru_cache(maxsize=4096)
def _route_json(call_path: tuple[str, ...], graph: str, node: str) -> bytes:
    """The canonical JSON of a Route's identity, up to where the revision goes."""
    identity = {"callPath": list(call_path), "graph": graph, "node": node, "revision": ""}
    return canonical_json(identity).removesuffix(b'"}')


def _summary(route_id: str, candidate: Candidate) -> RouteSummary:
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
