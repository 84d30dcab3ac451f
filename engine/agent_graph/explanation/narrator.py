"""Putting an explanation into words. The first line is the answer."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent_graph.core.text import listed
from agent_graph.evaluator.program.decision import Candidate
from agent_graph.evaluator.program.outline import Outline
from agent_graph.evaluator.session.trace import Firing, Place, Trace
from agent_graph.explanation.grounds import Grounds
from agent_graph.explanation.rows import folded, rows_of
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.remedy import Remedy
from agent_graph.records.story import Row, Story
from agent_graph_rulesets.ranking import decided_by
from agent_graph_rulesets.words import Availability, Outcome, Status

_MOST_LISTED = 6
_RANKINGS = {
    "availability": "It comes before {0}, which needs a user.",
    "priority": "It comes before {0}, by priority.",
    "route-id": "It ties with {0}. Only the Route id put it first, and that varies with the state.",
}


@dataclass(frozen=True)
class Narrator:
    root: Path
    outline: Outline
    trace: Trace
    evaluation: Evaluation
    ranked: list[Candidate]
    key: str | None
    grounds: Grounds
    remedy: Remedy | None

    def __call__(self, unfold: bool) -> Story:
        answer, subject = self._answer()
        cited = self._source(self.outline.nodes[subject].place) if subject else None

        def cite(firing: Firing, routine: bool) -> str:
            source = self._source(firing.place)
            return f" ({source})" if source != cited and (unfold or not routine) else ""

        notable = {self.key, *self.grounds.blockers}
        rows = rows_of(self.trace, self.outline, self.grounds.steps, notable, self._name, cite)
        is_unreached = self.key and self.key not in self.trace.outcomes
        if self.key and is_unreached and all(row.name != self._name(self.key) for row in rows):
            source = self._source(self.outline.nodes[self.key].place)
            rows.append(
                Row(self._name(self.key), "not reached", (f"no open edge leads to it ({source})",))
            )
        return Story(
            f"{answer} ({cited})" if cited else answer,
            tuple(self._authors_words()),
            tuple(rows if unfold else folded(rows)),
            (*self._ranking(), *self._advice(unfold)),
        )

    @property
    def _candidate(self) -> Candidate | None:
        return next((each for each in self.ranked if each.key == self.key), None)

    def _answer(self) -> tuple[str, str | None]:
        """The answer, and the node whose place in the source goes with it."""
        if self.key is None:
            return self._status()
        name = self._name(self.key)
        if candidate := self._candidate:
            rank = "is next" if candidate is self.ranked[0] else "is offered"
            waits = candidate.availability is Availability.REQUIRES_USER
            return f"{name} {rank}{', and waits for a user' if waits else ''}", self.key
        reason, subject = self._absence(self.key)
        return f"{name} is not offered: {reason}", subject

    def _absence(self, key: str) -> tuple[str, str]:
        blockers = self.grounds.blockers
        if self.grounds.ended_by is not None:
            return self.trace.firings[self.grounds.ended_by].because, key
        if outcome := self.trace.outcome(key):
            node = self.outline.nodes[key]
            if node.role in ("work", "gate"):
                return f"it is {outcome}", key
            return f"it is reached, but a {node.kind} is never a Route", key
        if not blockers:
            return f'it cannot be reached from the entry "{self.evaluation.entry}"', key
        undecided = Outcome.PENDING, Outcome.WAITING_USER
        if awaited := [each for each in blockers if self.trace.outcome(each) in undecided]:
            return f"it waits for {listed([self._name(each) for each in awaited])}", awaited[0]
        return f"it was never reached, because {self._outcomes(blockers)}", blockers[0]

    def _status(self) -> tuple[str, str | None]:
        graph, blockers = self.evaluation.graph, self.grounds.blockers
        first = blockers[0] if blockers else None
        if self.evaluation.status_code is Status.COMPLETE:
            verdict = self.trace.firings[self.trace.verdicts[None]]
            end = str(self.trace.firings[verdict.causes[0]].node)
            return (
                f"{graph} is complete: {self._name(end)} ends it as {self.evaluation.outcome}",
                end,
            )
        if self.evaluation.status_code is Status.BLOCKED:
            return f"{graph} is blocked: {self._outcomes(blockers)}, and nothing follows", first
        return f"{graph} is in error: {self.evaluation.diagnostics[-1].message}", first

    def _authors_words(self) -> Iterator[str]:
        if self.key and (description := self.outline.nodes[self.key].description):
            yield f"{self._name(self.key)}: {' '.join(description.split())}"
        if self._candidate and self._candidate.hint:
            yield f"Reason: {' '.join(self._candidate.hint.split())}"

    def _ranking(self) -> Iterator[str]:
        if not (candidate := self._candidate):
            return
        if candidate is not self.ranked[0]:
            reason = {"availability": "it needs no user", "priority": "it has priority"}.get(
                str(decided_by([self.ranked[0], candidate])), "the Route id broke their tie"
            )
            yield f"The primary Route is {self._name(self.ranked[0].key)}: {reason}."
        elif len(self.ranked) > 1:
            yield _RANKINGS[str(decided_by(self.ranked))].format(self._name(self.ranked[1].key))

    def _advice(self, unfold: bool) -> Iterator[str]:
        if not self.remedy:
            return
        lead = "To get there:" if self.key else "To get moving:"
        changes = list(map(str, self.remedy.changes))
        if len(changes) == 1:
            yield f"{lead} {changes[0]}"
            return
        shown = changes if unfold else changes[:_MOST_LISTED]
        yield from (lead, *(f"  {change}" for change in shown))
        if len(shown) < len(changes):
            yield f"  and {len(changes) - len(shown):,} more"

    def _outcomes(self, keys: list[str]) -> str:
        return listed([f"{self._name(key)} is {self.trace.outcome(key)}" for key in keys])

    def _name(self, key: str) -> str:
        return key.removeprefix(f"{self.evaluation.graph}/")

    def _source(self, place: Place) -> str:
        return str(place).removeprefix(os.path.join(self.root, ""))
