"""The outline of an Agent Graph, with its Subgraph calls expanded."""

from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.program.outline import Outline, OutlineEdge, OutlineNode, Role
from agent_graph.evaluator.session.trace import Place
from agent_graph.providers.definitions.model import Definitions, Edge
from agent_graph_rulesets.words import Outcome

_ROLES: dict[str, Role] = {"action": "work", "gate": "gate", "subgraph": "call", "terminal": "end"}


def outline_of(definitions: Definitions, graph_id: str, entry: str) -> Outline:
    outline = Outline()

    def add_frame(name: str, entry: str, caller: str | None) -> None:
        graph = definitions.graphs[name]
        prefix = frame_prefix(caller, name)
        for node in graph.nodes.values():
            key, is_entry = prefix + node.id, node.id == graph.entrypoints.get(entry)
            about = node.kind, _ROLES[node.kind], node.description
            place = Place(graph.document, node.pointer)
            prompt = node.gate.prompt if node.gate else None
            outline.add_node(OutlineNode(key, node.id, *about, caller, is_entry, place, prompt))
            if node.calls:
                add_frame(*node.calls, key)
        for edge in graph.edges:
            ends = (prefix + edge.source, edge.index), prefix + edge.target
            outline.add_edge(OutlineEdge(*ends, _label(edge), edge.repeats))

    add_frame(graph_id, entry, None)
    return outline


def _label(edge: Edge) -> str:
    if edge.repeats:
        return f"repeat on {', '.join(edge.outcomes)}"
    return "" if edge.outcomes == (Outcome.COMPLETED,) else ", ".join(edge.outcomes)
