"""Answering a chunk of lines, in this process or in a worker. This module is compiled."""

import os
from collections.abc import Iterator

from agent_graph.batch.chunks import Chunk
from agent_graph.batch.job import Answers, Job, Tally
from agent_graph.batch.layouts import Known, Layouts, Parts
from agent_graph.batch.lines import id_member, lines_of, parse_line, state_of
from agent_graph.batch.templates import Templates
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.projection import Projection
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.identity.digests import digest_of_bytes
from agent_graph.records.state import State
from agent_graph_rulesets.ranking import LISTED, rank

_END = b"}\n"


class Answer:
    """One line of output. It is begun as its line is read, and finished with its Decision."""

    def __init__(self, head: bytes, workspace: bytes) -> None:
        self.text = head
        self.workspace = workspace
        self.parts: Parts | None = None
        self.revision = ""
        self.tail = _END


class Answerer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._projection = Projection(job.program)
        self._templates = Templates(self._projection)
        self._workspace = _inside_quotes(str(job.workspace))
        may_skip_parsing = job.program.cache and not job.explain
        compared = job.program.compared_values if may_skip_parsing else None
        self._layouts = Layouts(self._projection, compared)

    def answer(self, chunk: Chunk) -> Answers:
        totals, answers, undecided = Answers(), list[Answer](), list[Answer]()
        decisions = self._job.program.decide_many(self._read(chunk, totals, answers, undecided))
        answer: Answer
        for answer, decision in zip(undecided, decisions, strict=True):
            self._finish(answer, decision, totals.tally)
            if answer.parts is not None:
                self._layouts.notice(answer.parts, decision)
        totals.output = b"".join([answer.text for answer in answers])
        return totals

    def _read(
        self, chunk: Chunk, totals: Answers, answers: list[Answer], undecided: list[Answer]
    ) -> Iterator[State]:
        """Begin the `answers`, and yield the state of each one that is left `undecided`."""
        lines, files, tally = lines_of(chunk), chunk.files, totals.tally
        split = None if chunk.refusal else self._layouts.splitter(chunk, len(lines))
        known: dict[tuple[bytes, ...], Known] = self._layouts.known
        for number, line in lines:
            head = b'{"line":%d' % number
            if files:
                head += b',"file":' + json_bytes(files[number - chunk.first_line])
            answer = Answer(head, self._workspace)
            answers.append(answer)
            parts: Parts | None = split(line) if split else None
            if parts is not None and (layout := known.get(tuple(parts[::2]))):
                decision, (identity, pick), (member, pick_id) = layout
                answer.text += member % pick_id(parts)
                answer.revision = digest_of_bytes(identity % pick(parts))
                self._finish(answer, decision, tally)
                continue
            try:
                state = self._parse(answer, line, chunk.refusal)
            except AgentGraphError as error:
                totals.errors[error.code] += 1
                fault = json_bytes({"code": error.code, "message": error.message})
                answer.text += b',"error":' + fault + _END
                continue
            totals.outcome_keys.update(state.outcomes)
            answer.parts = parts
            undecided.append(answer)
            yield state

    def _parse(self, answer: Answer, line: bytes, refusal: AgentGraphError | None) -> State:
        if refusal:
            raise refusal
        value = parse_line(line)
        answer.text += id_member(value)
        state = state_of(value, self._job.program)
        answer.revision = self._projection.revision(state)
        if "workspace" in value:
            folder = os.path.abspath(self._job.workspace / value["workspace"])
            answer.workspace = _inside_quotes(folder)
        if self._job.explain:
            from agent_graph.explanation.explainer import Explainer

            explanation = Explainer(self._projection, state).explain()
            answer.tail = b',"explanation":' + json_bytes(explanation.to_dict()) + _END
        return state

    def _finish(self, answer: Answer, decision: Decision, tally: Tally) -> None:
        ranked = rank(decision.candidates, answer.revision, LISTED)
        evaluation, codes = self._templates.evaluation(decision, answer.revision, ranked)
        if ranked and self._job.routes:
            route = self._templates.route(*ranked[0], answer.revision, answer.workspace)
            evaluation += b',"route":' + route
        answer.text = b"".join((answer.text, b',"evaluation":', evaluation, answer.tail))
        tally[decision.status, ranked[0][1].key if ranked else None, codes] += 1


def _inside_quotes(text: str) -> bytes:
    return json_bytes(text)[1:-1]
