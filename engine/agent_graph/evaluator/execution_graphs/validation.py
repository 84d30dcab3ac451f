"""The eleven rules of a valid execution graph. Every violation is reported."""

from collections import Counter
from collections.abc import Iterator

from agent_graph.core.errors import Faults
from agent_graph.core.walks import reachable
from agent_graph.evaluator.execution_graphs.model import (
    MOST_EDGES,
    ExecutionNode,
    Topology,
    branch_from,
)
from agent_graph.formats.files.document import Document

_VERSION_2_KINDS = ("supervisor", "parallel", "join", "approval")


def validate(topology: Topology, entry: str, version: int, document: Document) -> None:
    if version not in (1, 2):
        message = f"schemaVersion must be 1 or 2, not {version}"
        raise document.error("execution-version-unsupported", message, ("schemaVersion",))
    faults = Faults()
    _check_names(topology, entry, document, faults)
    forks = (node.id for node in topology.nodes if node.kind == "parallel")
    forked = reachable(
        (target for fork in forks for target in topology.successors(fork)), topology.successors
    )
    for position, node in enumerate(topology.nodes):
        violations = list(_violations(topology, node, forked))
        if version == 1 and node.kind in _VERSION_2_KINDS:
            violations.insert(0, ("kind-needs-v2", "needs schemaVersion 2"))
        for code, problem in violations:
            message = f'the {node.kind} "{node.id}" {problem}'
            faults.add(document.fault(code, message, ("nodes", position, "id")))
    faults.raise_any("execution-graph-invalid")


def _check_names(topology: Topology, entry: str, document: Document, faults: Faults) -> None:
    names = topology.positions
    for position, node in enumerate(topology.nodes):
        if names[node.id] != position:
            message = f'nodes[{position}] has the id "{node.id}" of an earlier node'
            faults.add(document.fault("node-duplicate", message, ("nodes", position, "id")))
    if entry not in names:
        message, meant = f'the entry "{entry}" is not a node', faults.nearest(entry, names)
        faults.add(document.fault("entry-missing", message, ("entry",), suggestion=meant))
    for position, edge in enumerate(topology.edges):
        for end, verb, name in (("from", "leaves", edge.source), ("to", "leads to", edge.target)):
            if name not in names:
                message = f'edges[{position}] {verb} "{name}", which is not a node'
                at, meant = ("edges", position, end), faults.nearest(name, names)
                faults.add(document.fault("edge-node-missing", message, at, suggestion=meant))


def _violations(
    topology: Topology, node: ExecutionNode, forked: dict[str, None]
) -> Iterator[tuple[str, str]]:
    labels = topology.labels(node.id)
    match node.kind:
        case "agent" | "tool" if len(labels) != 1:
            yield "single-exit-required", f"needs exactly one outgoing edge, not {len(labels)}"
        case "router":
            missing = (label for label in ("loop", "resolved") if label not in labels)
            yield from (("router-branch-missing", f'needs a "{each}" edge') for each in missing)
        case "respond" if labels:
            yield "respond-has-exit", "ends the walk, so no edge may leave it"
        case "supervisor":
            yield from (("supervisor-invalid", each) for each in _supervisor(node, labels))
        case "parallel":
            yield from (("parallel-invalid", each) for each in _parallel(topology, node))
        case "join":
            yield from (("join-invalid", each) for each in _join(topology, node, forked))
        case "approval" if not labels:
            yield "approval-no-exit", "needs an outgoing edge"


def _supervisor(node: ExecutionNode, labels: list[str | None]) -> Iterator[str]:
    routes = Counter(route["branch"] for route in node.fields["routes"])
    edges = Counter(labels)
    if routes.total() < 2:
        yield "needs two routes or more"
    for label, count in routes.items():
        if count > 1:
            yield f'has {count} routes labelled "{label}"'
        if edges[label] != 1:
            yield f'needs exactly one edge labelled "{label}", not {edges[label]}'
    for label in edges:
        if (label or "") not in routes:
            yield f'has an edge "{label}" with no route' if label else "has an edge with no label"


def _parallel(topology: Topology, node: ExecutionNode) -> Iterator[str]:
    labels = Counter(topology.labels(node.id))
    if labels.total() < 2:
        yield "needs two outgoing edges or more"
    for label, count in labels.items():
        if not label:
            yield "has an edge with no label"
        elif count > 1:
            yield f'has {count} edges labelled "{label}"'
    owners: dict[str, int] = {}
    joins: dict[str, None] = {}
    for position, edge in topology.leaving(node.id).items():
        branch = branch_from(topology, edge.target)
        has_branch = f'has a branch "{edge.branch or ""}"'
        if branch.edges > MOST_EDGES:
            yield f"{has_branch} with more than {MOST_EDGES} edges"
        elif len(branch.joins) != 1:
            yield f"{has_branch} that reaches {len(branch.joins)} joins, not exactly one"
        else:
            joins[branch.joins[0]] = None
        for name in branch.nodes:
            if topology.kind(name) in ("parallel", "respond"):
                yield f'{has_branch} that holds the {topology.kind(name)} "{name}"'
        shared = [name for name in branch.nodes if owners.setdefault(name, position) != position]
        if shared:
            yield f'{has_branch} that shares "{shared[0]}" with another'
    if len(joins) > 1:
        yield f"has branches that reach different joins: {', '.join(joins)}"


def _join(topology: Topology, node: ExecutionNode, forked: dict[str, None]) -> Iterator[str]:
    incoming, outgoing = topology.entering(node.id), topology.leaving(node.id)
    if len(incoming) < 2:
        yield f"needs two incoming edges or more, not {len(incoming)}"
    if len(outgoing) != 1:
        yield f"needs exactly one outgoing edge, not {len(outgoing)}"
    for edge in incoming.values():
        if edge.source not in forked:
            yield f'has an edge from "{edge.source}", to which no parallel leads'
