"""A picture as SVG. A Subgraph call is a box that holds the picture of its cluster."""

from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

from agent_graph.core import limits
from agent_graph.core.text import printable, xml_text
from agent_graph.explanation.drawing.layout import Box, Connector, Point, lay_out
from agent_graph.explanation.drawing.picture import Picture, PictureEdge, PictureNode

_HEIGHT = 42
_MARGIN = 16
_CORNERS = {"work": 4, "call": 4, "control": 12, "end": _HEIGHT // 2}
_ARROWS = "".join(
    f'<marker id="{name}" class="{name}" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9"'
    ' markerHeight="9" markerUnits="userSpaceOnUse" orient="auto">'
    '<path d="M0 0L8 4L0 8z"/></marker>'
    for name in ("arrow", "arrow-taken")
)


class _Drawn(NamedTuple):
    markup: str
    width: float
    height: float


def svg(picture: Picture, *, interactive: bool = False) -> str:
    size = sum(len(cluster.nodes) + len(cluster.edges) for cluster in picture.clusters.values())
    if size > limits.LAID_OUT.most:
        raise limits.LAID_OUT.exceeded(picture.title)
    body = _cluster(picture, None, interactive)
    width, height = round(body.width + 2 * _MARGIN), round(body.height + 2 * _MARGIN)
    style = files(__package__).joinpath("svg.css").read_text()
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="agent-graph" width="{width}"'
        f' height="{height}" viewBox="0 0 {width} {height}"'
        f' aria-label="{xml_text(picture.title)}">\n'
        f"<style>{style}</style>\n<defs>{_ARROWS}</defs>\n"
        '<rect class="paper" width="100%" height="100%"/>\n'
        f'<g transform="translate({_MARGIN} {_MARGIN})">\n{body.markup}\n</g>\n</svg>\n'
    )


def _cluster(picture: Picture, caller: str | None, interactive: bool) -> _Drawn:
    nodes, edges = picture.clusters[caller]
    nodes = sorted(nodes, key=lambda node: not node.is_entry)
    inner = {n.id: _cluster(picture, n.id, interactive) for n in nodes if n.id in picture.clusters}
    loops: dict[str, list[PictureEdge]] = {}
    for edge in edges:
        if edge.source == edge.target:
            loops.setdefault(edge.source, []).append(edge)
    widths = {node.id: _node_width(node, inner.get(node.id)) for node in nodes}
    boxes = {}
    for node in nodes:
        beside = _text_width(_loop_label(loops[node.id]), 6.7) + 34 if node.id in loops else 0
        below = inner[node.id].height + _MARGIN if node.id in inner else 0
        boxes[node.id] = Box(widths[node.id] + 2 * beside, _HEIGHT + below)
    lines = {
        edge: Connector(boxes[edge.source], boxes[edge.target], _label_box(edge))
        for edge in edges
        if edge.source != edge.target
    }
    size = lay_out(list(boxes.values()), list(lines.values()))
    parts = [_line(edge, line) for edge, line in lines.items()]
    for node in sorted(nodes, key=lambda node: boxes[node.id].xy[::-1]):  # the order for Tab
        box = Box(widths[node.id], boxes[node.id].h, boxes[node.id].xy)
        parts += [_loop(loops[node.id], box)] if node.id in loops else []
        parts.append(_node(node, box, interactive))
        if child := inner.get(node.id):
            left, top = box.xy[0] - child.width / 2, box.xy[1] - box.h / 2 + _HEIGHT
            parts.append(f'<g transform="translate({left:.1f} {top:.1f})">{child.markup}</g>')
    return _Drawn("\n".join(parts), *size)


def _node(node: PictureNode, box: Box, interactive: bool) -> str:
    half, height, top = box.w / 2, box.h, box.xy[1] - box.h / 2
    if node.role == "gate":
        outline = f"M{-half:.1f} 21l12 -21H{half - 12:.1f}l12 21l-12 21H{12 - half:.1f}z"
        shape = f'<path class="shape" d="{outline}"/>'
    else:
        shape = _rect("shape", half, 0, height, _CORNERS[node.role])
    name, caption = xml_text(node.name), xml_text(node.caption)
    button = f' data-id="{node.id}" tabindex="0" role="button" aria-label="{name}, {caption}"'
    return (
        f'<g class="node {node.tone} {node.role}" transform="translate({box.xy[0]:.1f} {top:.1f})"'
        f"{button if interactive else ''}><title>{xml_text(node.description or node.name)}</title>"
        f"{_rect('ring', half + 5, -5, height + 10, 8) if interactive else ''}{shape}"
        f'<text class="name" y="18">{name}</text><text class="caption" y="33">{caption}</text></g>'
    )


def _rect(style: str, half_width: float, top: float, height: float, corner: float) -> str:
    return (
        f'<rect class="{style}" x="{-half_width:.1f}" y="{top}" width="{2 * half_width:.1f}"'
        f' height="{height:.1f}" rx="{corner}"/>'
    )


def _line(edge: PictureEdge, line: Connector) -> str:
    points = list(line.points)
    points[0] = _port(line.source, points[1])
    points[-1] = _port(line.target, points[-2])
    path = "M{:.1f} {:.1f}".format(*points[0])
    for (x, y), (next_x, next_y) in pairwise(points):
        middle = (y + next_y) / 2
        path += f"C{x:.1f} {middle:.1f} {next_x:.1f} {middle:.1f} {next_x:.1f} {next_y:.1f}"
    label = _label(edge.label, line.label.xy, "middle") if line.label else ""
    return _stroke(path, edge.repeats, edge.taken) + label


def _port(box: Box, towards: Point) -> Point:
    """On the top or the bottom of a box, a little towards where the line goes."""
    x, y = box.xy
    aside = max(-28, min(28, (towards[0] - x) / 4))
    return x + aside, y + (box.h / 2 if towards[1] > y else -box.h / 2)


def _loop(edges: list[PictureEdge], box: Box) -> str:
    x, y = box.xy[0] + box.w / 2, box.xy[1]
    path = f"M{x - 3:.1f} {y + 10:.1f}c36 12 36 -32 0 -20"
    label = _label(_loop_label(edges), (x + 30, y), "start")
    return _stroke(path, True, any(edge.taken for edge in edges)) + label


def _stroke(path: str, repeats: bool, taken: bool) -> str:
    styles = " ".join(["edge", *["repeats"] * repeats, *["taken"] * taken])
    return f'<path class="{styles}" d="{path}" marker-end="url(#arrow{"-taken" * taken})"/>'


def _label(text: str, at: Point, anchor: str) -> str:
    return (
        f'<text class="label {anchor}" x="{at[0]:.1f}" y="{at[1] + 4:.1f}">{xml_text(text)}</text>'
    )


def _label_box(edge: PictureEdge) -> Box | None:
    return Box(_text_width(edge.label, 6.7), 12) if edge.label else None


def _loop_label(edges: list[PictureEdge]) -> str:
    return "; ".join(edge.label for edge in edges)


def _node_width(node: PictureNode, inner: _Drawn | None) -> float:
    texts = _text_width(node.name, 7.9), _text_width(node.caption, 6.7)
    return max(*texts, inner.width if inner else 70) + 2 * _MARGIN


def _text_width(text: str, advance: float) -> float:
    """The font is monospaced, so that widths are known without it."""
    return advance * sum(1 + (east_asian_width(each) in "WF") for each in printable(text))
