"""Reading `provider.policy.yaml`, which says what the format cannot: limits, and what laps keep."""

import os
from collections.abc import Iterator

from agent_graph.core.errors import Faults
from agent_graph.core.keys import frame_prefix
from agent_graph.formats.files.declared import files_declaring
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.definitions import POLICY
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.graphs import Graphs
from agent_graph.providers.definitions.model import GraphDefinition, Node, NodePolicy, Policy
from agent_graph.providers.definitions.root import Root

POLICY_FILE = "provider.policy.yaml"


def read_policy(root: Root, graphs: Graphs, faults: Faults) -> Policy:
    _refuse_misnamed(root, faults)
    if not os.path.lexists(root.folder / POLICY_FILE):
        return Policy()
    document = root.document(root.resolve(Document(str(root.folder), POLICY_FILE), ()))
    check_schema(document, POLICY)
    written = document.value
    nodes = {key: NodePolicy.from_dict(each) for key, each in written.get("nodes", {}).items()}
    observed = frozenset(written["observed"]) if "observed" in written else None
    for key, policy in nodes.items():
        _check_node(document, key, policy, graphs, faults)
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


def _check_node(
    document: Document, key: str, policy: NodePolicy, graphs: Graphs, faults: Faults
) -> None:
    def refuse(field: str, message: str) -> None:
        faults.add(document.fault("policy-invalid", message, ("nodes", key, field), on_key=True))

    found = next((each for each in _nodes_along(key, graphs) if each[0] == key), None)
    if not found:
        keys = [each[0] for each in _nodes_along(key, graphs)]
        meant = next((each for each in keys if each.endswith(f"/{key}")), None)
        message, meant = f'no node has the key "{key}"', meant or faults.nearest(key, keys)
        at = ("nodes", key)
        faults.add(document.fault("node-missing", message, at, on_key=True, suggestion=meant))
        return
    _, graph, node = found
    if policy.attempts is None:
        return
    if not node.is_offerable:
        refuse("attempts", f"{key} is a {node.kind}, which is never offered and makes no attempts")
    elif any(e.repeats and e.source == node.id and policy.then in e.outcomes for e in graph.edges):
        message = (
            f"a repeat edge of {key} lists {policy.then}, so giving up would go round the loop"
            " again; set then to another outcome, or limit the node that the edge leads to"
        )
        refuse("attempts", message)


def _nodes_along(key: str, graphs: Graphs) -> Iterator[tuple[str, GraphDefinition, Node]]:
    """State key, Graph and node, for every Graph's own nodes and those of the calls in `key`."""
    frames = [(frame_prefix(None, graph.id), graph) for graph in graphs.values()]
    for prefix, graph in frames:
        for node in graph.nodes.values():
            yield (own := prefix + node.id), graph, node
            if node.calls and key.startswith(f"{own}>"):
                frames.append((frame_prefix(own, node.calls[0]), graphs[node.calls[0]]))
