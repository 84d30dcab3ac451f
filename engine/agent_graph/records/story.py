"""An explanation as people read it: the answer, a row for each node on the way, and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass

_WIDEST_NAME = 40


@dataclass(frozen=True)
class Row:
    """A `routine` row is a finished node that is only on the way to what matters."""

    name: str
    word: str
    notes: tuple[str, ...]
    routine: bool = False


@dataclass(frozen=True)
class Story:
    headline: str
    intro: tuple[str, ...]
    rows: tuple[Row, ...]
    closing: tuple[str, ...]

    def table(self) -> Iterator[tuple[str, str, str]]:
        """Name, word and note of each line, with the first two padded to their columns."""
        names = min(max((len(row.name) for row in self.rows), default=0), _WIDEST_NAME)
        words = max((len(row.word) for row in self.rows), default=0)
        for row in self.rows:
            yield row.name.ljust(names), row.word.ljust(words), row.notes[0]
            yield from ((" " * names, " " * words, note) for note in row.notes[1:])

    def __str__(self) -> str:
        table = ("  " + "  ".join(line) for line in self.table())
        return "\n".join([self.headline, *self.intro, *table, *self.closing])
