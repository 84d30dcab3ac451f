"""Finding Runs in the tables, and changing one at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, TypeVar

from agent_graph.api.graph import Graph
from agent_graph.api.run import Run
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import warn
from agent_graph.runs.codec import WrittenEvent, with_bundle
from agent_graph.store.databases.database import Connection, Database, Reader, Values, storable
from agent_graph.store.keeping.encoding import GraphTexts
from agent_graph.store.keeping.locked import LockedRun
from agent_graph.store.keeping.recent import RecentRuns
from agent_graph.store.keeping.rows import COLUMNS, KeptRun, Row
from agent_graph.store.keeping.times import time_at
from agent_graph.store.keeping.versions import Versions

Answer = TypeVar("Answer")

_PAGE = 200  # Runs that are read at once
_EVENTS_PAGE = 5_000
_LOCK_RUN = f"SELECT {COLUMNS}, {{now}} FROM runs WHERE id = ? {{lock}}"


class StartAgainError(Exception):
    """The transaction is rolled back, and tried again once `first` has been called."""

    def __init__(self, first: Callable[[], object] = lambda: None) -> None:
        self.first = first


class Keeper:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.versions = Versions(database)
        self.texts = GraphTexts()
        self.recent = RecentRuns()
        self._graphs: dict[tuple[str, str, str], Graph] = {}  # by version, id and entry

    def change(self, id: str, work: Callable[[LockedRun], Answer]) -> Answer:
        """Do the work on the Run under its lock, and write what it took, unless the work raises."""

        def in_transaction(connection: Connection) -> Answer:
            if not (found := connection.query(_LOCK_RUN, storable(id))):
                raise self.missing(id)
            answer = work(run := self.locked(connection, found[0]))
            self.write(connection, run)
            return answer

        return self.transact(in_transaction)

    def transact(self, work: Callable[[Connection], Answer]) -> Answer:
        while True:
            try:
                return self.database.transact(work)
            except StartAgainError as again:
                again.first()

    def locked(self, connection: Connection, found: Values) -> LockedRun:
        """The Run that `COLUMNS` and then the time were selected of, with its lock."""
        row = Row._make(found[:-1])
        # Loading is slow, so the lock is given up for it.
        if not (graph := self._graphs.get((row.bundle, row.graph, row.entry))):
            raise StartAgainError(partial(self.graph_of, row))
        run = self.recent.find(row) or KeptRun.of(row, connection, self.texts)
        return LockedRun(connection, row, run, graph, time_at(found[-1]))

    def write(self, connection: Connection, run: LockedRun) -> None:
        """The Run must take nothing after this."""
        if run.write(connection):
            self.recent.add(run.row, run.run)

    def graph_of(self, row: Row) -> Graph:
        graph = self.versions.provider(row.bundle).graph(row.graph, row.entry)
        self._graphs[row.bundle, row.graph, row.entry] = graph
        return graph

    def row(self, id: str) -> Row:
        if not (
            found := self.database.query(f"SELECT {COLUMNS} FROM runs WHERE id = ?", storable(id))
        ):
            raise self.missing(id)
        return Row(*found[0])

    def kept(self, row: Row) -> KeptRun:
        return KeptRun.of(row, self.database, self.texts)

    def each(self, columns: str, where: str = "1 = 1", *values: Any) -> Iterator[Values]:
        """These columns of the Runs, in the order they came in. The first must be their `number`.

        No transaction stays open, so a slow reader holds nobody up.
        """
        # IS TRUE keeps a planner from choosing another index, and then sorting for every page.
        sql = (
            f"SELECT {columns} FROM runs WHERE number > ? AND ({where}) IS TRUE"
            f" ORDER BY number LIMIT {_PAGE}"
        )
        last = 0
        while page := self.database.query(sql, last, *values):
            yield from page
            last = page[-1][0]

    def rows(self, where: str = "1 = 1", *values: Any) -> Iterator[Row]:
        return map(Row._make, self.each(COLUMNS, where, *values))

    def events(self, reader: Reader, row: Row, after: int, last: int) -> Iterator[WrittenEvent]:
        sql = "SELECT body FROM events WHERE run = ? AND sequence BETWEEN ? AND ? ORDER BY sequence"
        for start in range(after, last, _EVENTS_PAGE):
            end = min(start + _EVENTS_PAGE, last)
            if len(page := reader.query(sql, row.number, start + 1, end)) < end - start:
                raise self.missing(row.id)  # it has just been pruned
            yield from (self.texts.event_from(reader, body) for (body,) in page)

    def whole(self, row: Row, reader: Reader | None = None) -> Run:
        reader = reader or self.database
        run = KeptRun.of(row, reader, self.texts)
        state = run.head.state
        events = with_bundle(list(self.events(reader, row, 0, run.head.sequence)), row.bundle)
        return Run(
            *(row.id, row.provider, row.graph, row.entry, run.workspace),
            *(run.created_at, run.updated_at, state.facts, run.outcomes, state.authorities),
            events=tuple(events),
        )

    def whole_runs(self) -> Iterator[tuple[Row, Run]]:
        for row in self.rows():
            try:
                yield row, self.whole(row)
            except AgentGraphError as error:
                if error.code != "run-missing":
                    raise

    def missing(self, id: str) -> AgentGraphError:
        return AgentGraphError("run-missing", f'{self.database.name} has no Run "{id}"')


def pass_over(id: str, error: AgentGraphError) -> None:
    """One damaged Run must not stop the work on all the others. Any other error is raised."""
    if error.code not in ("run-damaged", "run-missing", "limit-exceeded"):
        raise error
    if error.code != "run-missing":
        _warn_once(id, error.message)


@lru_cache(maxsize=1024)  # a worker or a server meets the same Run again and again
def _warn_once(id: str, cause: str) -> None:
    warn("a Run is passed over", run=id, cause=cause)
