"""Walks over directed graphs. None recurses, since a chain may be 200,000 nodes long."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def reachable(
    starts: Iterable[Vertex], neighbours: Callable[[Vertex], Iterable[Vertex]]
) -> dict[Vertex, None]:
    """The starts and all that they lead to, in breadth-first order, as the keys of a dict."""
    found = dict.fromkeys(starts)
    for vertex in (queue := list(found)):
        for neighbour in neighbours(vertex):
            if neighbour not in found:
                found[neighbour] = None
                queue.append(neighbour)
    return found


def find_cycle(successors: Mapping[Vertex, Iterable[Vertex]]) -> list[Vertex] | None:
    """One cycle, in the direction of its edges, with its first vertex again at the end."""
    try:
        TopologicalSorter(successors).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None


def cycle_text(cycle: list[str]) -> str:
    shown = cycle if len(cycle) <= 30 else [*cycle[:15], "...", *cycle[-14:]]
    return " -> ".join(shown)
