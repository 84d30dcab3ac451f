"""Searching every state for those that two versions of a Graph treat differently."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

from agent_graph.analysis.behaviour import Observer
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet, grouped, union
from agent_graph.records.remedy import Remedy
from agent_graph.search.budget import Budget
from agent_graph.search.finder import Answer, StateFinder

Subject = str | None  # a node's key, or None for the status
_Differences = dict[Subject, list[tuple[StateSet, StateSet]]]
"""The states in which a subject differs are those in both sets of some pair."""


class Witnesses:
    """A small state for each subject that differs, unless another shows it. Smallest first."""

    def __init__(self, before: Observer, after: Observer, budget: Budget) -> None:
        self._before, self._after, self._budget = before, after, budget
        self._finder = StateFinder(before.program, after.program)
        self._differences = lru_cache(maxsize=2)(self._compare)  # of formulas, and of a real state
        self._shown: set[Subject] = set()
        self._found: list[Remedy] = []
        self.is_complete = True
        keys = [*before.program.outline.offerable, *after.program.outline.offerable]
        self._bisect([*dict.fromkeys(keys), None])
        self.states = [each.state for each in sorted(self._found, key=lambda r: len(r.changes))]

    def _bisect(self, subjects: list[Subject]) -> None:
        """One proof clears a whole group of subjects, and most groups are alike in both."""
        subjects = [subject for subject in subjects if subject not in self._shown]
        goal = partial(self._differing, subjects)
        if len(subjects) == 1:
            search = self._finder.find(goal, self._budget, is_one_of_many=True)
            self.is_complete &= search.answer is not Answer.UNKNOWN
            if search.remedy:
                self._found.append(search.remedy)
                differences = self._differences(*search.seen)
                self._shown.update(each for each in differences if _either(differences[each]))
        elif subjects and not self._finder.rules_out(goal, self._budget):
            self._bisect(subjects[: len(subjects) // 2])
            self._bisect(subjects[len(subjects) // 2 :])

    def _differing(self, subjects: list[Subject], before: Scope, after: Scope) -> StateSet:
        differences = self._differences(before, after)
        return _either(pair for subject in subjects for pair in differences.get(subject, ()))

    def _compare(self, before: Scope, after: Scope) -> _Differences:
        # Whether the Graph is still running is factored out. It bears on every offer, so a change
        # near the end would otherwise make the formulas of all the nodes differ.
        old = self._before.offers(before._replace(running=EVERY))
        new = self._after.offers(after._replace(running=EVERY))
        both = before.running & after.running
        only_old, only_new = before.running & ~after.running, after.running & ~before.running
        differences: _Differences = {None: []}
        for aspect in old | new:
            was, now = old.get(aspect, NONE), new.get(aspect, NONE)
            pairs = [(both, _unlike(was, now)), (only_old, was), (only_new, now)]
            differences.setdefault(aspect[0], []).extend(pairs)
        one, other = before.frame.result, after.frame.result
        partitions: list[tuple[Partition[Any], Partition[Any]]]
        partitions = [(one.status, other.status), (one.outcome, other.outcome)]
        for first, second in partitions:
            unlike = (_unlike(first.get(k, NONE), second.get(k, NONE)) for k in {**first, **second})
            differences[None].append((EVERY, union(unlike)))
        return differences


def _unlike(one: StateSet, other: StateSet) -> StateSet:
    return one & ~other | other & ~one


def _either(pairs: Iterable[tuple[StateSet, StateSet]]) -> StateSet:
    return union(shared & rest for shared, rest in grouped(pairs).items())
