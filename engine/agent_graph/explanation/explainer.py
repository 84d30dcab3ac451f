"""One traced evaluation, about which any number of questions can be asked."""

from agent_graph.core.errors import require_type
from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program, require_key
from agent_graph.evaluator.projection import evaluation_of, revision_of
from agent_graph.evaluator.session.trace import Firing
from agent_graph.explanation.drawing.picture import Markings, Snapshot, state_marks
from agent_graph.explanation.grounds import GroundsFinder
from agent_graph.explanation.narrator import Advice, Narrator
from agent_graph.records.explanation import Explanation, Step
from agent_graph.records.state import State
from agent_graph_rulesets.language import Outcome, Status
from agent_graph_rulesets.ranking import decided_by, rank

_LEDGER_IS_HISTORY = "There is no remedy: a ledger is history, and is only ever added to."
_CANNOT_END = "There is no remedy: the entry {entry} cannot end, since no edge leads to a terminal."
_NEVER_OFFERED = {
    "call": "There is no remedy: a Subgraph call is never offered. Ask about a node inside it.",
    "end": "There is no remedy: a terminal is never offered. Ask about a node that leads to it.",
}


def remedy_budget() -> Budget:
    """For all the remedies of one state."""
    return Budget(30)


class Explainer:
    def __init__(self, program: Program, state: State) -> None:
        self.program = program
        self._state = state
        self._searched: dict[str | None, Advice] = {}
        self._budget = remedy_budget()
        revision = revision_of(program, state)  # first, to refuse a state that is not JSON
        decision, self.trace = self.program.trace(state)
        ranked = rank(decision.candidates, revision, len(decision.candidates))
        self.evaluation = evaluation_of(program, decision, revision, ranked)
        self._decision = decision
        self.ranked = [candidate for _, candidate in ranked]

    @property
    def marks(self) -> Markings:
        snapshot = Snapshot.of_trace(self._decision, self.trace)
        return state_marks(self.program.outline, snapshot, self.ranked)

    def explain(self, key: str | None = None, *, with_remedy: bool = True) -> Explanation:
        narrator = self.narrator(key, None if with_remedy else Advice())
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

    def narrator(self, key: str | None, unsearched: Advice | None = None) -> Narrator:
        """For a node, or for the status. Given `unsearched`, it says that and seeks no remedy."""
        require_type(str | None, "a state key", node=key)
        outline, primary = self.program.outline, self.ranked[0].key if self.ranked else None
        key = primary if key is None else require_key(self.program, key)
        finder, advice = GroundsFinder(outline, self.trace), Advice()
        if key is None:
            grounds = finder.of_status()
            if self.evaluation.status_code is not Status.COMPLETE:
                advice = self._advice(key, unsearched)
        elif any(candidate.key == key for candidate in self.ranked):
            grounds = finder.of_offer(key, is_primary=key == primary)
        else:
            grounds, advice = finder.of_absence(key), self._advice(key, unsearched)
        about = self.trace, self.evaluation, self.ranked, key, grounds, advice
        return Narrator(self.program.root, outline, *about)

    def _advice(self, key: str | None, unsearched: Advice | None) -> Advice:
        if not isinstance(self.program, AgentGraphProgram):
            return Advice(no_remedy_message=_LEDGER_IS_HISTORY)
        if key and (message := _NEVER_OFFERED.get(self.program.outline.nodes[key].role)):
            return Advice(no_remedy_message=message)
        if not unsearched and key not in self._searched:
            self._searched[key] = self._search(self.program, key)
        return unsearched or self._searched[key]

    def _search(self, program: AgentGraphProgram, key: str | None) -> Advice:
        from agent_graph.search import goals
        from agent_graph.search.finder import SearchResult, has_nowhere_to_end, remedy_for

        if key is None and has_nowhere_to_end(program, self._state):
            return Advice(no_remedy_message=_CANNOT_END.format(entry=program.entry))
        search = remedy_for(program, self._state, key, self._budget)
        if search.answer is SearchResult.IMPOSSIBLE:
            wanted = "offers it" if key else "moves"
            return Advice(no_remedy_message=f"There is no remedy: no state {wanted}.")
        if not search.seen:
            message = "No remedy was found: the search ran out of budget."
            return Advice(no_remedy_message=message, heading="No remedy found")
        keys = program.outline.offerable
        finished = (k for k in keys if self.trace.outcome(k) == Outcome.COMPLETED)
        undone = [k for k in finished if not goals.ends_as(k, Outcome.COMPLETED)(*search.seen)]
        return Advice(search.remedy, undone)


def _step(firing: Firing) -> Step:
    rule, source = firing.rule, str(firing.place)
    return Step(rule.name, firing.node, str(rule.then), firing.because, firing.inputs, source)
