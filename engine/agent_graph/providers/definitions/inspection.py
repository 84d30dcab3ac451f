"""Summing up a Provider's definitions."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from agent_graph.formats.identity.collation import collated
from agent_graph.providers.definitions.model import Action, Definitions, GraphDefinition, Resource
from agent_graph.records.inspection import (
    ActionSummary,
    Counts,
    GraphSummary,
    Inspection,
    NodeSummary,
    ProviderSummary,
    ResourceSummary,
)

Identified = TypeVar("Identified", bound=Action | GraphDefinition | Resource)


def by_id(definitions: Iterable[Identified]) -> list[Identified]:
    return collated(definitions, lambda definition: definition.id)


def inspect_definitions(definitions: Definitions) -> Inspection:
    graphs = by_id(definitions.graphs.values())
    return Inspection(
        ProviderSummary(definitions.id, definitions.version, Path(definitions.manifest.name)),
        Counts(
            graphs=len(graphs),
            nodes=sum(len(graph.nodes) for graph in graphs),
            edges=sum(len(graph.edges) for graph in graphs),
            actions=len(definitions.actions),
            resources=len(definitions.resources),
            codes=len(definitions.codes),
        ),
        graphs=tuple(map(_graph_summary, graphs)),
        actions=tuple(
            ActionSummary(action.id, action.runner, action.effect, action.path)
            for action in by_id(definitions.actions.values())
        ),
        resources=tuple(
            ResourceSummary(resource.id, resource.kind, not resource.content, resource.path)
            for resource in by_id(definitions.resources.values())
        ),
        codes=tuple(definitions.codes.values()),
    )


def _graph_summary(graph: GraphDefinition) -> GraphSummary:
    nodes = tuple(
        NodeSummary(node.id, node.kind, node.description, node.reason_code, node.priority)
        for node in graph.nodes.values()
    )
    dependencies = tuple(graph.dependencies)
    return GraphSummary(
        graph.id, graph.description, graph.path, graph.entrypoints, nodes, dependencies
    )
