"""Answers as JSON lines, without building their records.

A template is a real record with gaps in place of what varies, so there is one way to write each.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agent_graph.batch.census import Mask
from agent_graph.batch.counts import ChunkResult
from agent_graph.batch.flow import ChunkDecisions
from agent_graph.batch.job import Job
from agent_graph.batch.read import ChunkRows
from agent_graph.batch.write import Gap, template_of
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program import Candidate, Decision, RouteContext
from agent_graph.evaluator.projection import evaluation_of, route_of, route_summary
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.route import Receipts
from agent_graph_rulesets.language import Outcome, Status
from agent_graph_rulesets.ranking import LISTED

if TYPE_CHECKING:  # a plain batch does not pay for importing it
    from agent_graph.batch.explanations import Explanations


class JsonLines:
    """The `AnswerWriter` of a line for each state."""

    most_listed = LISTED

    def __init__(self, job: Job, explanations: "Explanations | None") -> None:
        self._job, self._program, self._explanations = job, job.program, explanations
        self._candidates: dict[object, tuple[bytes, bytes]] = {}
        self._forms: dict[object, bytes] = {}

    def form(self, status: Status, outcome: Outcome | None, has_route: bool) -> bytes:
        if (key := (status, outcome, has_route)) not in self._forms:
            self._forms[key] = self._form(*key)
        return self._forms[key]

    def _form(self, status: Status, outcome: Outcome | None, has_route: bool) -> bytes:
        evaluation = replace(
            evaluation_of(self._program, Decision(status, outcome, [], []), Gap.REVISION.mark, []),
            primary_route=Gap.PRIMARY.mark if has_route else None,
            alternative_routes=(Gap.ALTERNATIVES.mark,),
            diagnostics=(Gap.NOTES.mark,),
        )
        form = b'{"line":%b%b,"evaluation":' % (bytes(Gap.LINE), bytes(Gap.LABEL))
        form += template_of(evaluation)
        if has_route and self._job.routes:
            form += b',"route":%b' % bytes(Gap.ROUTE)
        if self._explanations:
            form += b',"explanation":%b' % self._explanations.form(evaluation, has_route)
        return form + b"}\n"

    def candidate(self, candidate: Candidate) -> tuple[bytes, bytes]:
        if (key := (candidate.key, candidate.availability)) not in self._candidates:
            route_id, route = Gap.ROUTE_ID.mark, b""
            if self._job.routes:
                context = RouteContext(Gap.REVISION.mark, Path(Gap.WORKSPACE.mark), Receipts())
                route = template_of(route_of(self._program, route_id, candidate, context))
            self._candidates[key] = template_of(route_summary(route_id, candidate)), route
        return self._candidates[key]

    def notes(self, decided: ChunkDecisions) -> list[tuple[Mask, bytes]]:
        return [(mask, template_of(each)) for each, mask in decided.diagnostics]

    def columns(
        self, rows: ChunkRows, decided: ChunkDecisions, answers: ChunkResult
    ) -> list[Sequence[bytes]]:
        labels = rows.labels
        if files := rows.chunk.files:
            members = {file: b',"file":' + json_bytes(file) for file in set(files)}
            labels = [members[file] + label for file, label in zip(files, labels, strict=True)]
        explained = self._explanations.columns(rows, decided) if self._explanations else []
        return [labels, self._workspaces(rows), *explained]

    def refusal(self, number: int, label: bytes, error: AgentGraphError) -> bytes:
        fault = json_bytes({"code": error.code, "message": error.message})
        return b'{"line":%d%b,"error":%b}\n' % (number, label, fault)

    def _workspaces(self, rows: ChunkRows) -> list[bytes]:
        @cache
        def inside_quotes(folder: str) -> bytes:
            return json_bytes(os.path.abspath(self._job.workspace / folder))[1:-1]

        column = [inside_quotes(".")] * rows.count
        for row, folder in rows.workspaces.items() if self._job.routes else ():
            column[row] = inside_quotes(folder)
        return column
