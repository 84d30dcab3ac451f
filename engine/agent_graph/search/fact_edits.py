"""Setting and removing fact paths, without changing the facts that were given."""

from agent_graph.core.serialisation import Json
from agent_graph.records.remedy import Change
from agent_graph_rulesets.checks import ABSENT, array_index, find


class FactEditor:
    """Copy on write: each container on a changed path is copied once."""

    def __init__(self, facts: Json) -> None:
        self.value: Json = dict(facts)
        self.changes: list[Change] = []
        self._copies: dict[int, Json] = {id(self.value): self.value}

    def put(self, path: str, value: Json) -> None:
        """`ABSENT` removes the path."""
        removes = value is ABSENT
        self.changes.append(
            Change("remove" if removes else "set", "fact", path, None if removes else value)
        )
        holder, (segment, *rest) = self.value, path.split(".")
        for position, following in enumerate(rest, 1):
            inner = self._writable(
                find(holder, [segment]), following, removes and position == len(rest)
            )
            _assign(holder, segment, inner)
            holder, segment = inner, following
        _assign(holder, segment, value)

    def _writable(self, container: Json, segment: str, removes: bool) -> Json:
        """A container of our own that can take `segment`, with all else in it where it was."""
        if isinstance(container, tuple):
            container = list(container)
        if not isinstance(container, dict | list):
            container = [] if segment == "0" else {}
        if isinstance(container, list):
            index = array_index(segment)
            if index is None or index > len(container) or (removes and index < len(container) - 1):
                container = {str(index): item for index, item in enumerate(container)}
        if id(container) not in self._copies:
            container = container.copy()
            self._copies[id(container)] = container
        return container


def _assign(container: Json, segment: str, value: Json) -> None:
    if isinstance(container, list):
        container[int(segment) : int(segment) + 1] = [] if value is ABSENT else [value]
    elif value is ABSENT:
        del container[segment]
    else:
        container[segment] = value
