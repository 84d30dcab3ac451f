"""Write: from the masks of what was decided to the bytes of the answers.

An `AnswerWriter` makes templates, which are bytes with gaps. The kernel ranks each row's candidates
and fills the gaps in.
"""

import os
import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, Protocol

from agent_graph.batch.census import Mask
from agent_graph.batch.counts import ChunkResult
from agent_graph.batch.flow import ChunkDecisions
from agent_graph.batch.read import ChunkRows
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Record
from agent_graph.core.text import place_of
from agent_graph.evaluator.program import Candidate
from agent_graph.evaluator.projection import truncation
from agent_graph.evaluator.session.sets import at_least, flag, grouped, union
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.kernel import native
from agent_graph_rulesets.language import Outcome, Status
from agent_graph_rulesets.ranking import LISTED

_MARK = os.urandom(12).hex()  # no user's text has it


class Gap(StrEnum):
    """What the kernel fills in, by the letter that kernel/write.c knows. A digit is a column."""

    REVISION = "0"
    REFUSAL = "1"
    LABEL = "2"
    WORKSPACE = "3"
    NODE = "4"
    STEPS = "5"
    DECIDED_BY = "6"
    BLOCKERS = "7"
    DEAD_ENDS = "8"
    REMEDY = "9"
    LINE = "L"
    ROUTE_ID = "I"
    ROUTE = "R"
    PRIMARY = "P"
    ALTERNATIVES = "A"
    COUNT_OF_ALTERNATIVES = "C"
    NOTES = "N"

    def __bytes__(self) -> bytes:
        return b"\xff" + self.encode()

    @property
    def mark(self) -> Any:
        """The text that stands for this gap in a record."""
        return _MARK + self


_OF_EXPLANATIONS = f"{Gap.NODE}-{Gap.REMEDY}"
_WHOLE_VALUES = Gap.PRIMARY + Gap.ALTERNATIVES + Gap.COUNT_OF_ALTERNATIVES + Gap.NOTES
_MARKED = re.compile(f'"{_MARK}([{_WHOLE_VALUES}{_OF_EXPLANATIONS}])"|{_MARK}(.)'.encode())
TRUNCATION = truncation(Gap.COUNT_OF_ALTERNATIVES.mark)


def template_of(record: Record) -> bytes:
    """The template of a record that has a gap's `mark` in place of each value that varies."""
    return _MARKED.sub(b"\xff\\1\\2", json_bytes(record.to_dict()))


class AnswerWriter(Protocol):
    """Makes the templates of answers: bytes, with a `Gap` wherever rows differ."""

    most_listed: int

    def form(self, status: Status, outcome: Outcome | None, has_route: bool) -> bytes:
        """The template of a whole answer."""

    def candidate(self, candidate: Candidate) -> tuple[bytes, bytes]:
        """The templates of its summary and of its Route."""

    def notes(self, decided: ChunkDecisions) -> list[tuple[Mask, bytes]]:
        """What goes into `Gap.NOTES`, in order, for the rows of each mask."""

    def columns(
        self, rows: ChunkRows, decided: ChunkDecisions, answers: ChunkResult
    ) -> Sequence[Sequence[bytes]]:
        """What goes into `Gap.LABEL` and the gaps after it, by row."""

    def refusal(self, number: int, label: bytes, error: AgentGraphError) -> bytes: ...


def write(rows: ChunkRows, decided: ChunkDecisions, format: AnswerWriter | None) -> ChunkResult:
    """The chunk's answers and counts. With no `format`, only the counts."""
    packed = rows.packed
    offered = [mask for _, mask in decided.offers]
    if truncated := at_least(LISTED + 1, offered):
        decided.diagnostics.append((TRUNCATION, truncated))
    answers, with_route = _counts_of(rows, decided), flag(union(offered))
    forms = [
        (packed(mask & part), format.form(*verdict, has_route) if format else b"")
        for verdict, mask in decided.verdicts.items()
        for has_route, part in with_route.items()
    ]
    candidates = _candidates(rows, decided, format.candidate if format else lambda _: (b"", b""))
    notes = [(packed(mask), note) for mask, note in format.notes(decided)] if format else []
    columns = format.columns(rows, decided, answers) if format else []
    refusals = [b""] * rows.count
    if format and rows.refusals:
        forms.append((packed(sum(1 << row for row in rows.refusals)), bytes(Gap.REFUSAL)))
        for row, error in rows.refusals.items():
            refusals[row] = format.refusal(rows.chunk.first_line + row, columns[0][row], error)
    answers.output, times_primary = native.write(
        rows.chunk.first_line,
        tuple(map(tuple, [rows.revisions, refusals, *columns])),
        tuple(forms),
        candidates,
        tuple(notes),
        format.most_listed if format else 1,
    )
    for (candidate, _), times in zip(decided.offers, times_primary, strict=True):
        answers.by_node[candidate.key] += times
    return answers


def leading_candidates(rows: ChunkRows, decided: ChunkDecisions) -> list[tuple[Candidate, ...]]:
    """For each row, its first two candidates. The kernel ranks them, and writes their numbers."""
    offered = [each for each, _ in decided.offers]
    numbers = {each: b"%d" % at for at, each in enumerate(offered)}
    candidates = _candidates(rows, decided, lambda each: (numbers[each], b""))
    form = bytes(Gap.PRIMARY) + b"," + bytes(Gap.ALTERNATIVES) + b"\n"
    forms = ((rows.packed((1 << rows.count) - 1), form),)
    text, _ = native.write(0, (tuple(rows.revisions),), forms, candidates, (), 2)
    lines = text.splitlines()
    pairs = {line: tuple(offered[int(at)] for at in line.split(b",") if at) for line in set(lines)}
    return list(map(pairs.__getitem__, lines))


def _candidates(
    rows: ChunkRows, decided: ChunkDecisions, templates: Callable[[Candidate], tuple[bytes, bytes]]
) -> tuple[tuple[bytes, bytes, bytes, int, bytes], ...]:
    """The candidates, as the kernel takes them."""
    standings = {each.standing: at for at, (each, _) in enumerate(decided.offers)}
    return tuple(
        (
            rows.packed(mask),
            *templates(each),
            standings[each.standing],
            each.identity_start.encode(),
        )
        for each, mask in decided.offers
    )


def _counts_of(rows: ChunkRows, decided: ChunkDecisions) -> ChunkResult:
    answers = ChunkResult(
        census=decided.census, outcome_keys=rows.outcome_keys, warnings=decided.warnings
    )
    answers.lines = rows.states.bit_count() + len(rows.refusals)
    for (status, _), mask in decided.verdicts.items():
        answers.by_status[status.value] += mask.bit_count()
    by_code: dict[str, Mask] = grouped((each.code, mask) for each, mask in decided.diagnostics)
    answers.by_diagnostic.update({code: mask.bit_count() for code, mask in by_code.items()})
    for row, error in rows.refusals.items():
        number = rows.chunk.first_line + row
        answers.by_error[error.code] += 1
        place = place_of(number, rows.chunk.file_of(number))
        answers.first_errors.setdefault(error.code, f"{place}: {error.message}")
    return answers
