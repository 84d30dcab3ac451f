"""Where states wait: at dead ends, and at Gates. It is counted for a batch, or a group of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from agent_graph.core.serialisation import Json
from agent_graph.core.text import shortened
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.explanation import DeadEnd

Place = TypeVar("Place")

_LONGEST_VALUE = 200
_MOST_VALUES = 10_000  # for each dead end, so that a fact that is always new fills no memory


class Example(NamedTuple):
    """One line of the input, kept as an example of a pile."""

    line: int
    file: str | None
    text: bytes


@dataclass
class Tally:
    """The states that wait at one place.

    `lacking` counts those without the fact that is checked there, and `found` the others by its
    value, as `short_value_text` gives it.
    """

    states: int
    first: Example
    lacking: int = 0
    found: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.states += other.states
        self.first = min(self.first, other.first, key=lambda example: example.line)
        self.lacking += other.lacking
        for text, count in other.found.items():
            if text in self.found or len(self.found) < _MOST_VALUES:
                self.found[text] += count


@dataclass
class Piles:
    by_status: Counter[str] = field(default_factory=Counter)
    stuck: dict[DeadEnd, Tally] = field(default_factory=dict)
    stalled: dict[DeadEnd, Tally] = field(default_factory=dict)
    waiting: dict[str, Tally] = field(default_factory=dict)  # by a Gate's key
    stalled_states: int = 0

    def add(self, later: "Piles") -> None:
        self.by_status.update(later.by_status)
        add_tallies(self.stuck, later.stuck.items())
        add_tallies(self.stalled, later.stalled.items())
        add_tallies(self.waiting, later.waiting.items())
        self.stalled_states += later.stalled_states


def add_tallies(tallies: dict[Place, Tally], more: Iterable[tuple[Place, Tally]]) -> None:
    for place, tally in more:
        tallies.setdefault(place, Tally(0, tally.first)).add(tally)


def value_text(value: Json) -> str:
    """JSON that is the same for 1 and 1.0."""
    return compact_json(int(value) if type(value) is float and value.is_integer() else value)


def short_value_text(value: Json) -> str:
    """A long value is cut short, and so becomes text."""
    text = value_text(value)
    if len(text) <= _LONGEST_VALUE:
        return text
    return compact_json(shortened(value if isinstance(value, str) else text, _LONGEST_VALUE))
