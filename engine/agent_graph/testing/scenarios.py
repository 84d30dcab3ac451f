"""Playing a scenario: its moves are made on a Run in memory, and checked one by one."""

from collections.abc import Iterator
from dataclasses import replace

from agent_graph.analysis.run_stories import how_it_stands
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas.properties import CHECKS
from agent_graph.records.state import State
from agent_graph.records.testing import Mismatch
from agent_graph.runs.moves import Move, Playing, RunState
from agent_graph.search.conditions import Conditions
from agent_graph.search.goals import Goal
from agent_graph.search.runs.host import host_of
from agent_graph.testing.cases import Case, Evaluator, mismatches_in

# These refusals mean that the Graph or its policy has since barred the way.
_NOT_OFFERED = (
    "route-stale", "attempts-exhausted", "outcome-unhandled", "claim-stale",
    "evidence-foreign", "evidence-missing", "same-person",
    "run-finished", "run-busy", "run-recovering", "run-committed",
)  # fmt: skip


class Play:
    """One playing of a scenario. `states` gathers every state on the way."""

    def __init__(self, case: Case, graph: Evaluator, budget: Budget) -> None:
        self._case = case
        self._graph = graph
        self._budget = budget
        document = case.document
        program = graph._program
        if not isinstance(program, AgentGraphProgram):
            message = f"{case.graph} is an execution graph; a scenario needs a Provider"
            raise document.error("operation-unsupported", message)
        self._program = program
        self._moves = document.value["moves"]
        if not any(move.get(check) for move in self._moves for check in CHECKS):
            message = f"this scenario checks nothing; give a move one of {', '.join(CHECKS)}"
            raise document.error("schema-invalid", message, ("moves",), on_key=True)
        self._host = host_of(program, document)
        self._conditions = Conditions(program, document, program.definitions.policy.facts)
        self._goals = {
            (index, check): self._conditions.goal(move[check], ("moves", index, check))
            for index, move in enumerate(self._moves)
            for check in ("holds", "possible")
            if check in move
        }
        is_guarded = document.value.get("guarded", True)
        try:
            self._run = Playing.start(program, case.state, is_guarded=is_guarded)
        except AgentGraphError as error:
            is_of_entry = error.code == "entry-missing" and "entry" in document.value
            field = "entry" if is_of_entry else "facts"
            at = (field,) if field in document.value else ()
            raise document.error(error.code, error.message, at) from error
        self.states: list[State] = [case.state]

    def first_failure(self) -> tuple[list[Mismatch], Pointer]:
        """Make the moves up to the first that fails, and give its mismatches and its place."""
        document = self._case.document
        passing = _NOT_OFFERED if document.value.get("passesIfNotOffered") else ()
        for index, move in enumerate(self._moves):
            if (refusal := self._make(move)) and refusal.code in passing:
                break
            if found := list(self._mismatches(index, move, refusal)):
                line = document.source(at := ("moves", index)).rpartition(":")[2]
                place = f"move {index + 1} (line {line})"
                return [replace(m, expectation=f"{place}, {m.expectation}") for m in found], at
        return [], ()

    def _make(self, move: Move) -> AgentGraphError | None:
        try:
            self._run = self._run.after(move)
        except AgentGraphError as refusal:
            return refusal
        self.states.append(self._run.head.state)
        return None

    def _mismatches(
        self, index: int, move: Move, refusal: AgentGraphError | None
    ) -> Iterator[Mismatch]:
        if (refusal and refusal.code) != move.get("refused"):
            yield Mismatch("refused", move.get("refused"), refusal and f"{refusal.code}: {refusal}")
            return
        if "expect" in move:
            yield from mismatches_in(move["expect"], self._graph, self.states[-1])
        holds = self._goals.get((index, "holds"))
        if holds and not holds(self._program.run(RunState(self._run))):
            actual = how_it_stands(move["holds"], self._run)
            yield Mismatch("holds", move["holds"], actual)
        if "possible" in move and (obstacle := self._obstacle(self._goals[index, "possible"])):
            yield Mismatch("possible", move["possible"], obstacle)

    def _obstacle(self, goal: Goal) -> Json:
        """Why no further moves are known to lead to the goal, or None if some do."""
        from agent_graph.search.runs.diagrams import bounded
        from agent_graph.search.runs.explorer import RunModel
        from agent_graph.search.runs.space import RunSpace

        def obstacle() -> str | None:
            space = RunSpace(self._program, self._host, [self._conditions], self._run)
            model = RunModel(space, self._run)
            milestones = self._conditions.milestones
            if not model.explorer(milestones).reachable & goal(space.top):
                return "no further moves lead there"
            if not model.explorer(milestones, if_sure=True).reachable & goal(space.top):
                return "it is unknown: it turns on facts that no real Run is known to take"
            return None

        try:
            return bounded(obstacle, self._budget)
        except (OutOfBudgetError, MemoryError):
            return "it is unknown: the search ran out of budget"
