"""The branches of a parallel."""

from typing import NamedTuple

from agent_graph.core.walks import reachable
from agent_graph.evaluator.execution_graphs.model import Topology

MOST_EDGES = 127


class Branch(NamedTuple):
    """Every node that an edge leads to, short of a join, and the joins at which that stops."""

    nodes: list[str]
    joins: list[str]
    edges: int


def branch_from(topology: Topology, start: str) -> Branch:
    """A branch with too many edges is not explored to its end, which keeps validation linear."""
    edges = 0

    def onward(name: str) -> list[str]:
        nonlocal edges
        if topology.kind(name) == "join" or edges > MOST_EDGES:
            return []
        edges += len(topology.leaving(name))
        return topology.successors(name) if edges <= MOST_EDGES else []

    found = reachable([start], onward)
    joins = [name for name in found if topology.kind(name) == "join"]
    return Branch([name for name in found if name not in joins], joins, edges)
