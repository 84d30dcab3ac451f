"""Answering a chunk of lines. This is the hot path, the same in this process and in a worker."""

import os
import pickle
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from agent_graph.batch.chunks import Chunk
from agent_graph.batch.layouts import Layouts
from agent_graph.batch.lines import id_member, is_blank, lines_of, parse_line, state_of
from agent_graph.batch.summary import Tally
from agent_graph.batch.templates import Templates
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.interface import Kind
from agent_graph.evaluator.program.projection import Projection
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.state import State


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
        self._workspace = _inside_quotes(str(job.workspace))
        self._templates = Templates(projection, routes=job.routes)
        takes_shortcuts = job.cache and not job.explain
        self._layouts = Layouts(
            projection, projection.program.compared_values if takes_shortcuts else None
        )

    def answer(self, chunk: Chunk) -> Answers:
        split, known, files = self._layouts.split, self._layouts.known, chunk.files
        templates = self._templates
        output: list[str] = []
        counted, errors = [], Counter[str]()
        outcome_keys: dict[str, object] = {}
        for number, line in lines_of(chunk):
            head = f'{{"line":{number}'
            if files:
                head += f',"file":"{_inside_quotes(files[number - chunk.first_line])}"'
            parts, workspace, tail = split(line), self._workspace, "}\n"
            if shortcut := known.get(tuple(parts[::2])):
                decision, (pick, fixed), (pick_id, fixed_id) = shortcut
                head += "".join(pick_id(parts + fixed_id))
                revision = "sha256:" + sha256("".join(pick(parts + fixed)).encode()).hexdigest()
            elif is_blank(line) and not chunk.refusal:
                continue
            else:
                try:
                    if chunk.refusal:
                        raise chunk.refusal
                    value = parse_line(line)
                    head += id_member(value)
                    state = state_of(value, self._projection.program)
                    revision = self._projection.revision(state)
                    decision = self._projection.program.decide(state)
                    tail = self._explanation(state) if self._job.explain else tail
                except AgentGraphError as error:
                    errors[error.code] += 1
                    output.append(_error_line(head, error))
                    continue
                self._layouts.notice(parts, decision)
                outcome_keys.update(state.outcomes)
                workspace = self._workspace_of(value) if "workspace" in value else workspace
            route_ids, ((pick, fixed), counts) = templates.of(decision, revision)
            output += pick([head, tail, revision, workspace, *route_ids, *fixed])
            counted.append(counts)
        return Answers("".join(output).encode(), Counter(counted), errors, outcome_keys)

    def _workspace_of(self, run: dict[str, Json]) -> str:
        return _inside_quotes(os.path.abspath(self._job.workspace / run["workspace"]))

    def _explanation(self, state: State) -> str:
        from agent_graph.explanation.explainer import Explainer

        explanation = Explainer(self._projection, self._job.kind.root, state).explain()
        return f',"explanation":{json_bytes(explanation.to_dict()).decode()}}}\n'


def _error_line(head: str, error: AgentGraphError) -> str:
    fault = json_bytes({"code": error.code, "message": error.message}).decode()
    return f'{head},"error":{fault}}}\n'


def _inside_quotes(text: str) -> str:
    return json_bytes(text).decode()[1:-1]
