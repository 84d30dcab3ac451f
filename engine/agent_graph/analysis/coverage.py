"""Coverage, measured from firings, and the states that would complete it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from agent_graph.analysis.coverage_goals import Target, coverage_targets
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.records.state import State
from agent_graph.records.testing import Coverage, CoverageGoal
from agent_graph.search.finder import Answer, Search, find_state

Selection = tuple[str, str]  # a Graph's id, and an entry


class Witness(NamedTuple):
    """A state that was found for `goal`, and all the missing targets that it meets."""

    goal: CoverageGoal
    state: State
    meets: list[Target]


class CoverageMeter:
    def __init__(self, programs: Iterable[AgentGraphProgram]) -> None:
        self.programs = {(program.graph, program.entry): program for program in programs}
        self._targets = {name: coverage_targets(each) for name, each in self.programs.items()}
        self._covered: set[Target] = set()
        self._answers: dict[Target, Answer] = {}

    def add(self, selection: Selection, state: State) -> None:
        if program := self.programs.get(selection):
            self._covered.update(self._met(state, program.run(SingleState(state))))

    def witnesses(self) -> list[Witness]:
        """Few states that, together, meet every missing goal for which one can be found."""
        found: list[Witness] = []
        met = set(self._covered)
        for selection, targets in self._targets.items():
            program = self.programs[selection]
            for target in targets:
                if target in met or self._answers.get(target, Answer.FOUND) is not Answer.FOUND:
                    continue
                search = find_state(program, target.sought) if target.sought else _initial(program)
                self._answers[target] = search.answer
                if search.seen:
                    meets = self._met(search.state, search.seen)
                    found.append(Witness(target.goal, search.state, meets))
                    met.update(meets)
        return _without_needless(found)

    def report(self) -> Coverage:
        self.witnesses()
        targets = (target for each in self._targets.values() for target in each)
        unmet = [
            (each.goal, self._answers.get(each)) for each in targets if each not in self._covered
        ]
        missing = tuple(goal for goal, answer in unmet if answer is not Answer.IMPOSSIBLE)
        impossible = tuple(goal for goal, answer in unmet if answer is Answer.IMPOSSIBLE)
        unknown = tuple(goal for goal, answer in unmet if answer is Answer.UNKNOWN)
        covered, total = len(self._covered), len(self._covered) + len(missing)
        percent = 1000 * covered // total / 10  # rounded down, so that 100 means all
        return Coverage(covered, total, percent, missing, impossible, unknown)

    def _met(self, state: State, top: Scope) -> list[Target]:
        """A frame that a Subgraph call opened counts for the Graph and entry that were called."""
        met = (
            target
            for scope in top.walk()
            for target in self._targets.get(
                (scope.frame.graph.definition.id, scope.frame.entry), ()
            )
            if target not in self._covered
            and (target.sought(scope) if target.sought else state == State())
        )
        return list(dict.fromkeys(met))


def _initial(program: AgentGraphProgram) -> Search:
    return Search(Answer.FOUND, seen=program.run(SingleState(State())))


def _without_needless(witnesses: list[Witness]) -> list[Witness]:
    counts = Counter(goal for witness in witnesses for goal in witness.meets)
    needed = []
    for witness in witnesses:
        if all(counts[goal] > 1 for goal in witness.meets):
            counts.subtract(witness.meets)
        else:
            needed.append(witness)
    return needed
