"""Writing a picture in the language that was asked for: Mermaid, DOT or, through `svg`, SVG."""

import re
from collections.abc import Callable, Iterator

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.text import printable
from agent_graph.evaluator.program import Program
from agent_graph.explanation.drawing.picture import TONES, Markings, Picture
from agent_graph.explanation.drawing.svg import Svg, require_drawable


def draw(
    program: Program,
    marks: Markings,
    format: str,
    *,
    whole: bool = False,
    link: Callable[[str], str] | None = None,
) -> str:
    outline = program.outline if whole else program.outline.from_entry()
    match format:
        case "mermaid":
            return mermaid(Picture(program.graph, outline, marks))
        case "dot":
            return dot(Picture(program.graph, outline, marks))
        case "svg":
            require_drawable(outline, program.graph)
            picture = Picture(program.graph, outline, marks)
            links = {node.id: link(key) for key, node in picture.nodes.items()} if link else None
            return str(Svg(picture, links))
    raise AgentGraphError("option-invalid", f'a picture is mermaid, dot or svg, not "{format}"')


_BRACKETS = {
    "work": "[{}]",
    "gate": "{{{{{}}}}}",
    "call": "[[{}]]",
    "control": "({})",
    "end": "([{}])",
}
# All but letters, digits and plain separators: Mermaid could read it as Markdown, HTML or an icon.
_UNSAFE = re.compile(r"(?![^\W_]|(?<=[^\W_])(?:[ ,/-]|: )|(?<=[:,]) ).", re.DOTALL)


def mermaid(picture: Picture) -> str:
    """A picture that Mermaid would refuse, under its default settings, is refused here."""
    links_into_calls = len(picture.clusters) - 1
    if len(picture.edges) + links_into_calls > limits.MERMAID_EDGES.most:
        raise limits.MERMAID_EDGES.exceeded(picture.title)
    lines = ["flowchart TD", *_mermaid_cluster(picture, None, "  ")]
    for tone, (fill, outline) in TONES.items():
        if members := [node.id for node in picture.nodes.values() if node.tone == tone]:
            lines.append(f"  classDef {tone} fill:{fill},stroke:{outline},color:#1c2430")
            lines.append(f"  class {','.join(members)} {tone}")
    text = "\n".join(lines) + "\n"
    if len(text) > limits.MERMAID_CHARACTERS.most:
        raise limits.MERMAID_CHARACTERS.exceeded(picture.title)
    return text


def _mermaid_cluster(picture: Picture, caller: str | None, indent: str) -> Iterator[str]:
    nodes, edges = picture.clusters[caller]
    for node in nodes:
        label = f'"{_mermaid_text(node.name)}<br/>{_mermaid_text(node.caption)}"'
        yield f"{indent}{node.id}{_BRACKETS[node.role].format(label)}"
        if child := picture.clusters.get(node.id):
            yield f'{indent}subgraph in_{node.id}["{_mermaid_text(node.name)}"]'
            yield from _mermaid_cluster(picture, node.id, indent + "  ")
            yield f"{indent}end"
            yield from (f"{indent}{node.id} -.- {each.id}" for each in child.nodes if each.is_entry)
    for edge in edges:
        arrow = "==>" if edge.taken else "-.->" if edge.repeats else "-->"
        label = f'|"{_mermaid_text(edge.label)}"|' if edge.label else ""
        yield f"{indent}{edge.source} {arrow}{label} {edge.target}"


def _mermaid_text(text: str) -> str:
    return _UNSAFE.sub(_entity, printable(text))


def _entity(unsafe: re.Match[str]) -> str:
    # Mermaid looks for icons (fa:fa-x), formulas ($$) and \n even after it has read the entities.
    return f"#{ord(unsafe[0])};" + ("<wbr>" if unsafe[0] in ":$\\" else "")


_SHAPES = {"work": "box", "gate": "hexagon", "call": "box3d", "control": "octagon", "end": "oval"}


def dot(picture: Picture) -> str:
    defaults = ['  node [style=filled, fontname="Helvetica"];', '  edge [fontname="Helvetica"];']
    body = "\n".join([*defaults, *_dot_cluster(picture, None, "  ")])
    return f"digraph {_dot_text(picture.title)} {{\n{body}\n}}\n"


def _dot_cluster(picture: Picture, caller: str | None, indent: str) -> Iterator[str]:
    nodes, edges = picture.clusters[caller]
    for node in nodes:
        fill, outline = TONES[node.tone]
        look = f'shape={_SHAPES[node.role]}, fillcolor="{fill}", color="{outline}"'
        yield f"{indent}{node.id} [label={_dot_text(node.name, node.caption)}, {look}];"
        if child := picture.clusters.get(node.id):
            yield f"{indent}subgraph cluster_{node.id} {{"
            yield f"{indent}  label={_dot_text(node.name)};"
            yield from _dot_cluster(picture, node.id, indent + "  ")
            yield f"{indent}}}"
            entries = (each.id for each in child.nodes if each.is_entry)
            yield from (f"{indent}{node.id} -> {entry} [style=dotted];" for entry in entries)
    for edge in edges:
        look = f"style={'dashed' if edge.repeats else 'solid'}, penwidth={3 if edge.taken else 1}"
        yield f"{indent}{edge.source} -> {edge.target} [label={_dot_text(edge.label)}, {look}];"


def _dot_text(*lines: str) -> str:
    """Graphviz reads both backslashes and HTML entities in a label."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
    return '"' + printable("\n".join(lines)).translate(escapes) + '"'
