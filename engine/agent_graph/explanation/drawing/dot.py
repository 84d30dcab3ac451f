"""A picture in Graphviz's DOT language."""

from collections.abc import Iterator

from agent_graph.core.text import printable
from agent_graph.explanation.drawing.picture import TONES, Picture

_SHAPES = {"work": "box", "gate": "hexagon", "call": "box3d", "control": "octagon", "end": "oval"}


def dot(picture: Picture) -> str:
    defaults = ['  node [style=filled, fontname="Helvetica"];', '  edge [fontname="Helvetica"];']
    lines = [f"digraph {_quoted(picture.title)} {{", *defaults, *_cluster(picture, None, "  "), "}"]
    return "\n".join(lines) + "\n"


def _cluster(picture: Picture, caller: str | None, indent: str) -> Iterator[str]:
    nodes, edges = picture.clusters[caller]
    for node in nodes:
        fill, outline = TONES[node.tone]
        look = f'shape={_SHAPES[node.role]}, fillcolor="{fill}", color="{outline}"'
        yield f"{indent}{node.id} [label={_quoted(node.name, node.caption)}, {look}];"
        if child := picture.clusters.get(node.id):
            yield f"{indent}subgraph cluster_{node.id} {{"
            yield f"{indent}  label={_quoted(node.name)};"
            yield from _cluster(picture, node.id, indent + "  ")
            yield f"{indent}}}"
            entries = (each.id for each in child.nodes if each.is_entry)
            yield from (f"{indent}{node.id} -> {entry} [style=dotted];" for entry in entries)
    for edge in edges:
        look = f"style={'dashed' if edge.repeats else 'solid'}, penwidth={3 if edge.taken else 1}"
        yield f"{indent}{edge.source} -> {edge.target} [label={_quoted(edge.label)}, {look}];"


def _quoted(*lines: str) -> str:
    """Graphviz reads both backslashes and HTML entities in a label."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
    return '"' + printable("\n".join(lines)).translate(escapes) + '"'
