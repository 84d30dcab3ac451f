"""Where a value stands in its text."""

import re
from dataclasses import dataclass, field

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
    """At the breaks that JSON and YAML 1.2 know. `str.splitlines` knows more."""
    return re.split(r"\r\n?|\n", text)
