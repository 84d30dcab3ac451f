"""Places in a text, and the errors and warnings that point at them."""

import math
import re
from dataclasses import dataclass, field

from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed

Pointer = tuple[str | int, ...]
"""The keys and indexes that lead from a document's top to one of its values."""


@dataclass(slots=True)
class Mark:
    """Lines and columns count from 1. `key` is the mark of the key that holds this value."""

    line: int
    column: int
    length: int = 1
    key: "Mark | None" = None
    children: "dict[str | int, Mark]" = field(default_factory=dict)

    def at(self, pointer: Pointer) -> "Mark":
        """The mark of the value, or of the closest one around it that exists."""
        mark = self
        for step in pointer:
            if step not in mark.children:
                break
            mark = mark.children[step]
        return mark


class TextError(Exception):
    """A text is not what its format requires."""

    def __init__(self, problem: str, mark: Mark) -> None:
        super().__init__(problem)
        self.problem = problem
        self.mark = mark


def mark_at_offset(text: str, offset: int) -> Mark:
    return Mark(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def split_lines(text: str) -> list[str]:
    """Split only at the line breaks of JSON and YAML 1.2. `str.splitlines` splits at more."""
    return re.split(r"\r\n?|\n", text)


FALSE_SPACES = {*"\xa0\u202f\u205f\u2060\u3000\ufeff", *map(chr, range(0x2000, 0x200C))}
NOT_FINITE = "this is a number that JSON cannot hold, and is stored as null; put text in quotes"


class Misreadings:
    """Warnings about valid text that is not read as its author meant.

    A warning gives the place and never the value, which may be secret.
    """

    def __init__(self) -> None:
        self._found: dict[str, dict[tuple[int, int], None]] = {}

    def add(self, problem: str, mark: Mark) -> None:
        self._found.setdefault(problem, {})[mark.line, mark.column] = None

    def warn(self, name: str) -> None:
        """Log each problem once, with its first few places."""
        for problem, places in self._found.items():
            at = listed(f"{line}:{column}" for line, column in places)
            warn(problem, source=name, at=at)


def misreading_of(text: str, value: Json) -> str | None:
    """What is wrong, if anything, with a YAML scalar that has no quotes."""
    if isinstance(value, str):
        if text.isascii():
            return None
        # A real space would have mattered only at the ends, and after a dash or a colon.
        for at in (0, -1, text.startswith("-"), text.partition(" ")[0].find(":") + 1):
            if (character := text[at : at + 1 or None]) in FALSE_SPACES:
                return false_space(character)
    elif isinstance(value, float) and not math.isfinite(value):
        return NOT_FINITE
    elif len(text) >= 7 and re.fullmatch(r"0[0-9]+|[0-9]+[eE][0-9]+", text):
        return "this looks like a digest or an id, but is read as a number; put text in quotes"
    return None


def false_space(character: str) -> str:
    from unicodedata import name

    called = f"{name(character).lower()} (U+{ord(character):04X})"
    return f"the {called} here is read as text, not as a space; write an ordinary space"
