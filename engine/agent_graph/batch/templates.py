"""Output lines with gaps for what differs between states of one kind.

A template is made from the real records, so the fast path has no second way of writing them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agent_graph.batch.gaps import Gapped, gapped, marker
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.evaluator.program.interface import RouteContext
from agent_graph.evaluator.program.projection import ALTERNATIVES, Projection, rank
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.receipts import Receipts

_HEAD, _TAIL, _REVISION, _WORKSPACE, _FIRST_ROUTE = range(5)
_MOST_TEMPLATES = 1024


class Template(NamedTuple):
    """The gaps of `line` take the head, the tail, the revision, the workspace and the Route ids."""

    line: Gapped
    counted: tuple[str, str | None, tuple[str, ...]]  # status, primary node, diagnostic codes


class Templates:
    def __init__(self, projection: Projection, *, routes: bool) -> None:
        self._projection = projection
        self._routes = routes
        self._made: dict[object, Template] = {}

    def of(self, decision: Decision, revision: str) -> tuple[list[str], Template]:
        """The Route ids, best first, and the template for that ranking."""
        if len(candidates := decision.candidates) == 1:
            template = self._made.get(decision) or self._make(decision, decision, candidates)
            return [candidates[0].route_id(revision)], template
        ranked = rank(decision, revision)
        order = [candidate for _, candidate in ranked]
        key = decision, *order[: 1 + ALTERNATIVES]
        return [each for each, _ in ranked], self._made.get(key) or self._make(key, decision, order)

    def _make(self, key: object, decision: Decision, order: Sequence[Candidate]) -> Template:
        revision = marker(_REVISION)
        marked = [(marker(position), each) for position, each in enumerate(order, _FIRST_ROUTE)]
        evaluation = self._projection.evaluation(decision, revision, marked)
        text = f'{marker(_HEAD)},"evaluation":{json_bytes(evaluation.to_dict()).decode()}'
        if self._routes and marked:
            context = RouteContext(revision, Path(marker(_WORKSPACE)), Receipts())
            route = self._projection.route(*marked[0], context)
            text += f',"route":{json_bytes(route.to_dict()).decode()}'
        codes = tuple(dict.fromkeys(diagnostic.code for diagnostic in evaluation.diagnostics))
        counted = decision.status.value, order[0].key if order else None, codes
        if len(self._made) >= _MOST_TEMPLATES:
            self._made.clear()
        template = self._made[key] = Template(gapped(text + marker(_TAIL)), counted)
        return template
