"""Nodes that are never offered together, which a SAT solver is slow to see on a long chain.

In a *strand*, each node is reached only once the one before it is finished for good.
"""

from collections.abc import Iterator, Mapping
from itertools import product

from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.search import goals
from agent_graph.search.goals import Goal


def strands_of(program: AgentGraphProgram) -> dict[str, str]:
    """For the key of each node, that of the first node of its strand."""
    following: dict[str, str] = {}
    for key, place in program.outline.nodes.items():
        has_repeat = any(edge.repeats for edge in program.outline.incoming[key])
        if not (place.is_entry or has_repeat):
            free = (each for each in _finished_before(program, key) if each not in following)
            if earlier := next(free, None):
                following[earlier] = key
    strands = {}
    for first in program.outline.nodes.keys() - following.values():
        member: str | None = first
        while member:
            strands[member], member = first, following.get(member)
    return strands


def several_offered(offers: Mapping[str, Goal], strands: Mapping[str, str]) -> Goal:
    """Two or more of the goals hold. Each is that the node with its key is offered."""
    by_strand: dict[str, list[Goal]] = {}
    for key, offered in offers.items():
        by_strand.setdefault(strands[key], []).append(offered)
    return goals.several(*(goals.some(*each) for each in by_strand.values()))


def _finished_before(program: AgentGraphProgram, key: str) -> Iterator[str]:
    """The sources of the edges that the node needs, if they are not offered once those open."""
    node = program.compiled_node(key)
    for edge in node.incoming if node.quorum == len(node.incoming) else ():
        source = key.removesuffix(node.definition.id) + edge.definition.source
        readings = product(edge.definition.outcomes, (False, True))
        offer = edge.source.offer
        is_offered = offer and any(offer.decide(*each).then.availability for each in readings)
        if not (is_offered or any(each.repeats for each in program.outline.incoming[source])):
            yield source
