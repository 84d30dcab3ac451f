"""A picture as SVG. A Subgraph call is a box that holds the picture of its cluster.

Colours are plain attributes, which every renderer reads. The page's style sheet overrides them.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from unicodedata import east_asian_width

from agent_graph.core import limits
from agent_graph.core.text import one_line, printable, xml_text
from agent_graph.evaluator.outline import Outline
from agent_graph.explanation.drawing.layout import Box, Connector, lay_out
from agent_graph.explanation.drawing.picture import TONES, Picture, PictureEdge, PictureNode

_MARGIN, _NAME_HEIGHT, _LINE_HEIGHT, _LOOP_WIDTH = 14, 27, 14, 16
_NAME_ADVANCE, _ADVANCE = 7.9, 6.7  # the font is monospaced, so widths are known without it
_LINE_LENGTH = 19
_CORNERS = {"work": 4, "call": 4, "control": 12, "end": 20}
_OUTLINES = {
    "route": 'stroke-width="3"',
    "waiting": 'stroke-width="2"',
    "trouble": 'stroke-width="2"',
    "more_trouble": 'stroke-width="2"',
    "most_trouble": 'stroke-width="3"',
    "unreached": 'stroke-dasharray="4 3"',
}
_INK, _FAINT, _LINE, _TAKEN = "#1c2430", "#566173", "#8a95a5", TONES["done"][1]
_ARROWS = "".join(
    f'<marker id="{name}" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"'
    ' markerUnits="userSpaceOnUse" orient="auto">'
    f'<path d="M0 0L8 4L0 8z" fill="{colour}"/></marker>'
    for name, colour in (("arrow", _LINE), ("arrow-taken", _TAKEN))
)
_BADGE = (
    '<g id="changed"><rect x="-50" y="-9" width="56" height="14" rx="7"/>'
    '<text x="-22" y="1.5">changed</text></g>'
)


class _Drawn(NamedTuple):
    markup: str
    width: float
    height: float


def require_drawable(outline: Outline, title: str) -> None:
    if len(outline.nodes) + len(outline.edges) > limits.LAID_OUT.most:
        raise limits.LAID_OUT.exceeded(title)


@lru_cache(maxsize=4096)
def wrapped(text: str) -> tuple[str, ...]:
    """A caption or a label, wrapped so that its box stays narrow."""
    lines: list[str] = []
    for phrase in filter(None, re.split("(?<=[:,]) ", printable(one_line(text)))):
        if lines and len(lines[-1]) + len(phrase) < _LINE_LENGTH:
            lines[-1] += f" {phrase}"
        else:
            lines.append(phrase)
    return tuple(lines)


class Svg:
    """A picture as SVG.

    `links` has the address that each node links to. `other_texts` has the captions and labels that
    a page may show later, which need room too. Both are by id.
    """

    def __init__(
        self,
        picture: Picture,
        links: Mapping[str, str] | None = None,
        other_texts: Mapping[str | int, set[str]] | None = None,
    ) -> None:
        self._picture, self._links = picture, links
        self._has_badges = other_texts is not None  # only a page of several scenes marks changes
        texts: dict[str | int, str] = {node.id: node.caption for node in picture.nodes.values()}
        texts |= {edge.id: edge.label for edge in picture.edges}
        self._texts = {id: {text, *(other_texts or {}).get(id, ())} for id, text in texts.items()}

    def __str__(self) -> str:
        body = self._cluster(None)
        width, height = round(body.width + 2 * _MARGIN), round(body.height + 2 * _MARGIN)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" aria-label="{xml_text(self._picture.title)}"'
            f' font-family="monospace" font-size="11" text-anchor="middle" fill="{_FAINT}">\n'
            f"<defs>{_ARROWS}{_BADGE if self._has_badges else ''}</defs>\n"
            f'<rect class="paper" width="100%" height="100%" fill="#fff"/>\n'
            f'<g transform="translate({_MARGIN} {_MARGIN})">\n{body.markup}\n</g>\n</svg>\n'
        )

    def _cluster(self, caller: str | None) -> _Drawn:
        nodes, edges = self._picture.clusters[caller]
        nodes = sorted(nodes, key=lambda node: not node.is_entry)
        inner = {n.id: self._cluster(n.id) for n in nodes if n.id in self._picture.clusters}
        loops: dict[str, list[PictureEdge]] = {node.id: [] for node in nodes}
        for edge in edges:
            if edge.source == edge.target:
                loops[edge.source].append(edge)
        boxes = {node.id: self._box(node, loops[node.id], inner.get(node.id)) for node in nodes}
        lines = {edge: self._connector(edge, boxes) for edge in edges if edge.source != edge.target}
        size = lay_out(list(boxes.values()), list(lines.values()))
        parts = [_stroke(edge, _path(lines[edge])) for edge in sorted(lines, key=lambda e: e.taken)]
        parts += [_label(edge, line.label) for edge, line in lines.items() if line.label]
        # The arrow keys follow the order of the markup, so nodes are written from the top down.
        for node in sorted(nodes, key=lambda each: (boxes[each.id].y, boxes[each.id].x)):
            box = boxes[node.id]
            parts.append(self._node(node, box, loops[node.id]))
            if child := inner.get(node.id):
                left, top = box.x - child.width / 2, box.y + box.h / 2 - _MARGIN - child.height
                parts.append(f'<g transform="translate({left:.1f} {top:.1f})">{child.markup}</g>')
        return _Drawn("\n".join(parts), *size)

    def _connector(self, edge: PictureEdge, boxes: Mapping[str, Box]) -> Connector:
        label = self._text_box(edge.id)
        return Connector(boxes[edge.source], boxes[edge.target], label, edge.repeats)

    def _text_box(self, id: str | int) -> Box | None:
        """A box that fits the largest text of a node or an edge. None if it has no text."""
        texts = list(map(wrapped, self._texts[id]))
        widths = [_width(line, _ADVANCE) for lines in texts for line in lines]
        return Box(max(widths) + 4, _LINE_HEIGHT * max(map(len, texts))) if widths else None

    def _box(self, node: PictureNode, loops: list[PictureEdge], inner: _Drawn | None) -> Box:
        """A node's box. A loop's label goes inside it, and takes no room from its neighbours."""
        ids: tuple[str | int, ...] = node.id, *(edge.id for edge in loops)
        texts = [box for box in map(self._text_box, ids) if box]
        texts += [Box(inner.width, inner.height + _MARGIN)] if inner else []
        width = max(_width(node.name, _NAME_ADVANCE), *(text.w for text in texts), 50)
        beside = _MARGIN + (_LOOP_WIDTH if loops else 0)
        return Box(width + 2 * beside, _NAME_HEIGHT + sum(text.h for text in texts))

    def _node(self, node: PictureNode, box: Box, loops: list[PictureEdge]) -> str:
        half, (fill, outline) = box.w / 2 - (_LOOP_WIDTH if loops else 0), TONES[node.tone]
        look = f'class="shape" fill="{fill}" stroke="{outline}" {_OUTLINES.get(node.tone, "")}'
        if node.role == "gate":
            middle, corner = box.h / 2, half - 10
            points = (
                f"M{-half:.1f} {middle:.1f}L{-corner:.1f} 0H{corner:.1f}L{half:.1f} {middle:.1f}"
            )
            shape = f'<path {look} d="{points}L{corner:.1f} {box.h:.1f}H{-corner:.1f}z"/>'
        else:
            faint = ' fill-opacity="0.4"' if node.role == "call" else ""
            shape = _rect(look + faint, half, 0, box.h, _CORNERS[node.role])
        name = xml_text(node.name)
        parts = [
            f"<title>{xml_text(node.description or node.name)}</title>{shape}",
            f'<text class="name" y="17" font-size="13" font-weight="bold" fill="{_INK}">',
            f"{name}</text>",
            _text('class="caption"', node.caption, 31),
        ]
        top = box.h + 4
        for edge in reversed(loops):
            top -= (self._text_box(edge.id) or Box(0, 0)).h
            parts.append(_text(f'data-label="{edge.id}"', edge.label, top))
            parts.append(_stroke(edge, f"M{half - 2:.1f} {box.h / 2 + 8:.1f}c22 8 22 -24 2 -16"))
        place = _placed(box)
        if self._links is None:
            return f'<g class="node {node.tone}" {place}>{"".join(parts)}</g>'
        ring = _rect('class="ring" fill="none"', half + 5, -5, box.h + 10, 8)
        if self._has_badges:
            parts.append(f'<use class="badge" href="#changed" x="{half:.1f}"/>')
        link = f'id="{node.id}" href="{xml_text(self._links[node.id])}"'
        return f'<a class="node {node.tone}" {link} {place}>{ring}{"".join(parts)}</a>'


def _rect(attributes: str, half_width: float, top: float, height: float, corner: float) -> str:
    return (
        f'<rect {attributes} x="{-half_width:.1f}" y="{top:.1f}" width="{2 * half_width:.1f}"'
        f' height="{height:.1f}" rx="{corner}"/>'
    )


def _path(line: Connector) -> str:
    """A line goes straight through each layer and curves between layers, so it crosses no box."""
    sign = 1 if line.source.y < line.target.y else -1
    bends = [bend for bend in line.bends if bend.layer_height]  # an empty layer is in no one's way
    x = _port(line.source, (bends or [line.target])[0].x)
    y = line.source.y + sign * line.source.layer_height / 2
    path = [f"M{x:.1f} {line.source.y + sign * line.source.h / 2:.1f}"]
    end = _port(line.target, bends[-1].x if bends else line.source.x)
    stops = [*((bend.x, bend) for bend in bends), (end, line.target)]
    for next_x, box in stops:
        next_y = box.y - sign * box.layer_height / 2
        if abs(next_x - x) > 0.5:
            middle = (y + next_y) / 2
            path.append(
                f"V{y:.1f}C{x:.1f} {middle:.1f} {next_x:.1f} {middle:.1f} {next_x:.1f} {next_y:.1f}"
            )
            x = next_x
        y = box.y + sign * box.layer_height / 2
    return "".join(path) + f"V{line.target.y - sign * (line.target.h / 2 - 0.5):.1f}"


def _port(box: Box, towards: float) -> float:
    """The `x` at which a line meets a box: a little towards where the line goes."""
    most = max(0, box.w / 2 - _LOOP_WIDTH - _MARGIN)
    return box.x + max(-most, min(most, (towards - box.x) / 2))


def _stroke(edge: PictureEdge, path: str) -> str:
    look = f'stroke="{_TAKEN}" stroke-width="2.5"' if edge.taken else f'stroke="{_LINE}"'
    dashes = ' stroke-dasharray="5 3"' if edge.repeats else ""
    taken, arrow = (" taken", "arrow-taken") if edge.taken else ("", "arrow")
    return (
        f'<path class="edge{taken}" data-edge="{edge.id}" d="{path}" fill="none" {look}{dashes}'
        f' marker-end="url(#{arrow})"/>'
    )


def _label(edge: PictureEdge, box: Box) -> str:
    paper = _rect('class="paper" fill="#fff"', box.w / 2, 0, box.h, 3)
    text = _text(f'data-label="{edge.id}"', edge.label, 11)
    return f'<g class="label" {_placed(box)}>{paper}{text}</g>'


def _placed(box: Box) -> str:
    return f'transform="translate({box.x:.1f} {box.y - box.h / 2:.1f})"'


def _text(attributes: str, text: str, top: float) -> str:
    spans = "".join(
        f'<text y="{at * _LINE_HEIGHT}">{xml_text(line)}</text>'
        for at, line in enumerate(wrapped(text))
    )
    return f'<g {attributes} transform="translate(0 {top:.1f})">{spans}</g>'


def _width(text: str, advance: float) -> float:
    return advance * sum(1 + (east_asian_width(each) in "WF") for each in printable(text))
