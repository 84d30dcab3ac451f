"""Where two versions of a Provider are written differently. Only there can a change start."""

from collections.abc import Hashable
from dataclasses import fields
from functools import cache
from typing import NamedTuple

from agent_graph.analysis.behaviour import invocations
from agent_graph.core.keys import frame_prefix
from agent_graph.providers.definitions.model import Definitions, Edge, GraphDefinition, Node

Selection = tuple[str, str]  # a Graph's id, and an entry

# Any other field counts, so that one that is added later cannot be overlooked.
_WITHOUT_EFFECT = {"index", "description", "work", "delegated_work"}
_NODE_FIELDS = [each.name for each in fields(Node) if each.name not in _WITHOUT_EFFECT]


class Edit(NamedTuple):
    """A `node` that differs, with the edges into it; or an `entry` that starts elsewhere."""

    graph: str
    node: str | None = None
    entry: str | None = None


class Edits(NamedTuple):
    """`keys` has, for each edit, the nodes that it concerns in the first call that holds it.

    Versions that are `identical` are written alike in all that bears on their behaviour.
    """

    keys: dict[Edit, list[str]]
    identical: bool


class Versions:
    def __init__(self, before: Definitions, after: Definitions) -> None:
        self.before, self.after = before, after
        self._edited_nodes = cache(self._find_edited_nodes)

    def edits(self, earlier: Selection, later: Selection) -> Edits:
        """Those in a Graph, and in the calls that both versions make."""
        keys: dict[Edit, list[str]] = {}
        is_reordered, seen = False, {earlier}
        for call, (graph, entry), (later_graph, later_entry) in (frames := [("", earlier, later)]):
            old, new = self.before.graphs[graph], self.after.graphs[later_graph]
            prefix = frame_prefix(call, graph)
            starts = [
                frame_prefix(call, later_graph) + new.entrypoints[later_entry],
                prefix + old.entrypoints[entry],
            ]
            if starts[0] != starts[1]:
                keys[Edit(graph, entry=entry)] = starts
            if graph != later_graph:
                continue
            for name, concerned in self._edited_nodes(graph).items():
                keys.setdefault(Edit(graph, name), [prefix + each for each in concerned])
            is_reordered |= _order(old) != _order(new)
            for name, node in old.nodes.items():
                is_shared = name in new.nodes and node.calls == new.nodes[name].calls
                if node.calls and is_shared and node.calls not in seen:
                    seen.add(node.calls)
                    frames.append((prefix + name, node.calls, node.calls))
        return Edits(keys, identical=not (keys or is_reordered))

    def _find_edited_nodes(self, graph: str) -> dict[str, list[str]]:
        """Each with itself, and the sources of its edges that only one version has."""
        old, new = self.before.graphs[graph], self.after.graphs[graph]
        old_edges, new_edges = _edges_into(old, new), _edges_into(new, old)
        edited = {}
        for name in {**new.nodes, **old.nodes}:
            rewired = old_edges.get(name, set()) ^ new_edges.get(name, set())
            if rewired or _written(self.before, old, name) != _written(self.after, new, name):
                edited[name] = [name, *sorted({source for source, _, _ in rewired})]
        return edited


def _written(definitions: Definitions, graph: GraphDefinition, name: str) -> Hashable:
    if not (node := graph.nodes.get(name)):
        return None
    runs = [invocations(definitions, work) for work in (node.work, node.delegated_work)]
    return repr([getattr(node, field) for field in _NODE_FIELDS]), *runs  # `repr` tells 1 from true


def _edges_into(
    graph: GraphDefinition, other: GraphDefinition
) -> dict[str, set[tuple[str, frozenset[str], bool]]]:
    """A new node on an edge is one edit, so the edge into it stands for the edge out of it."""
    incoming: dict[str, list[Edge]] = {name: [] for name in graph.nodes}
    for edge in graph.edges:
        incoming[edge.target].append(edge)
    starts = set(graph.entrypoints.values())

    def origin(edge: Edge) -> Edge:
        while not (edge.repeats or edge.source in other.nodes or edge.source in starts):
            if len(earlier := incoming[edge.source]) != 1 or earlier[0].repeats:
                break
            edge = earlier[0]
        return edge

    return {
        name: {(each.source, frozenset(each.outcomes), each.repeats) for each in map(origin, edges)}
        for name, edges in incoming.items()
    }


def _order(graph: GraphDefinition) -> Hashable:
    """The order of edges can decide which of two repeats fires first."""
    edges = ((edge.source, edge.target, edge.outcomes, edge.repeats) for edge in graph.edges)
    return tuple(graph.nodes), tuple(edges)
