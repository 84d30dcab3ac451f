"""An explanation as people read it: the answer, a row for each node on the way, and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

_WIDEST_NAME = 40


@dataclass(frozen=True)
class Row:
    """A `routine` row is a finished node that is only on the way to what matters.

    A row that `blocks` is in the way of the answer. A fold stands for the rows in `folded`.
    """

    name: str
    word: str
    notes: tuple[str, ...]
    routine: bool = False
    blocks: bool = False
    folded: tuple["Row", ...] = ()


@dataclass(frozen=True)
class Story:
    """Of the `rows`, those that block come first."""

    headline: str
    intro: tuple[str, ...]
    rows: tuple[Row, ...]
    closing: tuple[str, ...]

    def sections(self) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
        """The lines of the `table`, under their headings. With no blocker there is no heading."""
        names = min(max((len(row.name) for row in self.rows), default=0), _WIDEST_NAME)
        words = max((len(row.word) for row in self.rows), default=0)
        for blocks, rows in groupby(self.rows, lambda row: row.blocks):
            heading = "In the way:" if blocks else "On the way:" if self.rows[0].blocks else ""
            lines = []
            for row in rows:
                lines.append((row.name.ljust(names), row.word.ljust(words), row.notes[0]))
                lines += [(" " * names, " " * words, note) for note in row.notes[1:]]
            yield heading, lines

    def table(self) -> Iterator[tuple[str, str, str]]:
        """Name, word and note of each line, with the first two padded to their columns."""
        return (line for _, lines in self.sections() for line in lines)

    def __str__(self) -> str:
        text = [self.headline, *self.intro]
        for heading, lines in self.sections():
            text += [*filter(None, [heading]), *("  " + "  ".join(line) for line in lines)]
        return "\n".join([*text, *self.closing])
