"""What `check` reports of an execution graph that is valid, but fails in Greentic's runtime."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from agent_graph.core.text import counted
from agent_graph.core.walks import cycle_text, find_cycle, reachable
from agent_graph.evaluator.execution_graphs.model import WORK_KINDS, Topology, branch_from
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.execution import EXECUTION_GRAPH
from agent_graph.formats.schemas.validation import unknown_fields, without_case_style
from agent_graph.records.findings import Finding, FindingCode


def findings_of(graph: str, topology: Topology, document: Document) -> Iterator[Finding]:
    """The findings, with the warnings before the notes."""
    entry = document.value["entry"]
    for code, node, message, edge in runtime_lints(topology, entry):
        at = ("nodes", topology.positions[node]) if edge is None else ("edges", edge)
        yield Finding(code, "warning", f"{graph}/{node}", message, document.source(at))
    for router, laps in long_loops(topology, entry).items():
        position = topology.positions[router]
        message = (
            f'"{router}" has maxIterations {topology.nodes[position].fields["maxIterations"]},'
            f" but after it has looped {counted(laps, 'time')} a run can pass the {MOST_VISITS}"
            " visits at which Greentic's runtime fails it"
        )
        source = document.source(("nodes", position, "maxIterations"))
        yield Finding("visit-limit-exceeded", "info", f"{graph}/{router}", message, source)
    yield from _ignored_fields(graph, document)


def _ignored_fields(graph: str, document: Document) -> Iterator[Finding]:
    written = document.value
    for pointer, name, rules in unknown_fields(written, EXECUTION_GRAPH):
        fields = {without_case_style(field): field for field in rules["schema"]}
        if meant := fields.get(without_case_style(name)):
            node = written["entry"]
            if pointer:
                node = written[pointer[0]][pointer[1]]["id" if pointer[0] == "nodes" else "from"]
            message = f'"{name}" is ignored, here and by Greentic\'s runtime; write "{meant}"'
            source = document.source((*pointer, name))
            yield Finding("field-ignored", "info", f"{graph}/{node}", message, source)


class RuntimeLint(NamedTuple):
    code: FindingCode
    node: str
    message: str
    edge: int | None = None


def runtime_lints(topology: Topology, entry: str) -> Iterator[RuntimeLint]:
    reached = reachable([entry], topology.successors)
    for node in topology.nodes:
        name = node.id
        if name not in reached:
            yield RuntimeLint("node-unreachable", name, f'no path leads from the entry to "{name}"')
        if ":" in name:
            message = f'the id "{name}" has a colon, which Greentic\'s runtime cannot take'
            yield RuntimeLint("node-id-colon", name, message)
        if node.kind == "tool" and not all(node.fields["toolName"].partition("/")):
            message = f'"{node.fields["toolName"]}" is not of the form extension/tool'
            yield RuntimeLint("tool-name-invalid", name, message)
        if node.kind == "approval":
            for position, edge in topology.leaving(name).items():
                if not edge.branch:
                    message = f'the edge from "{name}" to "{edge.target}" has no label to decide on'
                    yield RuntimeLint("approval-edge-unlabelled", name, message, position)
        if node.kind == "parallel":
            yield from _approvals_in_branches(topology, name)
    yield from _control_cycles(topology)


def _approvals_in_branches(topology: Topology, parallel: str) -> Iterator[RuntimeLint]:
    for edge in topology.leaving(parallel).values():
        for name in branch_from(topology, edge.target).nodes:
            if topology.kind(name) == "approval":
                place = f'branch "{edge.branch}" of "{parallel}"'
                message = f'the approval "{name}" is in {place}, where a run cannot pause'
                yield RuntimeLint("approval-in-branch", name, message)


def _control_cycles(topology: Topology) -> Iterator[RuntimeLint]:
    control = {
        node.id: topology.successors(node.id)
        for node in topology.nodes
        if node.kind not in WORK_KINDS
    }
    while cycle := find_cycle(control):
        message = f"these nodes form a cycle that does no work: {cycle_text(cycle)}"
        yield RuntimeLint("control-cycle", cycle[0], message)
        for name in cycle[1:]:
            del control[name]


MOST_VISITS = 64
_MOST_FOUND = 20  # each finding may cost a whole search


class _UnresolvedRun(NamedTuple):
    """A run in which no agent resolves the task, about to visit `node`."""

    node: str
    iterations: int = 0
    visits: int = 0
    loops: tuple[str, ...] = ()  # the router of each loop edge that was taken
    lap: tuple[str, ...] = ()  # the nodes since the last loop edge
    idle: tuple[str, ...] = ()  # the nodes since the last work node
    branches: tuple[str, ...] = ()  # the open parallel's branches that are still to be walked
    forked_with: int = 0  # the iterations that each of those branches starts with
    joined_with: int = 0  # the most iterations that a branch has arrived with


def long_loops(topology: Topology, entry: str) -> dict[str, int]:
    """Each router to blame, with the number of times that it has looped when the limit is passed.

    A depth-first search over the choices of supervisors and approvals. A cycle that no
    `maxIterations` governs is not followed.
    """
    found: dict[str, int] = {}
    stack, seen = [_UnresolvedRun(entry)], set[tuple[str, int, int]]()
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


def _onward(topology: Topology, walk: _UnresolvedRun) -> Iterator[_UnresolvedRun]:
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
