"""One traced evaluation, about which any number of questions can be asked."""

from agent_graph.core.errors import require_type
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.interface import require_key
from agent_graph.evaluator.program.projection import Projection
from agent_graph.evaluator.session.trace import Firing
from agent_graph.explanation.drawing.marks import state_marks
from agent_graph.explanation.drawing.picture import Marks
from agent_graph.explanation.grounds import GroundsFinder
from agent_graph.explanation.narrator import Advice, Narrator
from agent_graph.records.explanation import Explanation, Step
from agent_graph.records.state import State
from agent_graph.search.budget import Budget
from agent_graph_rulesets.ranking import decided_by, rank
from agent_graph_rulesets.words import Outcome, Status

_REMEDY_SECONDS = 30  # for all the remedies of one state


class Explainer:
    def __init__(self, projection: Projection, state: State) -> None:
        self.program = projection.program
        self._state = state
        self._budget = Budget(_REMEDY_SECONDS)
        revision = projection.revision(state)  # first: it refuses a state that is not JSON
        decision, self.trace = self.program.trace(state)
        ranked = rank(decision.candidates, revision, len(decision.candidates))
        self.evaluation = projection.evaluation(decision, revision, ranked)
        self.ranked = [candidate for _, candidate in ranked]

    @property
    def marks(self) -> Marks:
        return state_marks(self.program.outline, self.trace, self.ranked)

    def explain(self, key: str | None = None, *, with_remedy: bool = True) -> Explanation:
        narrator = self.narrator(key, with_remedy=with_remedy)
        return Explanation(
            self.evaluation,
            narrator.key,
            any(candidate.key == narrator.key for candidate in self.ranked),
            tuple(_step(self.trace.firings[position]) for position in narrator.grounds.steps),
            decided_by(self.ranked),
            tuple(narrator.grounds.blockers),
            tuple(self.trace.dead_ends),
            narrator.advice.remedy,
            narrator,
        )

    def narrator(self, key: str | None, *, with_remedy: bool, lack: str | None = None) -> Narrator:
        """`lack` is said in the place of a remedy that is not looked for."""
        require_type(str | None, "a state key", node=key)
        outline, primary = self.program.outline, self.ranked[0].key if self.ranked else None
        key = primary if key is None else require_key(self.program, key)
        finder = GroundsFinder(outline, self.trace)
        if key is None:
            grounds = finder.of_status()
            needs_remedy = self.evaluation.status_code is not Status.COMPLETE
        elif any(candidate.key == key for candidate in self.ranked):
            grounds, needs_remedy = finder.of_offer(key, is_primary=key == primary), False
        else:
            grounds = finder.of_absence(key)
            needs_remedy = outline.nodes[key].role in ("work", "gate")
        advice = Advice()
        # The ledger of an execution graph is history: it is not changed to get somewhere else.
        if needs_remedy and isinstance(self.program, AgentGraphProgram):
            advice = self._advice(self.program, key) if with_remedy else Advice(lack=lack)
        about = self.trace, self.evaluation, self.ranked, key, grounds, advice
        return Narrator(self.program.root, outline, *about)

    def _advice(self, program: AgentGraphProgram, key: str | None) -> Advice:
        from agent_graph.search import goals
        from agent_graph.search.finder import Answer, has_solver, remedy_for

        if not has_solver():
            return Advice(lack="There is no remedy here: to look for one, install python-sat.")
        search = remedy_for(program, self._state, key, self._budget)
        if search.answer is Answer.IMPOSSIBLE:
            return Advice(lack=f"There is no remedy: no state {'offers it' if key else 'moves'}.")
        if not search.seen:
            return Advice(lack="No remedy was found: the search ran out of budget.")
        finished = (
            k for k in program.outline.offerable if self.trace.outcome(k) == Outcome.COMPLETED
        )
        undone = [k for k in finished if not goals.ends_as(k, Outcome.COMPLETED)(*search.seen)]
        return Advice(search.remedy, undone)


def _step(firing: Firing) -> Step:
    rule, source = firing.rule, str(firing.place)
    return Step(rule.name, firing.node, str(rule.then), firing.because, firing.inputs, source)
