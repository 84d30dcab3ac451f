"""The states of a chunk, replayed one by one through an execution graph."""

from collections.abc import Callable, Iterable
from itertools import repeat

from agent_graph.batch.census import Census, Example
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.interface import Program
from agent_graph.evaluator.program.outline import Outline
from agent_graph.records.explanation import DeadEnd
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, find


def ledger_paths(outline: Outline) -> dict[str, list[str]]:
    """The fact paths that a replay reads, each with its segments."""
    names = (outline.nodes[key].id for key in outline.offerable)
    return {f"visits.{name}": ["visits", name] for name in names}


class Replayed:
    """It is never `blocked`, so it has no dead ends. Without `is_counted` it only decides."""

    def __init__(self, program: Program, states: Iterable[State], *, is_counted: bool) -> None:
        self._paths, self._census = ledger_paths(program.outline), Census()
        self.decisions: list[Decision] = []
        for state in states:
            self.decisions.append(
                self._count(program, state) if is_counted else program.decide(state)
            )
        self.selected: Iterable[bool] = repeat(True, len(self.decisions))

    def census(self, weights: list[int], examples: Callable[[int], Example]) -> Census:
        waiting = self._census.waiting
        for key, group in waiting.items():  # until now, an example had only its row
            waiting[key] = group._replace(first=examples(group.first.line))
        return self._census

    def first_dead_ends(self) -> list[DeadEnd | None]:
        return [None] * len(self.decisions)

    def first_null(self) -> None:
        return None

    def _count(self, program: Program, state: State) -> Decision:
        decision, trace = program.trace(state)
        census = self._census
        census.add_trace(decision, trace, Example(len(self.decisions), None, b""))
        census.paths_seen.update(
            path for path, way in self._paths.items() if find(state.facts, way) is not ABSENT
        )
        return decision
