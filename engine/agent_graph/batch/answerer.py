"""Answering a chunk of lines, in this process or in a worker. This module is compiled."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain

from agent_graph.batch.census import Decided, Example
from agent_graph.batch.input.chunks import Chunk
from agent_graph.batch.job import Answers, Job, Tally
from agent_graph.batch.layouts import Known, Layouts, Parts
from agent_graph.batch.lines import id_member, lines_of, parse_line, state_of
from agent_graph.batch.reading import Reading, place_of
from agent_graph.batch.tables import Row
from agent_graph.batch.templates import Templates
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.projection import Projection, Ranking, diagnostic_codes
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.identity.digests import digest_of_bytes
from agent_graph.records.state import State
from agent_graph_rulesets.ranking import LISTED, rank

_END = b"}\n"


class Answer:
    """That of one line. It is begun as the line is read, and finished with its Decision.

    A `copy` is finished already: it goes through the rules only to count for its layout's lines.
    """

    def __init__(self, number: int, line: bytes, head: bytes, workspace: bytes) -> None:
        self.number = number
        self.line = line
        self.text = head
        self.workspace = workspace
        self.parts: Parts | None = None
        self.revision = ""
        self.tail = _END
        self.row: Row | None = None
        self.weight = 1
        self.is_copy = False


class Answerer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._decide = job.decider()
        self._projection = Projection(job.program)
        self._templates = Templates(self._projection)
        self._workspace = _inside_quotes(str(job.workspace))
        self._writes_lines, self._writes_rows = job.writes == "lines", job.writes == "rows"
        self._needs_revisions = job.writes is not None
        self._adds_routes, self._is_plain = job.routes, job.reading == Reading()
        reads_values = job.explain or job.where or self._writes_rows or not self._is_plain
        compared = job.program.compared_values if job.program.cache and not reads_values else None
        self._layouts = Layouts(self._projection, compared, keeps_states=job.counts)

    def answer(self, chunk: Chunk) -> Answers:
        totals, answers, flowing = Answers(), list[Answer](), list[Answer]()
        states = self._read(chunk, totals, answers, flowing)
        if first := next(states, None):
            self._conclude(chunk, totals, flowing, self._decide(chain([first], states)))
        totals.lines = len(answers)
        if self._writes_lines:
            totals.output = b"".join([each.text for each in answers])
        elif self._writes_rows:
            totals.rows = [each.row for each in answers if each.row]
        return totals

    def _read(
        self, chunk: Chunk, totals: Answers, answers: list[Answer], flowing: list[Answer]
    ) -> Iterator[State]:
        """Begin the `answers`, and yield the state of each one that is `flowing` to the rules."""
        lines, files, tally = lines_of(chunk), chunk.files, totals.tally
        split = None if chunk.refusal else self._layouts.splitter(chunk, len(lines))
        known: dict[tuple[bytes, ...], Known] = self._layouts.known
        copies: dict[Decision, Answer] = {}
        copy: Answer
        for number, line in lines:
            head = b'{"line":%d' % number
            if files:
                head += b',"file":' + json_bytes(chunk.file_of(number))
            answer = Answer(number, line, head, self._workspace)
            answers.append(answer)
            parts: Parts | None = split(line) if split else None
            if parts is not None and (layout := known.get(tuple(parts[::2]))):
                decision, (identity, pick), (member, pick_id), alike = layout
                if self._writes_lines or decision.has_tie:
                    answer.text += member % pick_id(parts)
                    answer.revision = digest_of_bytes(identity % pick(parts))
                self._finish(answer, decision, tally)
                if alike is not None and decision in copies:
                    copy = copies[decision]
                    copy.weight += 1
                elif alike is not None:
                    copies[decision], answer.is_copy = answer, True
                    flowing.append(answer)
                    yield alike
                continue
            try:
                state = self._parse(answer, chunk)
            except AgentGraphError as error:
                self._refuse(answer, chunk, error, totals)
                continue
            totals.outcome_keys.update(state.outcomes)
            answer.parts = parts
            flowing.append(answer)
            yield state

    def _parse(self, answer: Answer, chunk: Chunk) -> State:
        if self._writes_rows:
            answer.row = Row(answer.number, chunk.file_of(answer.number))
        if chunk.refusal:
            raise chunk.refusal
        written = parse_line(answer.line)
        value = written if self._is_plain else self._job.reading.plain(written)
        answer.text += id_member(value)
        kept = None
        if not self._is_plain and self._job.reading.keep:
            kept = self._job.reading.kept(written, chunk.file_of(answer.number))
            answer.text += b',"kept":' + json_bytes(kept)
        if answer.row is not None:
            answer.row = answer.row._replace(id=value.get("id"), kept=kept)
        state = state_of(value, self._job.program)
        if self._needs_revisions:
            answer.revision = self._projection.revision(state)
        if value.get("workspace") is not None:
            folder = os.path.abspath(self._job.workspace / value["workspace"])
            answer.workspace = _inside_quotes(folder)
        return state

    def _refuse(
        self, answer: Answer, chunk: Chunk, error: AgentGraphError, totals: Answers
    ) -> None:
        totals.errors[error.code] += 1
        place = place_of(answer.number, chunk.file_of(answer.number))
        totals.first_errors.setdefault(error.code, f"{place}: {error.message}")
        answer.text += (
            b',"error":' + json_bytes({"code": error.code, "message": error.message}) + _END
        )
        if answer.row is not None:
            answer.row = answer.row._replace(error=f"{error.code}: {error.message}")

    def _conclude(
        self, chunk: Chunk, totals: Answers, flowing: list[Answer], decided: Decided
    ) -> None:
        answer: Answer
        explains, dead_ends = (
            self._job.explain,
            decided.first_dead_ends() if self._writes_rows else None,
        )
        for at, is_selected in enumerate(decided.selected):
            answer, decision = flowing[at], decided.decisions[at]
            if not is_selected:
                answer.text, answer.row = b"", None
            elif not answer.is_copy:
                if explains:
                    answer.tail = b',"explanation":' + self._explanation(answer.line) + _END
                ranked = self._finish(answer, decision, totals.tally)
                if dead_ends and answer.row is not None:
                    answer.row = answer.row.answered(
                        decision, answer.revision, ranked, dead_ends[at]
                    )
                if answer.parts is not None:
                    self._layouts.notice(answer.parts, decision)
        if self._job.writes is None:  # counts need them only for ties, but parsing twice is dear
            self._needs_revisions = 2 * sum(each.has_tie for each in decided.decisions) > len(
                flowing
            )
        if null := decided.first_null():
            answer = flowing[null[0]]
            totals.null = answer.number, null[1]
        if self._job.counts:
            examples = partial(_example, chunk, flowing)
            totals.census = decided.census([answer.weight for answer in flowing], examples)

    def _finish(self, answer: Answer, decision: Decision, tally: Tally) -> Ranking:
        if answer.revision or decision.has_tie:
            revision = answer.revision or self._projection.revision(self._state(answer.line))
            ranked = rank(decision.candidates, revision, LISTED if self._writes_lines else 1)
        else:  # only counts are wanted, and no Route id bears on them
            ranked = [("", each) for each in decision.candidates[:1]]
        if self._writes_lines:
            evaluation = self._templates.evaluation(decision, answer.revision, ranked)
            if ranked and self._adds_routes:
                route = self._templates.route(*ranked[0], answer.revision, answer.workspace)
                evaluation += b',"route":' + route
            answer.text = b"".join((answer.text, b',"evaluation":', evaluation, answer.tail))
        has_codes = decision.diagnostics or len(decision.candidates) > LISTED
        codes = diagnostic_codes(decision) if has_codes else ()
        tally[decision.status, ranked[0][1].key if ranked else None, codes] += 1
        return ranked

    def _explanation(self, line: bytes) -> bytes:
        from agent_graph.explanation.explainer import Explainer

        return json_bytes(Explainer(self._projection, self._state(line)).explain().to_dict())

    def _state(self, line: bytes) -> State:
        """Few lines are needed again, so they are parsed again, and no state is kept."""
        return state_of(self._job.reading.plain(parse_line(line)), self._job.program)


def _example(chunk: Chunk, flowing: list[Answer], row: int) -> Example:
    answer: Answer = flowing[row]
    return Example(answer.number, chunk.file_of(answer.number), answer.line)


def _inside_quotes(text: str) -> bytes:
    return json_bytes(text)[1:-1]
