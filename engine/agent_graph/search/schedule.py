"""Which rounds of a frame the search can leave out.

Without repeats an outcome never changes, so one pass in the order of the edges is exact. Timing
matters only to the nodes that a repeat edge can re-arm, to their successors, and to all that leads
to those.
"""

from graphlib import TopologicalSorter

from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import CompiledEdge, CompiledGraph, CompiledNode
from agent_graph.evaluator.agent_graphs.flow import Schedule


def schedule_of(graph: CompiledGraph, start: CompiledNode) -> Schedule:
    sources: dict[CompiledNode, list[CompiledNode]] = {node: [] for node in graph.nodes.values()}
    for edge in graph.edges:
        sources[edge.target].append(edge.source)
    successors = [edge.target for target in graph.repeat_targets for edge in target.outgoing]
    timed = reachable([*graph.repeat_targets, *successors], sources.__getitem__)
    rest = {node: before for node, before in sources.items() if node not in timed}

    def is_dominated(edge: CompiledEdge) -> bool:
        """Every way from the start to the edge's source passes its target."""
        around = reachable([edge.source], lambda node: () if node is edge.target else sources[node])
        return start is edge.target or start not in around

    return Schedule(
        {node: None for node in TopologicalSorter(rest).static_order() if node in rest},
        {edge for edge in graph.edges if edge.definition.repeats and is_dominated(edge)},
    )
