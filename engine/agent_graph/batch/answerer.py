"""Answering a chunk of lines. This is the hot path, the same in this process and in a worker."""

import os
import pickle
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_graph.batch.chunks import Chunk
from agent_graph.batch.lines import parse_line, state_of
from agent_graph.batch.summary import Tally
from agent_graph.batch.templates import Template, template
from agent_graph.errors import AgentGraphError
from agent_graph.files.json_text import json_bytes
from agent_graph.kinds import Kind
from agent_graph.projection import ALTERNATIVES, Projection, rank
from agent_graph.record import Json
from agent_graph.records.state import State

_MOST_TEMPLATES = 1024


@dataclass(frozen=True)
class Job:
    """All that a worker needs, as data: it does not have to see the Provider's folder."""

    kind: Kind
    graph: str
    entry: str
    cache: bool
    routes: bool
    explain: bool
    workspace: Path

    def packed(self) -> bytes:
        return zlib.compress(pickle.dumps(self))


class Answers(NamedTuple):
    output: bytes
    tally: Tally
    errors: Counter[str]
    outcome_keys: dict[str, object]  # those that the states used, in order


def answer_packed(job: bytes, chunk: Chunk) -> Answers:
    """What a worker runs."""
    return _unpacked(job).answer(chunk)


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> "Answerer":
    job: Job = pickle.loads(zlib.decompress(packed))
    return Answerer(job, Projection(job.kind.compile(job.graph, job.entry, cache=job.cache)))


class Answerer:
    def __init__(self, job: Job, projection: Projection) -> None:
        self._job = job
        self._projection = projection
        self._workspace = _inside_quotes(job.workspace)
        self._templates: dict[object, Template] = {}

    def answer(self, chunk: Chunk) -> Answers:
        program, revision_of = self._projection.program, self._projection.revision
        decide, templates, explains = program.decide, self._templates, self._job.explain
        output, counted, errors = [], [], Counter[str]()
        outcome_keys: dict[str, object] = {}
        for number, line in enumerate(chunk.lines.split(b"\n"), chunk.first_line):
            head = f'{{"line":{number}'
            if chunk.files:
                head += f',"file":"{_inside_quotes(chunk.files[number - chunk.first_line])}"'
            try:
                if not line or line.isspace():
                    if chunk.refusal:
                        raise chunk.refusal
                    continue
                value = parse_line(line)
                if "id" in value:
                    head += f',"id":{json_bytes(value["id"]).decode()}'
                state = state_of(value, program)
                revision = revision_of(state)
                decision = decide(state)
                tail = self._explanation(state) if explains else "}\n"
            except AgentGraphError as error:
                errors[error.code] += 1
                fault = json_bytes({"code": error.code, "message": error.message}).decode()
                output.append(f'{head},"error":{fault}}}\n')
                continue
            ranked = rank(decision, revision)
            workspace = self._workspace_of(value) if "workspace" in value else self._workspace
            if len(ranked) == 1:
                key: object = decision
                gaps: tuple[str, ...] = head, revision, workspace, ranked[0][0]
            else:
                listed = ranked[: 1 + ALTERNATIVES]
                key = decision, *(candidate for _, candidate in listed)
                gaps = head, revision, workspace, *(route_id for route_id, _ in listed)
            if (found := templates.get(key)) is None:
                if len(templates) >= _MOST_TEMPLATES:
                    templates.clear()
                found = template(self._projection, decision, ranked, self._job.routes)
                templates[key] = found
            output += found.text % found.arrange(gaps), tail
            counted.append(found.counted)
            if state.outcomes:
                outcome_keys.update(state.outcomes)
        return Answers("".join(output).encode(), Counter(counted), errors, outcome_keys)

    def _workspace_of(self, run: dict[str, Json]) -> str:
        return _inside_quotes(os.path.abspath(self._job.workspace / run["workspace"]))

    def _explanation(self, state: State) -> str:
        from agent_graph.explanation.explainer import Explainer

        explanation = Explainer(self._projection, self._job.kind.root, state).explain()
        return f',"explanation":{json_bytes(explanation.to_dict()).decode()}}}\n'


def _inside_quotes(path: Path | str) -> str:
    return json_bytes(str(path)).decode()[1:-1]
