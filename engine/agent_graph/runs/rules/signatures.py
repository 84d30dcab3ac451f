"""Where facts would complete a node that only certain people may complete."""

from collections.abc import Iterator

from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, union
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Effects
from agent_graph.runs.rules.heads import ByPath, FactReader, satisfied
from agent_graph.runs.rules.tables import Verdicts, split
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.people import UnsignedEvidenceTable


def of_change(effects: Effects, after: FactReader) -> Iterator[tuple[RunNode, Verdicts]]:
    """A verdict for each node that has `notBy`, unless the change is its step as completed."""
    act = effects.act
    for node in effects.graph.signed:
        if not (act and act.node is node and act.outcome is Outcome.COMPLETED):
            recorded = effects.before.recorded(node.key).get(Outcome.COMPLETED, NONE)
            vouched = recorded & ~effects.stale.get(node, NONE)
            unlisted = _rests_on_unlisted(effects.graph, node, effects.given)
            terms = effects.proved(node, after), unlisted, vouched
            yield node, split(UnsignedEvidenceTable, *terms)


def of_start(graph: RunGraph, facts: FactReader) -> Iterator[tuple[RunNode, Verdicts]]:
    """The facts that a Run starts with come from outside too."""
    for node in graph.signed:
        unlisted = _rests_on_unlisted(graph, node, dict.fromkeys(node.evidence, EVERY))
        yield node, split(UnsignedEvidenceTable, satisfied(facts, node), unlisted, NONE)


def _rests_on_unlisted(graph: RunGraph, node: RunNode, given: ByPath) -> StateSet:
    """Evidence that other nodes name too is their work, and counts only if it is being given."""
    return union(
        EVERY if graph.nodes_by_evidence_path[path] == [node] else given.get(path, NONE)
        for path in node.evidence
        if not graph.is_listed(path)
    )
