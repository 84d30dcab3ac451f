"""Reading `provider.policy.yaml`, which says what the format cannot: limits, and what laps keep."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agent_graph.core import durations
from agent_graph.core.errors import Faults
from agent_graph.core.keys import frame_prefix, is_within
from agent_graph.formats.files.declared import files_declaring
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas.definitions import POLICY
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.graphs import Graphs
from agent_graph.providers.definitions.model import (
    Action,
    GraphDefinition,
    Node,
    NodePolicy,
    Policy,
)
from agent_graph.providers.definitions.root import Root

POLICY_FILE = "provider.policy.yaml"
_OF_WORK = {"attempts", "retries", "backoff", "deadline", "notBy"}


def read_policy(
    root: Root, graphs: Graphs, actions: Mapping[str, Action], faults: Faults
) -> Policy:
    _refuse_misnamed(root, faults)
    if not os.path.lexists(root.folder / POLICY_FILE):
        return Policy()
    document = root.document(root.resolve(Document(str(root.folder), POLICY_FILE), ()))
    check_schema(document, POLICY)
    written = document.value
    nodes = {key: NodePolicy.from_dict(each) for key, each in written.get("nodes", {}).items()}
    observed = frozenset(written["observed"]) if "observed" in written else None
    checker = _Checker(document, nodes, graphs, actions, faults)
    for key in nodes:
        checker.check(key)
    if "facts" not in written:
        return Policy(nodes, observed=observed)
    from agent_graph.providers.json_schemas.facts import FactsSchema  # slow to import

    path = root.resolve(document, ("facts",))
    return Policy(nodes, FactsSchema(path, root.document(path)), observed)


def _refuse_misnamed(root: Root, faults: Faults) -> None:
    """Refuse a policy under another name, since ignoring it would drop its limits in silence."""
    own = root.folder / POLICY_FILE
    misnamed = {str(root.folder / f"provider.policy.{suffix}") for suffix in ("yml", "json")}
    misnamed |= set(files_declaring("agent-graph.policy.", root.folder))
    for path in sorted(filter(os.path.exists, misnamed)):
        is_backup = not path.lower().endswith((".yaml", ".yml", ".json"))
        if own.exists() and (is_backup or own.samefile(path)):
            continue
        cure = "merge this file into it, or move it away" if own.exists() else "rename this file"
        message = f"a policy is read only from {POLICY_FILE}; {cure}"
        faults.add(Document(path, None).fault("policy-invalid", message))


class _Checker(NamedTuple):
    """Checks that what the policy says of a node can hold for that node."""

    document: Document
    policies: Mapping[str, NodePolicy]
    graphs: Graphs
    actions: Mapping[str, Action]
    faults: Faults

    def check(self, key: str) -> None:
        if not (found := self._find(key, ("nodes", key))):
            return
        for field, message in self._conflicts(key, *found):
            at = ("nodes", key, field)
            self.faults.add(self.document.fault("policy-invalid", message, at, on_key=True))
        for index, other in enumerate(self.policies[key].not_by):
            self._check_other(key, found[0], other, ("nodes", key, "notBy", index))

    def _find(self, key: str, at: Pointer) -> tuple[str, GraphDefinition, Node] | None:
        """The id of the Graph at which the key starts, then the node's own Graph, and the node."""
        for each, top, graph, node in _nodes_along(key, self.graphs):
            if each == key:
                return top, graph, node
        keys = [each[0] for each in _nodes_along(key, self.graphs)]
        named = next((each for each in keys if each.endswith(f"/{key}")), None)
        meant = named or self.faults.nearest(key, keys)
        message = f'no node has the key "{key}"'
        fault = self.document.fault(
            "node-missing", message, at, on_key=at[-1] == key, suggestion=meant
        )
        self.faults.add(fault)
        return None

    def _check_other(self, key: str, top: str, other: str, at: Pointer) -> None:
        if not (found := self._find(other, at)):
            return
        if found[0] != top:
            message = f"no Run has both {key} and {other}; write each key from the Graph {top}"
        elif found[2].terminal_outcome:
            message = f"{other} is a terminal, which nobody steps"
        else:
            return
        self.faults.add(self.document.fault("policy-invalid", message, at))

    def _conflicts(
        self, key: str, _: str, graph: GraphDefinition, node: Node
    ) -> Iterator[tuple[str, str]]:
        """Each field that cannot hold, and why."""
        policy = self.policies[key]
        if not node.is_offerable:
            for field in filter(_OF_WORK.__contains__, self.document.value["nodes"][key]):
                yield field, f"{key} is a {node.kind}, which is never offered and has no {field}"
            return
        repeats = (edge for edge in graph.edges if edge.repeats and edge.source == node.id)
        reopened = [edge.target for edge in repeats if policy.then in edge.outcomes]
        goes_round = f"a repeat edge of {key} lists {policy.then}, so giving up would"
        if policy.attempts and reopened:
            cure = "set then to another outcome, or limit the node that the edge leads to"
            yield "attempts", f"{goes_round} go round the loop again; {cure}"
        if policy.deadline and node.id in reopened:
            yield "deadline", f"{goes_round} only offer it again; set then to another outcome"
        if policy.deadline is not None and not 0 < policy.deadline <= durations.LONGEST:
            yield "deadline", f"a deadline is more than 0 and at most {durations.LONGEST:,} seconds"
        if policy.backoff and not policy.retries:
            yield "backoff", f"backoff is the wait before a retry, and {key} has no retries"
        if policy.retries and self._is_unrepeatable(key, node):
            cure = "give it repeatable: true if doing it twice does no harm"
            yield "retries", f"{key} is external, and a failed try may have had its effect; {cure}"

    def _is_unrepeatable(self, key: str, node: Node) -> bool:
        if not node.work.action or self.actions[node.work.action].effect != "external":
            return False
        policies = self.policies.items()
        return not any(each.repeatable and is_within(key, outer) for outer, each in policies)


def _nodes_along(key: str, graphs: Graphs) -> Iterator[tuple[str, str, GraphDefinition, Node]]:
    """State key, first Graph's id, Graph and node, for each Graph and for the calls in `key`."""
    frames = [(frame_prefix(None, graph.id), graph.id, graph) for graph in graphs.values()]
    for prefix, top, graph in frames:
        for node in graph.nodes.values():
            yield (own := prefix + node.id), top, graph, node
            if node.calls and key.startswith(f"{own}>"):
                frames.append((frame_prefix(own, node.calls[0]), top, graphs[node.calls[0]]))
