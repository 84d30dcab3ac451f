"""What a change of the Graph does to some Runs: to one, or to all those in a chunk of a batch."""

from collections.abc import Mapping
from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import NONE, StateSet, every_if, grouped, union
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.rules.tables import Verdicts, split
from agent_graph_rulesets.versions import VersionTable

ByKey = Mapping[str, StateSet]


class Work(NamedTuple):
    """What the Runs have done under their earlier Graph."""

    stepped: ByKey  # the outcome of a step still stands
    in_flight: ByKey  # an external Action is claimed
    passed_by: Mapping[tuple[str, str], StateSet]  # by a Gate's key, and the authority used
    has_left_today: StateSet  # today's Graph is one that the Run went by earlier


class Harm:
    """`earlier` and `today` are the flows of the two Graphs, over the same states."""

    def __init__(self, graph: RunGraph, work: Work, earlier: Scope | None, today: Scope) -> None:
        self._has_left_today = work.has_left_today
        standing = [*work.stepped.items(), *work.in_flight.items()]
        self.missing = grouped(each for each in standing if not takes_steps(graph, each[0]))
        before = earlier.reached_by_key() if earlier else {}
        now = today.reached_by_key()
        self.unreached = grouped(
            (key, states & before.get(key, NONE) & ~now.get(key, NONE))
            for key, states in work.stepped.items()
            if key not in self.missing
        )
        self.gates = grouped(
            (key, states)
            for (key, authority), states in work.passed_by.items()
            if not accepts(graph, key, authority)
        )
        endings = earlier.frame.result.outcome if earlier else {}
        self.lost_endings = grouped(
            (ending, states & ~today.frame.result.outcome.get(ending, NONE))
            for ending, states in endings.items()
            if ending
        )

    def verdicts(self, *, migrating: bool) -> Verdicts:
        loses_work = union([*self.missing.values(), *self.unreached.values()])
        other_ending = union(self.lost_endings.values())
        stricter_gate = union(self.gates.values())
        terms = other_ending, self._has_left_today, loses_work, stricter_gate
        return split(VersionTable, every_if(migrating), *terms)


def takes_steps(graph: RunGraph, key: str) -> bool:
    return key in graph.nodes and graph.nodes[key].takes_steps


def accepts(graph: RunGraph, key: str, authority: str) -> bool:
    """Whether the node may be passed by this authority. One that is no Gate asks for none."""
    gate = graph.nodes[key].definition.gate if key in graph.nodes else None
    return not gate or gate.delegated_by == authority
