"""Where a state stands, without the reasons: enough to mark a picture."""

from collections.abc import Sequence
from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends, taken
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.session.trace import EdgeKey, Trace
from agent_graph.records.explanation import DeadEnd
from agent_graph.records.state import State


class Position(NamedTuple):
    """`outcomes` has every reached node."""

    decision: Decision
    outcomes: dict[str, str]
    taken: set[EdgeKey]
    dead_ends: list[DeadEnd]

    @classmethod
    def of_trace(cls, decision: Decision, trace: Trace) -> "Position":
        outcomes = {key: str(trace.outcome(key)) for key in trace.outcomes}
        return cls(decision, outcomes, trace.taken, trace.dead_ends)


def positions_of(program: AgentGraphProgram, states: Sequence[State]) -> list[Position]:
    """All the states flow at once, which is many times faster than to trace each."""
    reader = MaskReader(program.fact_paths, states)
    top = program.run(reader)
    decisions = program.decisions.of(top, reader.count, reader.members)
    positions = [Position(decision, {}, set(), []) for decision in decisions]
    for scope in top.walk():
        for node, (reached, by_outcome) in scope.frame.outcomes.items():
            key, reached = scope.frame.prefix + node.definition.id, reached & scope.entered
            for outcome, part in by_outcome.items():
                for position in reader.members(reached & part, positions):
                    position.outcomes[key] = outcome
            for edge in node.outgoing + node.repeats:
                edge_key = key, edge.definition.index
                for position in reader.members(reached & taken(scope.frame, edge), positions):
                    position.taken.add(edge_key)
    for end, stopped in dead_ends(top).items():
        for position in reader.members(stopped, positions):
            position.dead_ends.append(end)
    return positions
