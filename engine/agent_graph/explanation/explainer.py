"""One traced evaluation, about which any number of questions can be asked."""

from agent_graph.core.errors import AgentGraphError, did_you_mean, require_type
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.projection import Projection
from agent_graph.evaluator.session.trace import Firing
from agent_graph.explanation.grounds import GroundsFinder
from agent_graph.explanation.narrator import Narrator
from agent_graph.records.explanation import Explanation, Step
from agent_graph.records.remedy import Remedy
from agent_graph.records.state import State
from agent_graph.search.budget import Budget
from agent_graph_rulesets.ranking import decided_by, rank
from agent_graph_rulesets.words import Status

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

    def explain(self, key: str | None = None, *, with_remedy: bool = True) -> Explanation:
        require_type(str | None, "a state key", node=key)
        outline, primary = self.program.outline, self.ranked[0].key if self.ranked else None
        if key is None:
            key = primary
        elif key not in outline.nodes:
            message = f'no node of {self.program.graph} has the key "{key}"'
            raise AgentGraphError("node-missing", message + did_you_mean(outline.nearest_key(key)))
        offered = any(candidate.key == key for candidate in self.ranked)
        finder = GroundsFinder(outline, self.trace)
        if key is None:
            grounds = finder.of_status()
            needs_remedy = self.evaluation.status_code is not Status.COMPLETE
        elif offered:
            grounds, needs_remedy = finder.of_offer(key, is_primary=key == primary), False
        else:
            grounds, needs_remedy = finder.of_absence(key), True
        remedy = self._remedy(key) if needs_remedy and with_remedy else None
        narrator = Narrator(
            self.program.root,
            outline,
            self.trace,
            self.evaluation,
            self.ranked,
            key,
            grounds,
            remedy,
        )
        return Explanation(
            self.evaluation,
            key,
            offered,
            tuple(_step(self.trace.firings[position]) for position in grounds.steps),
            decided_by(self.ranked),
            tuple(grounds.blockers),
            remedy,
            narrator,
        )

    def _remedy(self, key: str | None) -> Remedy | None:
        if not isinstance(self.program, AgentGraphProgram):
            return None  # a ledger is history: it is not changed to get somewhere else
        from agent_graph.search.finder import remedy_for

        return remedy_for(self.program, self._state, key, self._budget).remedy


def _step(firing: Firing) -> Step:
    rule, source = firing.rule, str(firing.place)
    return Step(rule.name, firing.node, str(rule.then), firing.because, firing.inputs, source)
