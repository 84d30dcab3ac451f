"""The oldest rows that meet any of several conditions, at a cost that no table's size alters.

With `IN`, a database finds every row and then sorts. So each condition is a *lane* of its own,
which reads a few rows from an index in order.
"""

from collections.abc import Sequence

from agent_graph.store.databases.database import Statement

Position = tuple[int, ...]
"""A time and a Run's number."""

FIRST: Position = -(2**62), 0


def merged(lanes: Sequence[Statement], most: int) -> Statement:
    """Each lane selects a `time` and a `run`. The result has the first `most` of each."""
    parts = (
        f"SELECT * FROM ({sql} ORDER BY time, run LIMIT {most:d}) AS lane{at}"
        for at, (sql, _) in enumerate(lanes)
    )
    return " UNION ".join(parts), tuple(value for _, values in lanes for value in values)
