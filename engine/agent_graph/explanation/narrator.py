"""Putting an explanation into words. The first line is the answer."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from agent_graph.core.keys import short_name
from agent_graph.core.lazy import cached_property
from agent_graph.core.text import listed, one_line
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.program import Candidate
from agent_graph.evaluator.session.trace import Firing, Place, Trace
from agent_graph.explanation.grounds import Grounds
from agent_graph.explanation.rows import Link, RowWriter, folded
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Change, Remedy, Row, Story
from agent_graph_rulesets.edges import Repeated
from agent_graph_rulesets.language import SETBACKS, UNDECIDED, Availability, Outcome, Status
from agent_graph_rulesets.ranking import decided_by

MOST_CHANGES = 6


class Advice(NamedTuple):
    """A remedy, with the finished nodes that it undoes; or why there is none, under a `heading`."""

    remedy: Remedy | None = None
    undone: Sequence[str] = ()
    no_remedy_message: str | None = None
    heading: str = "No remedy"

    @classmethod
    def not_sought(cls, how_to_get_it: str) -> "Advice":
        return cls(no_remedy_message=how_to_get_it, heading="Remedy not sought")


@dataclass(frozen=True)
class Narrator:
    root: Path
    outline: Outline
    trace: Trace
    evaluation: Evaluation
    ranked: list[Candidate]
    key: str | None
    grounds: Grounds
    advice: Advice
    link: Link = lambda key, name: name
    was_tried: bool = False  # only a Run's events can tell

    def __call__(self, unfold: bool) -> Story:
        lead, changes, caveats = self.remedy()
        shown = changes if unfold else changes[:MOST_CHANGES]
        if len(shown) < len(changes):
            shown.append(f"and {len(changes) - len(shown):,} more")
        steps = [f"{lead} {shown[0]}"] if len(shown) == 1 else [lead, *(f"  {s}" for s in shown)]
        rows = self.rows(cites_all=unfold)
        closing = filter(None, [*self.offers(), self.stalled(), *steps, *caveats])
        rows = rows if unfold else folded(rows)
        return Story(self.headline(), tuple(self.intro()), tuple(rows), tuple(closing))

    @property
    def subject(self) -> str | None:
        """The node that was asked about or, for a status, where the Graph is stuck or has ended."""
        return self.key or self._answer[1]

    def headline(self, *, cites: bool = True) -> str:
        return f"{self._answer[0]} ({self.source})" if cites and self.source else self._answer[0]

    @cached_property
    def source(self) -> str | None:
        return self._source(self.outline.nodes[self._answer[1]].place) if self._answer[1] else None

    def sources(self) -> Iterator[str]:
        """Where the node that was asked about is defined, and the one that the headline blames."""
        for key in dict.fromkeys(filter(None, [self.key, self._answer[1]])):
            name = short_name(key, self.evaluation.graph)
            yield f"{name} is defined at {self._source(self.outline.nodes[key].place)}"

    def intro(self) -> Iterator[str]:
        """The node's description, its Gate's prompt and its reason, in the author's own words."""
        node = self.outline.nodes[self.key] if self.key else None
        if node and node.description:
            yield f"{self._name(node.key)}: {one_line(node.description)}"
        if node and node.prompt:
            yield f"It asks: {one_line(node.prompt)}"
        if self._candidate and self._candidate.hint and not self._is_offered_again(self._candidate):
            yield f"Reason: {one_line(self._candidate.hint)}"

    def rows(self, *, cites_all: bool) -> list[Row]:
        def cite(firing: Firing, routine: bool) -> str:
            if routine and not cites_all:
                return ""
            return "" if (source := self._source(firing.place)) == self.source else f" ({source})"

        writer = RowWriter(self.trace, self.outline, self._name, self.link, cite)
        obstacles = [] if self._obstacles == [self.key] else self._obstacles
        rows = writer.rows(self.grounds.steps, self.key, obstacles)
        is_unreached = self.key and self.key not in self.trace.outcomes
        if self.key and is_unreached and self._name(self.key) not in (row.name for row in rows):
            note = f"no open edge leads to it ({self._source(self.outline.nodes[self.key].place)})"
            rows.append(Row(self._name(self.key), "not reached", (note,)))
        return rows

    def offers(self) -> Iterator[str]:
        """Every other node that is offered, and how the subject ranks among them."""
        candidate = self._candidate
        if not (others := [each for each in self.ranked if each is not candidate]):
            return
        names = (
            self._name(each.key)
            + (" (needs a user)" if each.availability is Availability.REQUIRES_USER else "")
            for each in others
        )
        yield f"{'Also offered' if candidate else 'Offered now'}: {', '.join(names)}"
        if not candidate:
            return
        is_primary, rival = candidate is self.ranked[0], self._name(others[0].key)
        match decided_by([candidate, others[0]]), is_primary:
            case "availability", True:
                yield f"It comes before {rival}, which needs a user."
            case "priority", True:
                yield f"It comes before {rival}, by priority."
            case _, True:
                tied = [each.key for each in others if each.standing == candidate.standing]
                yield (
                    f"It ties with {self._names(tied)}."
                    " Only the Route id put it first, and that varies with the state."
                )
            case "availability", False:
                yield f"The primary Route is {rival}: it needs no user."
            case "priority", False:
                yield f"The primary Route is {rival}: it has priority."
            case _:
                yield f"The primary Route is {rival}: the Route id broke their tie."

    def stalled(self) -> str | None:
        """For the primary Route only: a sentence on the dead ends that other work hides."""
        if not (self.ranked and self._candidate is self.ranked[0] and self.trace.dead_ends):
            return None
        ends = self._outcomes([end.node for end in self.trace.dead_ends])
        return f"Stalled: {ends}, and nothing follows."

    def remedy(self) -> tuple[str, list[str], list[str]]:
        """The remedy in three parts: its opening words, its changes, and any caveats."""
        remedy, undone, no_remedy_message, _ = self.advice
        if not remedy:
            return "", [], [no_remedy_message] if no_remedy_message else []
        changes = [str(self._linked(change)) for change in remedy.changes]
        caveats = [f"That undoes finished work: {self._names(undone)}."] if undone else []
        return "To get there:" if self.key else "To get moving:", changes, caveats

    @cached_property
    def _candidate(self) -> Candidate | None:
        return next((each for each in self.ranked if each.key == self.key), None)

    def _is_offered_again(self, candidate: Candidate) -> bool:
        """A reason code is worded for the first attempt, and may be untrue of a later one."""
        settled = self.trace.firings[self.trace.outcomes[candidate.key]]
        return self.was_tried or isinstance(settled.rule.then, Repeated)

    @cached_property
    def _obstacles(self) -> list[str]:
        """The blockers, and the nodes that hold up a blocking Subgraph call. Setbacks are first."""
        blockers, firings = self.grounds.blockers, self.trace.firings
        if self.key is None:
            return blockers
        calls = tuple(f"{key}>" for key in blockers if self.trace.outcome(key) in UNDECIDED)
        told = (key for step in self.grounds.steps if (key := firings[step].node))
        inner = (key for key in told if key.startswith(calls) and self._goes_no_further(key))

        def sort_key(key: str) -> tuple[bool, ...]:
            outcome, is_call = self.trace.outcome(key), self.outline.nodes[key].role == "call"
            return outcome not in SETBACKS, outcome in UNDECIDED, is_call

        return sorted(dict.fromkeys([*blockers, *inner]), key=sort_key)

    def _goes_no_further(self, key: str) -> bool:
        is_open = (self.trace.is_open(edge.key) for edge in self.outline.outgoing[key])
        return self.trace.outcome(key) not in (None, Outcome.COMPLETED) and not any(is_open)

    @cached_property
    def _answer(self) -> tuple[str, str | None]:
        """The answer, and the node whose place in the source goes with it."""
        if self.key is None:
            return self._status()
        name, outcome = self._name(self.key), self.evaluation.outcome
        if candidate := self._candidate:
            rank = "is next" if candidate is self.ranked[0] else "is offered"
            waits = candidate.availability is Availability.REQUIRES_USER
            return f"{name} {rank}{', and waits for a user' if waits else ''}", self.key
        reason, subject = self._absence(self.key)
        if outcome not in (None, Outcome.COMPLETED):
            reason += f"; {self.evaluation.graph} has ended as {outcome}"
        return f"{name} is not offered: {reason}", subject

    def _absence(self, key: str) -> tuple[str, str]:
        if self.grounds.ended_by is not None:
            return self.trace.firings[self.grounds.ended_by].because, key
        if outcome := self.trace.outcome(key):
            node = self.outline.nodes[key]
            if node.is_offerable:
                return f"it is {outcome}", key
            return f"it is reached, but a {node.kind} is never a Route", key
        if not (causes := self._innermost()):
            return f'it cannot be reached from the entry "{self.evaluation.entry}"', key
        awaited = [each for each in causes if self.trace.outcome(each) in UNDECIDED]
        stopped = self._outcomes(key for key in causes if self.trace.outcome(key) not in UNDECIDED)
        waiting = f"it waits for {self._names(awaited)}"
        if not awaited:
            return f"it was never reached, because {stopped}", causes[0]
        return f"{stopped}, and {waiting}" if stopped else waiting, causes[0]

    def _status(self) -> tuple[str, str | None]:
        graph, outcome, causes = self.evaluation.graph, self.evaluation.outcome, self._obstacles
        first = causes[0] if causes else None
        if self.evaluation.status_code is Status.COMPLETE:
            verdict = self.trace.firings[self.trace.verdicts[None]]
            end = str(self.trace.firings[verdict.causes[0]].node)
            if outcome is Outcome.COMPLETED:
                return f"{graph} is complete: {self._name(end)} ends it as {outcome}", end
            return f"{graph} has ended as {outcome}: the work is over at {self._name(end)}", end
        if self.evaluation.status_code is Status.BLOCKED:
            if first not in self.trace.outcomes:
                joins = self._names(causes)
                return f"{graph} is blocked: only some of the edges into {joins} are open", first
            return f"{graph} is blocked: {self._outcomes(causes)}, and nothing follows", first
        return f"{graph} is in error: {self.evaluation.diagnostics[-1].message}", first

    def _innermost(self) -> list[str]:
        """The obstacles, less each Subgraph call that has an obstacle inside it."""
        callers = {caller for key in self._obstacles for caller in self.outline.callers(key)}
        return [key for key in self._obstacles if key not in callers]

    def _outcomes(self, keys: Iterable[str]) -> str:
        """Such as "lint has failed and test is skipped"."""
        words = ((self._name(key), self.trace.outcome(key)) for key in keys)
        return listed(f"{name} {'has' if end == 'failed' else 'is'} {end}" for name, end in words)

    def _linked(self, change: Change) -> Change:
        is_of_node = change.part == "outcome"
        return replace(change, name=self.link(change.name, change.name)) if is_of_node else change

    def _names(self, keys: Iterable[str]) -> str:
        return listed(map(self._name, keys))

    def _name(self, key: str) -> str:
        return self.link(key, short_name(key, self.evaluation.graph))

    def _source(self, place: Place) -> str:
        return str(place).removeprefix(os.path.join(self.root, ""))
