"""A Provider's definitions as records: the inspection, and the views that hosts read."""

from collections.abc import Iterable
from copy import copy
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

from agent_graph.formats.identity.collation import collated
from agent_graph.providers.definitions.model import (
    Action,
    Definitions,
    GraphDefinition,
    Node,
    Resource,
)
from agent_graph.records.checks import FactCheck
from agent_graph.records.inspection import (
    ActionSummary,
    Counts,
    GraphSummary,
    Inspection,
    NodeSummary,
    ProviderSummary,
    ResourceSummary,
)
from agent_graph.records.views import ActionView, EdgeView, GraphView, NodeView

View = TypeVar("View")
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
        actions=tuple(_view(ActionSummary, each) for each in by_id(definitions.actions.values())),
        resources=tuple(
            ResourceSummary(resource.id, resource.kind, not resource.content, resource.path)
            for resource in by_id(definitions.resources.values())
        ),
        codes=tuple(definitions.codes.values()),
    )


def _graph_summary(graph: GraphDefinition) -> GraphSummary:
    nodes = tuple(_view(NodeSummary, node) for node in graph.nodes.values())
    return _view(GraphSummary, graph, nodes=nodes, dependencies=tuple(graph.dependencies))


def graph_view(definitions: Definitions, graph: GraphDefinition) -> GraphView:
    def node_view(node: Node) -> NodeView:
        paths = dict.fromkeys(node.work.actions + node.delegated_work.actions)
        actions = tuple(definitions.actions[path].id for path in paths)
        return _view(NodeView, node, requires_facts=node.requires, actions=actions)

    nodes = {name: node_view(node) for name, node in graph.nodes.items()}
    edges = tuple(_view(EdgeView, edge) for edge in graph.edges)
    return _view(GraphView, graph, nodes=nodes, edges=edges)


def action_views(definitions: Definitions) -> dict[str, ActionView]:
    return {each.id: _view(ActionView, each) for each in by_id(definitions.actions.values())}


def checks_by_path(graphs: Iterable[GraphDefinition]) -> dict[str, tuple[FactCheck, ...]]:
    found: dict[str, dict[str, FactCheck]] = {}
    for node in (node for graph in graphs for node in graph.nodes.values()):
        for check in node.requires + node.satisfied_by:
            found.setdefault(check.path, {})[check.wording] = check
    return {path: tuple(found[path].values()) for path in sorted(found)}


def _view(record_type: type[View], definition: object, **given: object) -> View:
    """A record with copies of the definition's fields of the same names, but for those given."""
    names = (each.name for each in fields(record_type) if each.name not in given)  # type: ignore[arg-type]
    return record_type(**{name: copy(getattr(definition, name)) for name in names}, **given)
