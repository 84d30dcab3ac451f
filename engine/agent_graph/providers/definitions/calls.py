"""Checks on how Graphs call one another."""

from collections.abc import Mapping
from graphlib import TopologicalSorter

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.walks import cycle_text, find_cycle
from agent_graph.providers.definitions.model import GraphDefinition, Node

Graphs = Mapping[str, GraphDefinition]


def check_call(graphs: Graphs, caller: GraphDefinition, node: Node, faults: Faults) -> None:
    if not node.calls:
        return
    callee, entry = node.calls
    if callee not in graphs:
        code, field, meant = "subgraph-missing", "graph", faults.nearest(callee, graphs)
        message = f'the manifest lists no Graph with the id "{callee}"'
    elif entry not in (entries := graphs[callee].entrypoints):
        code, field, meant = "subgraph-entry-missing", "entry", faults.nearest(entry, entries)
        message = f'Graph {callee} has no entry "{entry}"'
    else:
        return
    faults.add(caller.document.fault(code, message, (*node.pointer, field), suggestion=meant))


def expanded_sizes(graphs: Graphs) -> dict[str, int]:
    """The nodes of each Graph once its calls are expanded, which must end within the limits."""
    callees = {graph.id: graph.dependencies for graph in graphs.values()}
    if cycle := find_cycle(callees):
        caller = graphs[cycle[0]]
        node = next(n for n in caller.nodes.values() if n.calls and n.calls[0] == cycle[1])
        message = f"these Graphs call each other without end: {cycle_text(cycle)}"
        at = (*node.pointer, "graph")
        raise AgentGraphError.of(caller.document.fault("graph-recursion", message, at))
    sizes: dict[str, int] = {}
    depths: dict[str, int] = {}
    for name in TopologicalSorter(callees).static_order():
        nodes = graphs[name].nodes.values()
        sizes[name] = len(nodes) + sum(sizes[node.calls[0]] for node in nodes if node.calls)
        depths[name] = max((depths[callee] + 1 for callee in callees[name]), default=0)
        for limit, amount in ((limits.NODES, sizes[name]), (limits.CALL_DEPTH, depths[name])):
            if amount > limit.most:
                raise limit.exceeded(f"Graph {name} ({graphs[name].document.name})")
    return sizes
