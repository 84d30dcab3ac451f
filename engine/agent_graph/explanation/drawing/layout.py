"""Placing one cluster's boxes and lines in layers, with grandalf."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout

Point = tuple[float, float]

_GAP = 24


@dataclass(eq=False)
class Box:
    """grandalf sets `xy`, the centre."""

    w: float
    h: float
    xy: Point = (0, 0)


@dataclass(eq=False)
class Connector:
    """`points` run from the source's centre to the target's. The label has a box of its own."""

    source: Box
    target: Box
    label: Box | None
    points: list[Point] = field(default_factory=list)


class _Path:
    points: list[Point]

    def setpath(self, points: list[Point]) -> None:
        self.points = points


def lay_out(boxes: list[Box], lines: list[Connector]) -> Point:
    """Give boxes and lines their places, and return the size of the whole. No line is a loop."""
    rank = _ranks(boxes, lines)
    vertices = {box: Vertex() for box in [*boxes, *(line.label for line in lines if line.label)]}
    for box, vertex in vertices.items():
        vertex.view = box
    legs: dict[Connector, list[Any]] = {}
    for line in lines:
        top, bottom = sorted((line.source, line.target), key=rank.__getitem__)
        stops = [vertices[box] for box in (top, line.label, bottom) if box]
        legs[line] = [Edge(*ends) for ends in pairwise(stops)]
    edges = [leg for each in legs.values() for leg in each]
    for edge in edges:
        edge.view = _Path()
    width = height = 0.0
    for part in Graph(list(vertices.values()), edges).C:
        part_width, part_height = _place(part, width)
        width, height = width + part_width + _GAP, max(height, part_height)
    for line, parts in legs.items():
        line.points = [parts[0].view.points[0], *(p for leg in parts for p in leg.view.points[1:])]
        if rank[line.source] > rank[line.target]:
            line.points.reverse()
    return width - _GAP, height


def _ranks(boxes: list[Box], lines: list[Connector]) -> dict[Box, int]:
    """An order in which only the lines that close a cycle point upwards."""
    onward: dict[Box, list[Box]] = {box: [] for box in boxes}
    for line in lines:
        onward[line.source].append(line.target)
    finished: list[Box] = []
    seen: set[Box] = set()
    stack: list[tuple[Box | None, Any]] = [(None, iter(boxes))]
    while stack:
        box, rest = stack[-1]
        if following := next((each for each in rest if each not in seen), None):
            seen.add(following)
            stack.append((following, iter(onward[following])))
        elif stack.pop() and box:
            finished.append(box)
    return {box: -position for position, box in enumerate(finished)}


def _place(part: Any, left: float) -> Point:
    layout = SugiyamaLayout(part)
    layout.xspace, layout.yspace = _GAP, _GAP - 2
    layout.init_all(roots=[vertex for vertex in part.sV if not vertex.e_in()], inverted_edges=[])
    layout.draw()
    boxes = [vertex.view for vertex in part.sV]
    bends = [Box(10, 0, point) for edge in part.sE for point in edge.view.points]
    least_x, most_x = _extent([(box.xy[0], box.w) for box in boxes + bends])
    least_y, most_y = _extent([(box.xy[1], box.h) for box in boxes])

    def moved(point: Point) -> Point:
        return point[0] - least_x + left, point[1] - least_y

    for box in boxes:
        box.xy = moved(box.xy)
    for edge in part.sE:
        edge.view.points = list(map(moved, edge.view.points))
    return most_x - least_x, most_y - least_y


def _extent(spans: list[Point]) -> Point:
    return min(at - size / 2 for at, size in spans), max(at + size / 2 for at, size in spans)
