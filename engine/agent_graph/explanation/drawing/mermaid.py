"""A picture as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from agent_graph.core import limits
from agent_graph.core.text import printable
from agent_graph.explanation.drawing.picture import TONES, Picture

_BRACKETS = {
    "work": "[{}]",
    "gate": "{{{{{}}}}}",
    "call": "[[{}]]",
    "control": "({})",
    "end": "([{}])",
}
# Anything else could be read as Markdown, HTML, an icon or the end of the label.
_UNSAFE = re.compile(r"(?![^\W_]|(?<=[^\W_])(?:[ ,/-]|: )|(?<=[:,]) ).", re.DOTALL)


def mermaid(picture: Picture) -> str:
    """A picture that Mermaid would refuse, under its default settings, is refused here."""
    links_into_calls = len(picture.clusters) - 1
    if len(picture.edges) + links_into_calls > limits.MERMAID_EDGES.most:
        raise limits.MERMAID_EDGES.exceeded(picture.title)
    lines = ["flowchart TD", *_cluster(picture, None, "  ")]
    for tone, (fill, outline) in TONES.items():
        if members := [node.id for node in picture.nodes.values() if node.tone == tone]:
            lines.append(f"  classDef {tone} fill:{fill},stroke:{outline},color:#1c2430")
            lines.append(f"  class {','.join(members)} {tone}")
    text = "\n".join(lines) + "\n"
    if len(text) > limits.MERMAID_CHARACTERS.most:
        raise limits.MERMAID_CHARACTERS.exceeded(picture.title)
    return text


def _cluster(picture: Picture, caller: str | None, indent: str) -> Iterator[str]:
    nodes, edges = picture.clusters[caller]
    for node in nodes:
        label = f'"{_text(node.name)}<br/>{_text(node.caption)}"'
        yield f"{indent}{node.id}{_BRACKETS[node.role].format(label)}"
        if child := picture.clusters.get(node.id):
            yield f'{indent}subgraph in_{node.id}["{_text(node.name)}"]'
            yield from _cluster(picture, node.id, indent + "  ")
            yield f"{indent}end"
            yield from (f"{indent}{node.id} -.- {each.id}" for each in child.nodes if each.is_entry)
    for edge in edges:
        arrow = "==>" if edge.taken else "-.->" if edge.repeats else "-->"
        label = f'|"{_text(edge.label)}"|' if edge.label else ""
        yield f"{indent}{edge.source} {arrow}{label} {edge.target}"


def _text(text: str) -> str:
    return _UNSAFE.sub(_entity, printable(text))


def _entity(unsafe: re.Match[str]) -> str:
    # Mermaid looks for icons (fa:fa-x), formulas ($$) and \n even after it has read the entities.
    return f"#{ord(unsafe[0])};" + "<wbr>" * (unsafe[0] in ":$\\")
