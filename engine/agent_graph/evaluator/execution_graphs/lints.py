"""What passes validation, and then fails in Greentic's runtime."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_graph.core.walks import cycle_text, find_cycle, reachable
from agent_graph.evaluator.execution_graphs.branches import branch_from
from agent_graph.evaluator.execution_graphs.model import WORK_KINDS, Topology
from agent_graph.records.findings import FindingCode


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
        if node.kind == "tool" and not all((tool := node.fields["toolName"]).partition("/")):
            yield RuntimeLint(
                "tool-name-invalid", name, f'"{tool}" is not of the form extension/tool'
            )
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
                message = f'the approval "{name}" is in branch "{edge.branch}" of "{parallel}"'
                yield RuntimeLint(
                    "approval-in-branch", name, f"{message}, where a run cannot pause"
                )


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
