"""Answers as JSON text, without building their records. This module is compiled.

A template is a real record with gaps in place of what varies, so there is one way to write each.
"""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from agent_graph.core.errors import Diagnostic
from agent_graph.core.serialisation import Record
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.evaluator.program.interface import RouteContext
from agent_graph.evaluator.program.projection import Projection, route_summary
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.receipts import Receipts

MARK = os.urandom(12).hex()  # no user's text has it
_VALUE: Any = f"{MARK}value"  # stands for any JSON value
_TEXT = f"{MARK}text"  # stands for text that needs no escapes
_NAMED = re.compile(f"{MARK}<([a-z]+)>".encode())
_MOST_TEMPLATES = 4096


class Templates:
    """Each template is made when it is first needed, and is filled in with `%`."""

    def __init__(self, projection: Projection) -> None:
        self._projection = projection
        self._evaluations: dict[object, bytes] = {}
        self._summaries: dict[object, bytes] = {}
        self._routes: dict[object, bytes] = {}
        self._diagnostics: dict[str, bytes] = {}

    def evaluation(
        self, decision: Decision, revision: str, ranked: list[tuple[str, Candidate]]
    ) -> bytes:
        diagnostics = decision.diagnostics
        form = decision.status, decision.outcome, len(decision.candidates), len(diagnostics)
        template = self._evaluations.get(form) or self._new_evaluation(form, decision, ranked)
        gaps = [revision.encode()]
        for route_id, candidate in ranked:
            offer = candidate.key, candidate.availability
            summary = self._summaries.get(offer) or self._new_summary(offer, candidate)
            gaps.append(summary % route_id.encode())
        for each in diagnostics:
            gaps.append(self._diagnostics.get(each.message) or self._new_diagnostic(each))
        return template % tuple(gaps)

    def route(self, route_id: str, candidate: Candidate, revision: str, workspace: bytes) -> bytes:
        """`workspace` is the inside of a JSON string."""
        offer = candidate.key, candidate.availability
        if offer not in self._routes:
            folder = Path(f"{MARK}<workspace>")
            context = RouteContext(f"{MARK}<revision>", folder, Receipts())
            route = self._projection.route(f"{MARK}<id>", candidate, context)
            self._routes[offer] = _NAMED.sub(rb"%(\1)b", _template(route))
        gaps = {b"id": route_id.encode(), b"revision": revision.encode(), b"workspace": workspace}
        return self._routes[offer] % gaps

    def _new_evaluation(
        self, form: object, decision: Decision, ranked: list[tuple[str, Candidate]]
    ) -> bytes:
        evaluation = self._projection.evaluation(decision, _TEXT, ranked)
        added = evaluation.diagnostics[len(decision.diagnostics) :]
        gapped = replace(
            evaluation,
            primary_route=evaluation.primary_route and _VALUE,
            alternative_routes=(_VALUE,) * len(evaluation.alternative_routes),
            diagnostics=(_VALUE,) * len(decision.diagnostics) + added,
        )
        return _kept(self._evaluations, form, _template(gapped))

    def _new_summary(self, offer: object, candidate: Candidate) -> bytes:
        return _kept(self._summaries, offer, _template(route_summary(_TEXT, candidate)))

    def _new_diagnostic(self, diagnostic: Diagnostic) -> bytes:
        return _kept(self._diagnostics, diagnostic.message, json_bytes(diagnostic.to_dict()))


def _template(record: Record) -> bytes:
    text = json_bytes(record.to_dict()).replace(b"%", b"%%")
    return text.replace(f'"{_VALUE}"'.encode(), b"%b").replace(_TEXT.encode(), b"%b")


Kept = TypeVar("Kept")


def _kept(templates: dict[Any, Kept], key: object, template: Kept) -> Kept:
    if len(templates) >= _MOST_TEMPLATES:
        templates.clear()
    templates[key] = template
    return template
