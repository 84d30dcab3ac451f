"""Coverage, measured from firings, and the states that would complete it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from agent_graph.analysis.coverage_goals import Target, coverage_targets
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.state import State
from agent_graph.records.testing import Coverage, CoverageGoal
from agent_graph.search.budget import Budget
from agent_graph.search.finder import Answer, Search
from agent_graph.search.starts import Start, starts_of, survey_all

Selection = tuple[str, str]  # a Graph's id, and an entry


class Witness(NamedTuple):
    """A state that was found for `goal`, and all the missing targets that it meets."""

    goal: CoverageGoal
    state: State
    meets: list[Target]


class CoverageMeter:
    def __init__(self, definitions: Definitions, budget: Budget) -> None:
        starts = starts_of(definitions, definitions.selected(None))
        self.starts = {(start.graph.definition.id, start.entry): start for start in starts}
        self._budget = budget
        self._targets = {name: coverage_targets(each) for name, each in self.starts.items()}
        self._covered: set[Target] = set()
        self._answers: dict[Target, Answer] = {}

    def add(self, selection: Selection, states: list[State]) -> None:
        if not states:
            return
        program = self.starts[selection].program
        if State() in states:
            self._covered.update(self._met(program.run(SingleState(State())), is_empty=True))
        top = program.run(MaskReader(program.fact_paths, states))
        self._covered.update(self._met(top, is_empty=False))

    def witnesses(self) -> list[Witness]:
        """Few states that, together, meet every missing goal for which one can be found."""
        self._survey()
        found: list[Witness] = []
        met = set(self._covered)
        for selection, targets in self._targets.items():
            for target in targets:
                if target in met or self._answers.get(target, Answer.FOUND) is not Answer.FOUND:
                    continue
                search = self._search(self.starts[selection], target)
                self._answers[target] = search.answer
                for top in search.seen:
                    meets = self._met(top, is_empty=search.state == State())
                    found.append(Witness(target.goal, search.state, meets))
                    met.update(meets)
        return _without_needless(found)

    def report(self) -> Coverage:
        self._survey()
        targets = (target for each in self._targets.values() for target in each)
        unmet = [
            (each.goal, self._answers.get(each)) for each in targets if each not in self._covered
        ]
        missing = tuple(goal for goal, answer in unmet if answer is not Answer.IMPOSSIBLE)
        impossible = self._of_every_entry(g for g, answer in unmet if answer is Answer.IMPOSSIBLE)
        unknown = tuple(goal for goal, answer in unmet if answer is Answer.UNKNOWN)
        covered, total = len(self._covered), len(self._covered) + len(missing)
        percent = 1000 * covered // total / 10  # rounded down, so that 100 means all
        return Coverage(covered, total, percent, missing, impossible, unknown)

    def _of_every_entry(self, impossible: Iterable[CoverageGoal]) -> tuple[CoverageGoal, ...]:
        """A goal that another entry can meet belongs to that entry, and is not worth a mention."""
        alike: dict[CoverageGoal, list[CoverageGoal]] = {}
        for goal in impossible:
            source = "" if goal.goal == "ranking" else goal.source  # its source is the entry's line
            alike.setdefault(replace(goal, entry="", source=source), []).append(goal)
        entries = Counter(graph for graph, _ in self.starts)
        return tuple(
            goals[0]
            for goals in alike.values()
            if len({each.entry for each in goals}) == entries[goals[0].graph]
        )

    def _survey(self) -> None:
        """Find out which of the missing goals are possible."""
        asked = {
            target: (self.starts[selection], target.question)
            for selection, targets in self._targets.items()
            for target in targets
            if target.question and target not in self._covered and target not in self._answers
        }
        searches = survey_all(list(asked.values()), self._budget)
        self._answers.update(zip(asked, (search.answer for search in searches), strict=True))

    def _search(self, start: Start, target: Target) -> Search:
        if not target.question:
            return Search(Answer.FOUND, seen=(start.program.run(SingleState(State())),))
        return start.find(target.question.goal, self._budget)

    def _met(self, top: Scope, *, is_empty: bool) -> list[Target]:
        """A frame that a Subgraph call opened counts for the Graph and entry that were called."""
        met = (
            target
            for scope in top.walk()
            for target in self._targets[scope.frame.graph.definition.id, scope.frame.entry]
            if target not in self._covered
            and (scope.entered & target.question.goal(scope) if target.question else is_empty)
        )
        return list(dict.fromkeys(met))


def _without_needless(witnesses: list[Witness]) -> list[Witness]:
    counts = Counter(goal for witness in witnesses for goal in witness.meets)
    needed = []
    for witness in witnesses:
        if all(counts[goal] > 1 for goal in witness.meets):
            counts.subtract(witness.meets)
        else:
            needed.append(witness)
    return needed
