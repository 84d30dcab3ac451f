"""Describing a Provider to hosts: its inspection, its views, and a first schema of its facts."""

from collections.abc import Iterable
from copy import copy
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.formats.identity.collation import collated
from agent_graph.providers.definitions.model import (
    Action,
    Definitions,
    GraphDefinition,
    Node,
    Resource,
)
from agent_graph.records.definitions import FactCheck
from agent_graph.records.inspection import (
    ActionSummary,
    ActionView,
    Counts,
    EdgeView,
    GraphSummary,
    GraphView,
    Inspection,
    NodeSummary,
    NodeView,
    ProviderSummary,
    ResourceSummary,
)
from agent_graph_rulesets.checks import Operator, array_index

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


def graph_views(definitions: Definitions) -> dict[str, GraphView]:
    def node_view(node: Node) -> NodeView:
        paths = dict.fromkeys(node.work.actions + node.delegated_work.actions)
        actions = tuple(definitions.actions[path].id for path in paths)
        return _view(NodeView, node, requires_facts=node.requires, actions=actions)

    def graph_view(graph: GraphDefinition) -> GraphView:
        nodes = {name: node_view(node) for name, node in graph.nodes.items()}
        edges = tuple(_view(EdgeView, edge) for edge in graph.edges)
        return _view(GraphView, graph, nodes=nodes, edges=edges)

    return {name: graph_view(graph) for name, graph in definitions.graphs.items()}


def action_views(definitions: Definitions) -> dict[str, ActionView]:
    return {each.id: _view(ActionView, each) for each in by_id(definitions.actions.values())}


def checks_by_path(graphs: Iterable[GraphDefinition]) -> dict[str, tuple[FactCheck, ...]]:
    found: dict[str, dict[str, FactCheck]] = {}
    for node in (node for graph in graphs for node in graph.nodes.values()):
        for check in node.requires + node.satisfied_by:
            found.setdefault(check.path, {})[check.wording] = check
    return {path: tuple(found[path].values()) for path in sorted(found)}


def _view(record_type: type[View], definition: object, **given: object) -> View:
    """A record whose fields are copied by name from the definition, except for those `given`."""
    names = (each.name for each in fields(record_type) if each.name not in given)  # type: ignore[arg-type]
    return record_type(**{name: copy(getattr(definition, name)) for name in names}, **given)


_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}
_DEEPEST = limits.NESTING.most // 2 - 2  # each level of the facts takes two of the schema

_Checks = list[tuple[list[str], FactCheck]]
"""Pairs of the segments that remain of a check's path, and the check."""


def draft_schema(checks: Iterable[FactCheck]) -> dict[str, Json]:
    """A schema that every check can pass. Its maps allow further keys, which no Graph reads."""
    members = _by_segment([(check.path.split("."), check) for check in checks])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {name: _schema(each, 1) for name, each in members.items()},
    }


def _schema(checks: _Checks, depth: int) -> dict[str, Json]:
    if depth > _DEEPEST:
        return {}
    here = (check for rest, check in checks if not rest)
    values = [check.expected for check in here if check.operator is Operator.EQUALS]
    types = list(dict.fromkeys(_TYPES[type(value)] for value in values))
    schema: dict[str, Json] = {}
    if (members := _by_segment(checks)) and None not in map(array_index, members):
        types.append("array")
        schema["items"] = _schema([each for item in members.values() for each in item], depth + 1)
    elif members:
        types.append("object")
        schema["properties"] = {name: _schema(each, depth + 1) for name, each in members.items()}
    # Checks name only some of a fact's values, so these are examples and not an `enum`.
    if texts := [value for value in values if isinstance(value, str)]:
        schema["examples"] = list(dict.fromkeys(texts))
    if types in ([], ["null"]):
        return schema
    return {"type": types[0] if len(types) == 1 else types, **schema}


def _by_segment(checks: _Checks) -> dict[str, _Checks]:
    members: dict[str, _Checks] = {}
    for rest, check in checks:
        if rest:
            members.setdefault(rest[0], []).append((rest[1:], check))
    return members
