"""Placing one cluster's boxes and lines in layers, by Sugiyama's method.

Boxes are in the even layers. A line has a dummy box in each layer that it crosses, and its label is
the first of them. Lines to one box share their other dummies, which bundles them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

Point = tuple[float, float]

_GAP, _LAYER_GAP, _LINE_WIDTH = 16, 17, 2
_EFFORT = 300_000  # boxes times sweeps


@dataclass(eq=False)
class Box:
    """A node, a label or a bend of a line. `x` and `y` are its centre."""

    w: float
    h: float
    x: float = 0
    y: float = 0
    above: list["Box"] = field(default_factory=list)
    below: list["Box"] = field(default_factory=list)
    is_dummy: bool = False
    layer_height: float = 0


@dataclass(eq=False)
class Connector:
    """A line between two boxes. `bends` are its dummy boxes, from the source to the target."""

    source: Box
    target: Box
    label: Box | None
    repeats: bool
    bends: list[Box] = field(default_factory=list)


def lay_out(boxes: list[Box], lines: list[Connector]) -> Point:
    """Give boxes and lines their places, and return the size of the whole. No line is a loop."""
    layers = _layers(boxes, lines)
    everything = [box for layer in layers for box in layer]
    sweeps = max(1, min(24, _EFFORT // len(everything)))
    _reduce_crossings(layers, min(sweeps, 4))
    _align(layers, sweeps)
    _straighten(layers)
    left, top = min(box.x - box.w / 2 for box in everything), 0.0
    for layer in layers:
        height = max(box.h for box in layer)
        for box in layer:
            box.x, box.y, box.layer_height = box.x - left, top + height / 2, height
        # Lines that go far sideways need more height, or they run together.
        spread = max((abs(box.x + left - each.x) for box in layer for each in box.below), default=0)
        top += height + _LAYER_GAP + min(spread / 25, 40)
    return max(box.x + box.w / 2 for box in everything), top - _LAYER_GAP


def _layers(boxes: list[Box], lines: list[Connector]) -> list[list[Box]]:
    """Assign boxes to layers by longest path, and add dummies where lines cross layers."""
    order = {box: at for at, box in enumerate(_topological(boxes, lines))}
    depth = dict.fromkeys(order, 0)
    downward = (sorted((line.source, line.target), key=order.__getitem__) for line in lines)
    for upper, lower in sorted(downward, key=lambda ends: order[ends[0]]):
        depth[lower] = max(depth[lower], depth[upper] + 2)
    shared: dict[tuple[Box, bool, int], Box] = {}
    legs: dict[tuple[Box, Box], None] = {}
    for line in lines:
        start, end = depth[line.source], depth[line.target]
        step = 1 if start < end else -1
        for at in range(start + step, end, step):
            if line.bends:
                key = line.target, line.repeats, at
                dummy = shared.get(key) or shared.setdefault(key, Box(_LINE_WIDTH, 0))
            else:
                dummy = line.label or Box(_LINE_WIDTH, 0)
            dummy.is_dummy, depth[dummy] = True, at
            line.bends.append(dummy)
        legs.update(dict.fromkeys(pairwise([line.source, *line.bends, line.target][::step])))
    for upper, lower in legs:
        upper.below.append(lower)
        lower.above.append(upper)
    layers: list[list[Box]] = [[] for _ in range(max(depth.values()) + 1)]
    for box in dict.fromkeys([*boxes, *depth]):
        layers[depth[box]].append(box)
    return layers


def _topological(boxes: list[Box], lines: list[Connector]) -> list[Box]:
    """An order in which only repeat edges, and lines that close a cycle, point upwards."""
    onward: dict[Box, list[Box]] = {box: [] for box in boxes}
    entered = {line.target for line in lines if not line.repeats} | {boxes[0]}
    for line in lines:
        if not line.repeats or line.target not in entered:
            onward[line.source].append(line.target)
    finished: list[Box] = []
    seen: set[Box] = set()
    stack: list[tuple[Box | None, Iterator[Box]]] = [(None, iter(boxes))]
    while stack:
        box, rest = stack[-1]
        if following := next((each for each in rest if each not in seen), None):
            seen.add(following)
            stack.append((following, iter(onward[following])))
        elif stack.pop() and box:
            finished.append(box)
    return finished[::-1]


def _reduce_crossings(layers: list[list[Box]], sweeps: int) -> None:
    """Order each layer by barycentres. Until `_align`, `x` is a place in the layer, 0 to 1."""
    for sweep in range(2 * sweeps + 1):
        is_down = sweep % 2 == 0
        for layer in layers if is_down else reversed(layers):
            sides = {box: box.above if is_down else box.below for box in layer}
            layer.sort(key=lambda box: fmean(e.x for e in sides[box]) if sides[box] else box.x)
            for at, box in enumerate(layer):
                box.x = (at + 0.5) / len(layer)


def _align(layers: list[list[Box]], sweeps: int) -> None:
    """Give each box an `x` near those of its neighbours, sweeping down and up."""
    for layer in layers:
        _place(layer, [(0, 1)] * len(layer))
    for sweep in range(2 * sweeps + 1):
        is_down, is_late = sweep % 2 == 0, sweep > sweeps  # late sweeps pull from both sides
        for layer in layers if is_down else reversed(layers):
            one_side = [box.above if is_down else box.below for box in layer]
            sides = [box.above + box.below for box in layer] if is_late else one_side
            _place(layer, list(map(_pull, layer, sides)))


def _straighten(layers: list[list[Box]]) -> None:
    """Put a box right under the only box above it, if it has room and is a dummy or is near."""
    for layer in layers:
        for at, box in [*enumerate(layer), *reversed(list(enumerate(layer)))]:
            if len(box.above) != 1 or len(box.above[0].below) != 1:
                continue
            x, beside = box.above[0].x, layer[max(0, at - 1) : at + 2]
            is_free = all(
                (x - each.x) * (1 if each.x < box.x else -1) >= (box.w + each.w + _GAP) / 2
                for each in beside
                if each is not box
            )
            if is_free and (box.is_dummy or abs(x - box.x) < box.w / 2):
                box.x = x


def _pull(box: Box, neighbours: list[Box]) -> Point:
    """The `x` that a box is pulled to, and how hard. Real boxes pull harder than dummies."""
    if not neighbours:
        return box.x, 0.01
    weights = [1 if box.is_dummy and each.is_dummy else 3 for each in neighbours]
    return fmean([each.x for each in neighbours], weights), max(weights)


def _place(layer: list[Box], pulls: list[Point]) -> None:
    """Place boxes as near to their pulls as they can be with no overlap (isotonic regression)."""
    offsets = [0.0, *accumulate((a.w + b.w) / 2 + _GAP for a, b in pairwise(layer))]
    pools: list[tuple[float, float, int]] = []  # touching boxes: place, weight and count
    for (wanted, weight), offset in zip(pulls, offsets, strict=True):
        place, count = wanted - offset, 1
        while pools and pools[-1][0] > place:
            other, its_weight, its_count = pools.pop()
            place = (place * weight + other * its_weight) / (weight + its_weight)
            weight, count = weight + its_weight, count + its_count
        pools.append((place, weight, count))
    places = (place for place, _, count in pools for _ in range(count))
    for box, place, offset in zip(layer, places, offsets, strict=True):
        box.x = place + offset
