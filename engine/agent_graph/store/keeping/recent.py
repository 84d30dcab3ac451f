"""The Runs that this process has written lately, so that their rows need not be decoded again.

The database stays the only truth: a change still reads the row under its lock, and takes the Run
from here only if that row is the very one that was written.
"""

from agent_graph.store.keeping.rows import KeptRun, Row

_CAPACITY = 2_000_000  # characters of rows, about 15 MB


class RecentRuns:
    """Nothing here may be changed, or given to a caller. Racing threads can only cause a miss."""

    def __init__(self) -> None:
        self._by_number: dict[int, tuple[Row, KeptRun]] = {}
        self._size = 0

    def find(self, row: Row) -> KeptRun | None:
        known = self._by_number.get(row.number)
        return known[1] if known and known[0] == row else None

    def add(self, row: Row, run: KeptRun) -> None:
        self._size += len(row.state) + len(row.head)
        if self._size > _CAPACITY:
            self._by_number, self._size = {}, 0
        elif row.finished_at:
            self._by_number.pop(row.number, None)
        else:
            self._by_number[row.number] = row, run
