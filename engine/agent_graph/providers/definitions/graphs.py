"""Reading a Graph, and checking its nodes, its edges and its calls of other Graphs."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import TopologicalSorter

from agent_graph.core import limits
from agent_graph.core.errors import Faults
from agent_graph.core.serialisation import Json, fields_in
from agent_graph.core.walks import cycle_text, find_cycle
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas import definitions as schemas
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.model import Edge, GraphDefinition, Node, Work
from agent_graph.providers.definitions.root import normalised
from agent_graph.records.definitions import FactCheck, Gate
from agent_graph_rulesets.joins import Join
from agent_graph_rulesets.language import Outcome


def read_graph(document: Document, path: str, faults: Faults) -> GraphDefinition:
    """A fault of the schema is raised at once. Other faults are added to `faults`."""
    value = document.value
    check_node_count(document)
    check_schema(document, schemas.GRAPH)
    nodes: dict[str, Node] = {}
    for index, written in enumerate(value["nodes"]):
        node = _node(index, written)
        if nodes.setdefault(node.id, node) is not node:
            message = f'an earlier node already has the id "{node.id}"'
            faults.add(document.fault("graph-node-duplicate", message, (*node.pointer, "id")))
    edges = tuple(_edge(index, written) for index, written in enumerate(value["edges"]))
    graph = GraphDefinition(
        value["id"], value.get("description"), path, value["entrypoints"], nodes, edges, document
    )
    _check_ends(graph, faults)
    _check_edges(graph, faults)
    _check_acyclic(graph, faults)
    return graph


def check_node_count(document: Document) -> None:
    """Refuse too many nodes before the schema is checked, which would take long."""
    nodes = document.value.get("nodes") if isinstance(document.value, dict) else None
    if isinstance(nodes, list) and len(nodes) > limits.NODES.most:
        raise limits.NODES.exceeded(document.name)


def _node(index: int, written: Json) -> Node:
    gate = Gate(**fields_in(Gate, written["gate"])) if "gate" in written else None
    work = Work(
        _reference(written.get("action")),
        _reference(written.get("inspectionAction")),
        _reference(written.get("resolutionAction")),
        **_resource_lists(written.get("resources", {})),
    )
    return Node(
        index=index,
        id=written["id"],
        kind=written["kind"],
        description=written.get("description"),
        reason_code=written.get("reasonCode"),
        priority=int(written.get("priority", 0)),
        join=Join(written.get("join", "all")),
        requires=_checks(written.get("requiresFacts", ())),
        satisfied_by=_checks(written.get("satisfiedBy", ())),
        work=work,
        delegated_work=_delegated(work, written.get("delegated", {})),
        gate=gate,
        calls=(written["graph"], written["entry"]) if "graph" in written else None,
        terminal_outcome=written.get("terminalOutcome") and Outcome(written["terminalOutcome"]),
    )


def _delegated(work: Work, delegated: Json) -> Work:
    if delegated.get("inspection") == "skip":
        work = replace(work, inspection=None)
    if "resolutionAction" in delegated:
        work = replace(work, resolution=_reference(delegated["resolutionAction"]))
    if "resources" in delegated:
        work = replace(work, **_resource_lists(delegated["resources"]))
    return work


def _reference(written: str | None) -> str | None:
    return written and normalised(written)


def _resource_lists(written: Json) -> Json:
    names = ("required", "recommended")
    return {name: tuple(map(normalised, written.get(name, ()))) for name in names}


def _checks(written: Json) -> tuple[FactCheck, ...]:
    return tuple(map(FactCheck.from_dict, written))


def _edge(index: int, written: Json) -> Edge:
    outcomes = tuple(map(Outcome, written.get("outcomes", ["completed"])))
    return Edge(index, written["from"], written["to"], written.get("kind", "flow"), outcomes)


def _check_ends(graph: GraphDefinition, faults: Faults) -> None:
    fault = graph.document.fault
    if not any(node.terminal_outcome for node in graph.nodes.values()):
        message = f"Graph {graph.id} has no node of kind terminal, so it can never end"
        faults.add(fault("graph-terminal-missing", message, ("nodes",), on_key=True))
    for entry, node in graph.entrypoints.items():
        if node not in graph.nodes:
            message = f'entry {entry} starts at "{node}", which is not a node'
            meant = faults.nearest(node, graph.nodes)
            at = ("entrypoints", entry)
            faults.add(fault("graph-entry-missing", message, at, suggestion=meant))


def _check_edges(graph: GraphDefinition, faults: Faults) -> None:
    def report(code: str, message: str, edge: Edge, *field: str, meant: str | None = None) -> None:
        faults.add(graph.document.fault(code, message, (*edge.pointer, *field), suggestion=meant))

    seen = set()
    for edge in graph.edges:
        for end, verb, name in (("from", "leaves", edge.source), ("to", "leads to", edge.target)):
            if name not in graph.nodes:
                message = f'this edge {verb} "{name}", which is not a node'
                meant = faults.nearest(name, graph.nodes)
                report("graph-edge-node-missing", message, edge, end, meant=meant)
        source, target = graph.nodes.get(edge.source), graph.nodes.get(edge.target)
        if source and source.kind == "terminal":
            message = f"no edge may leave the terminal {source.id}"
            report("graph-terminal-edge-invalid", message, edge, "from")
        if (identity := (edge.kind, edge.source, edge.target, edge.outcomes)) in seen:
            report("graph-edge-duplicate", "an earlier edge is the same as this one", edge)
        seen.add(identity)
        if edge.repeats and target and not target.is_offerable:
            message = f"only an action or a gate can be repeated; {target.id} is a {target.kind}"
            report("graph-repeat-target-invalid", message, edge, "to")
        if edge.kind == "gatedBy" and source and source.kind != "gate":
            message = f"a gatedBy edge must leave a gate, which {source.id} is not"
            report("graph-gated-by-source-invalid", message, edge, "from")


def _check_acyclic(graph: GraphDefinition, faults: Faults) -> None:
    successors: dict[str, dict[str, Edge]] = {node: {} for node in graph.nodes}
    for edge in graph.edges:
        if not edge.repeats and edge.source in successors:
            successors[edge.source][edge.target] = edge
    if cycle := find_cycle(successors):
        message = f"these edges form a cycle: {cycle_text(cycle)}; a loop needs kind: repeat"
        closing = successors[cycle[-2]][cycle[-1]]
        faults.add(graph.document.fault("graph-flow-cycle", message, closing.pointer))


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
    """Each Graph's number of nodes once its calls are expanded. Refuses recursion and excess."""
    callees = {graph.id: graph.dependencies for graph in graphs.values()}
    if cycle := find_cycle(callees):
        caller = graphs[cycle[0]]
        node = next(n for n in caller.nodes.values() if n.calls and n.calls[0] == cycle[1])
        message = f"these Graphs call each other without end: {cycle_text(cycle)}"
        raise caller.document.error("graph-recursion", message, (*node.pointer, "graph"))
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
