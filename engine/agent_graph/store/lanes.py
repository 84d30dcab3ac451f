"""The oldest rows that meet any of several conditions, at a cost that no table's size alters.

With `IN`, a database finds every row and then sorts. So each condition is a *lane* of its own,
which reads a few rows from an index in order.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent_graph.store.databases.database import Statement, marks

Position = tuple[int, ...]
"""A time and a Run's number."""

FIRST: Position = -(2**62), 0
NEVER = 2**62


class Lane(NamedTuple):
    """The rows of a table, in the order of an index on the columns of `key`, `time` and `run`.

    `key` has the value for each of its columns. `filters` are tested on the rows that are read.
    """

    table: str
    time: str
    run: str
    key: Mapping[str, str] = {}
    filters: Sequence[Statement] = ()

    def query(self, after: Position, until: int, most: int) -> Statement:
        # Given `node = ?`, PostgreSQL may walk an index of all nodes instead, in the same order.
        leading = ", ".join([*self.key, self.time])
        start = *self.key.values(), *after
        end = *self.key.values(), until
        tests = "".join(f" AND ({test}) IS TRUE" for test, _ in self.filters)
        sql = (
            f"SELECT {self.time} AS time, {self.run} AS run FROM {self.table}"
            f" WHERE ({leading}, {self.run}) > ({marks(start)}) AND ({leading}) <= ({marks(end)})"
            f" AND {' AND '.join(f'{each} IS NOT NULL' for each in (*self.key, self.time))}{tests}"
            f" ORDER BY {leading}, {self.run} LIMIT {most:d}"
        )
        return sql, (*start, *end, *(each for _, values in self.filters for each in values))


def one_of(column: str, values: Sequence[str]) -> list[Statement]:
    """A filter or, if there are no values, none."""
    return [(f"{column} IN ({marks(values)})", tuple(values))] if values else []


def merged(lanes: Sequence[Lane], after: Position, most: int, until: int = NEVER) -> Statement:
    """The query for the `time` and the `run` of the first `most` in each lane."""
    queries = [lane.query(after, until, most) for lane in lanes]
    parts = (f"SELECT * FROM ({sql}) AS lane{at}" for at, (sql, _) in enumerate(queries))
    return " UNION ".join(parts), tuple(value for _, values in queries for value in values)
