"""Finding the loops that can take a run past the visits that Greentic's runtime allows."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from agent_graph.evaluator.execution_graphs.model import WORK_KINDS, Topology

MOST_VISITS = 64
_MOST_FOUND = 20  # each one may cost a whole search


class _Walk(NamedTuple):
    """A run in which no agent resolves the task, about to visit `node`."""

    node: str
    iterations: int = 0
    visits: int = 0
    loops: tuple[str, ...] = ()  # the router of each loop edge that was taken
    lap: tuple[str, ...] = ()  # the nodes since the last of those
    idle: tuple[str, ...] = ()  # the nodes since the last one that did work
    branches: tuple[str, ...] = ()  # of the open parallel, those that are still to walk
    forked_with: int = 0  # the iterations that each of them starts with
    joined_with: int = 0  # the most that one has arrived with


def long_loops(topology: Topology, entry: str) -> dict[str, int]:
    """Each router to blame, with the number of times that it has looped when the limit is passed.

    A depth-first search over the choices of supervisors and approvals. A cycle that no
    `maxIterations` governs is not followed.
    """
    found: dict[str, int] = {}
    stack, seen = [_Walk(entry)], set[tuple[str, int, int]]()
    while stack and len(found) < _MOST_FOUND:
        walk = stack.pop()
        key = walk.node, walk.iterations, walk.visits
        if key in seen or not found.keys().isdisjoint(walk.loops):
            continue
        seen.add(key)
        if walk.node in walk.lap or walk.node in walk.idle:
            continue
        if walk.visits < MOST_VISITS:
            stack += _onward(topology, walk)
        elif walk.loops:
            [(router, laps)] = Counter(walk.loops).most_common(1)
            found[router] = laps
            seen.clear()  # another router may lead to the same places
    return found


def _onward(topology: Topology, walk: _Walk) -> Iterator[_Walk]:
    name, node = walk.node, topology.nodes[topology.positions[walk.node]]
    if node.kind == "join" and walk.branches:
        most = max(walk.iterations, walk.joined_with)
        start, *rest = walk.branches
        yield walk._replace(
            node=start, iterations=walk.forked_with, branches=tuple(rest), joined_with=most
        )
        return
    targets = topology.successors(name)
    walk = walk._replace(
        visits=walk.visits + 1,
        lap=(*walk.lap, name),
        idle=() if node.kind in WORK_KINDS else (*walk.idle, name),
    )
    match node.kind:
        case "agent":
            walk = walk._replace(iterations=walk.iterations + 1)
        case "router":
            label = "loop" if walk.iterations < node.fields["maxIterations"] else "resolved"
            targets = [targets[topology.labels(name).index(label)]]
            if label == "loop":
                walk = walk._replace(loops=(*walk.loops, name), lap=())
        case "parallel":
            walk = walk._replace(branches=tuple(targets[1:]), forked_with=walk.iterations)
            targets = targets[:1]
        case "join":
            walk = walk._replace(iterations=max(walk.iterations, walk.joined_with), joined_with=0)
    for target in targets:
        yield walk._replace(node=target)
