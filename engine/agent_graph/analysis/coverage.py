"""Coverage, measured from firings, and the states that would complete it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from agent_graph.analysis.coverage_goals import CoverageGoal, coverage_goals
from agent_graph.core.serialisation import Record
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram, programs_of
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.state import State
from agent_graph.search.finder import Answer, Search
from agent_graph.search.goals import Observation

Selection = tuple[str, str]  # a Graph's id, and an entry


@dataclass(frozen=True)
class Coverage(Record):
    """`impossible` goals are not in `total`. `unknown` ones are, and are `missing` too."""

    covered: int
    total: int
    percent: float
    missing: tuple[CoverageGoal, ...]
    impossible: tuple[CoverageGoal, ...]
    unknown: tuple[CoverageGoal, ...]

    def reaches(self, percent: float) -> bool:
        return 100 * self.covered >= percent * self.total


class Witness(NamedTuple):
    """A state that was found for `goal`, and all the missing goals that it meets."""

    goal: CoverageGoal
    state: State
    meets: list[CoverageGoal]


class CoverageMeter:
    def __init__(self, programs: Iterable[AgentGraphProgram]) -> None:
        self.programs = {(program.graph, program.entry): program for program in programs}
        self._goals = {name: coverage_goals(program) for name, program in self.programs.items()}
        self._covered: set[CoverageGoal] = set()
        self._answers: dict[CoverageGoal, Answer] = {}

    @classmethod
    def of(cls, definitions: Definitions) -> "CoverageMeter":
        return cls(programs_of(definitions, definitions.graphs.values()))

    def add(self, selection: Selection, state: State) -> None:
        if program := self.programs.get(selection):
            self._covered.update(self._met(state, Observation(*program.trace(state))))

    def witnesses(self) -> list[Witness]:
        """Few states that, together, meet every missing goal for which one can be found."""
        found: list[Witness] = []
        met = set(self._covered)
        for selection, goals in self._goals.items():
            for goal in goals:
                if goal in met or self._answers.get(goal, Answer.FOUND) is not Answer.FOUND:
                    continue
                search = self._search(self.programs[selection], goal)
                self._answers[goal] = search.answer
                if search.seen:
                    state = search.state or State()
                    found.append(Witness(goal, state, self._met(state, search.seen)))
                    met.update(found[-1].meets)
        return _without_needless(found)

    def report(self) -> Coverage:
        self.witnesses()
        goals = [goal for each in self._goals.values() for goal in each]
        impossible = tuple(g for g in goals if self._answers.get(g) is Answer.IMPOSSIBLE)
        missing = tuple(
            goal
            for goal in goals
            if goal not in self._covered and self._answers.get(goal) is not Answer.IMPOSSIBLE
        )
        unknown = tuple(goal for goal in missing if self._answers.get(goal) is Answer.UNKNOWN)
        covered, total = len(self._covered), len(goals) - len(impossible)
        percent = 1000 * covered // total / 10  # rounded down, so that 100 means all
        return Coverage(covered, total, percent, missing, impossible, unknown)

    def _search(self, program: AgentGraphProgram, goal: CoverageGoal) -> Search:
        if goal.sought:
            return program.finder.find(goal.sought)
        return Search(Answer.FOUND, seen=Observation(*program.trace(State())))

    def _met(self, state: State, seen: Observation) -> list[CoverageGoal]:
        """A frame that a Subgraph call opened counts for the Graph and entry that were called."""
        met: dict[CoverageGoal, None] = {}
        for caller, position in seen.trace.verdicts.items():
            frame = seen.trace.firings[position].fields
            view = seen.within(caller)
            for goal in self._goals.get((str(frame["graph"]), str(frame["entry"])), ()):
                if goal not in self._covered and (
                    goal.sought.met(view) if goal.sought else state == State()
                ):
                    met[goal] = None
        return list(met)


def _without_needless(witnesses: list[Witness]) -> list[Witness]:
    counts = Counter(goal for witness in witnesses for goal in witness.meets)
    needed = []
    for witness in witnesses:
        if all(counts[goal] > 1 for goal in witness.meets):
            counts.subtract(witness.meets)
        else:
            needed.append(witness)
    return needed
