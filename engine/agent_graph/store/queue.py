"""`runs claim` and `runs tick`. The tables say where to look, and the rules decide."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from agent_graph.api.status import claim_with_route
from agent_graph.core.errors import AgentGraphError
from agent_graph.records.store import Backlog, TickReport, Work
from agent_graph.runs.commands import Claim, Expire, Sender
from agent_graph.runs.events import Expired, GaveUp
from agent_graph.runs.head import Lease
from agent_graph.store.databases.database import Connection, Database, Statement, Values
from agent_graph.store.keeping.encoding import receipt_name
from agent_graph.store.keeping.keeper import Keeper, StartAgainError, pass_over
from agent_graph.store.keeping.locked import LockedRun
from agent_graph.store.keeping.place_rows import bar, not_barred
from agent_graph.store.keeping.places import Place
from agent_graph.store.keeping.rows import COLUMNS
from agent_graph.store.lanes import FIRST, NEVER, Lane, Position, merged, one_of

POLL_SECONDS = 0.1


class Wanted(NamedTuple):
    """The work that a worker can do. An empty list rules out nothing."""

    worker: str
    handlers: Sequence[str]
    nodes: Sequence[str]

    def offers(self, after: Position, most: int, until: int = NEVER) -> Statement:
        """The query for the `time` and the `run` of the oldest."""
        filters = [not_barred(self.worker)]
        if self.nodes:
            keys = [{"node": key} for key in self.nodes]
            filters += one_of("handler", self.handlers)
        else:
            keys = [{"handler": each} for each in self.handlers] or [{}]
        lanes = [Lane("places", "ready_at", "run", key, filters) for key in keys]
        return merged(lanes, after, most, until)

    def among(self, run: LockedRun) -> dict[str, Place]:
        return {
            key: place
            for key, place in run.run.places.items()
            if not self.nodes or key in self.nodes
            if not self.handlers or place.handler in self.handlers
        }


def tick(keeper: Keeper) -> TickReport:
    def end_what_is_due(run: LockedRun) -> list[object]:
        run.take(Expire())
        return [event.what for event in run.new_events]

    expired = timed_out = 0
    ((now,),) = keeper.database.query("SELECT {now}")
    sql = (
        "SELECT wake_at, number, id FROM runs WHERE wake_at <= ? AND (wake_at, number) > (?, ?)"
        " ORDER BY wake_at, number LIMIT 200"
    )
    after = FIRST
    while page := keeper.database.query(sql, now, *after):
        after = page[-1][:2]
        for _, _, id in page:
            try:
                happened = keeper.change(id, end_what_is_due)
            except AgentGraphError as error:
                pass_over(id, error)
                continue
            expired += sum(isinstance(what, Expired) for what in happened)
            timed_out += sum(isinstance(what, GaveUp) and what.timed_out for what in happened)
    return TickReport(expired, timed_out)


def backlog(database: Database) -> Backlog:
    def ready(column: str) -> tuple[str, ...]:
        """It skips through the index from each name to the next, and reads one offer of each."""
        first = (
            f"FROM places WHERE ready_at IS NOT NULL AND {column} %s name"
            f" ORDER BY {column}, ready_at LIMIT 1"
        )
        sql = (
            "WITH RECURSIVE names(name) AS (SELECT CAST('' AS TEXT) UNION ALL"
            f" SELECT (SELECT {column} {first % '>'}) FROM names WHERE name IS NOT NULL)"
            " SELECT name FROM names"
            f" WHERE name > '' AND (SELECT ready_at {first % '>='}) <= {{now}}"
        )
        return tuple(name for (name,) in database.query(sql))

    nodes = ready("node")
    return Backlog(nodes, nodes and ready("handler"))


def claim(
    keeper: Keeper, command: Claim, sender: Sender, wanted: Wanted, wait: float
) -> Work | None:
    end = time.monotonic() + wait
    if sender.request_id:  # it must not meet the id of another worker, or of a change of the Run
        sender = sender._replace(request_id=f"claim by {command.holder}: {sender.request_id}")
    while not (work := _Search(keeper, command, sender, wanted).work()):
        if (left := end - time.monotonic()) <= 0:
            break
        time.sleep(min(left, POLL_SECONDS))
    return work


class _Met(NamedTuple):
    """The offer that is being tried: its time, and its Run."""

    time: int
    number: int
    id: str


class _Search:
    """One walk down the queue. A Run may have nothing for this worker after all, as by `notBy`."""

    def __init__(self, keeper: Keeper, command: Claim, sender: Sender, wanted: Wanted) -> None:
        self._keeper = keeper
        self._command = command
        self._sender = sender
        self._wanted = wanted
        self._request = sender.request_id and receipt_name(sender.request_id)
        self._after = FIRST
        self._locks = ["{lock_or_skip}", "{lock}"]
        self._met: _Met | None = None
        self._now = 0

    def work(self) -> Work | None:
        while self._may_find_work() or self._request:
            self._met = None
            try:
                run, lease = self._keeper.transact(self._take)
            except AgentGraphError as error:
                if not self._met:
                    raise
                pass_over(self._met.id, error)
                self._pass(self._met)
                continue
            if run and lease:
                return _work_of(run, lease)
            if not (run and self._met):
                break
            if run.new_events:  # it has given up on a node, and may now offer the next
                continue
            if any(each.ready_at == self._met.time for each in self._wanted.among(run).values()):
                self._pass(self._met)  # if not, another worker was quicker, and the offer is gone
        return None

    def _may_find_work(self) -> bool:
        """It ends what is due first. To look takes no lock, so idle workers keep nobody waiting."""
        offers, values = self._wanted.offers(self._after, 1)
        sql = (
            "SELECT {now}, (SELECT min(wake_at) FROM runs WHERE wake_at IS NOT NULL),"
            f" (SELECT min(time) FROM ({offers}) AS offers)"
        )
        ((now, wake_at, ready_at),) = self._keeper.database.query(sql, *values)
        if wake_at is not None and wake_at <= now:
            tick(self._keeper)
            ((now, _, ready_at),) = self._keeper.database.query(sql, *values)
        self._now = now
        return ready_at is not None and ready_at <= now

    def _pass(self, met: _Met) -> None:
        """Older offers may have been skipped as locked, so at first it only stops skipping."""
        if len(self._locks) > 1:
            del self._locks[0]
        else:
            self._after = met.time, met.number

    def _take(self, connection: Connection) -> tuple[LockedRun | None, Lease | None]:
        if not (found := self._taken_before(connection) or self._next(connection)):
            return None, None
        run = self._keeper.locked(connection, found)
        command = self._command._replace(among=self._wanted.among(run))
        lease = run.take(command, self._sender).lease
        self._keeper.write(connection, run)
        if lease and self._request:
            self._note_request(connection, run.row.number)
        if not (lease or run.new_events):
            barred = (key for key in self._wanted.among(run) if self._is_barred(run, key))
            connection.write([bar(run.row.key, key, command.holder) for key in barred])
        return run, lease

    def _is_barred(self, run: LockedRun, key: str) -> bool:
        """Such offers may pile up, so the queue notes them, and this worker is spared them."""
        try:
            run.ruling_on(self._command._replace(node=key))
        except AgentGraphError as error:
            return error.code == "same-person"
        return False

    def _next(self, connection: Connection) -> Values | None:
        """The Run with the oldest offer that is not locked or, if all are, with the oldest."""
        offers, values = self._wanted.offers(
            self._after, self._keeper.database.LOOKAHEAD, self._now
        )
        for lock in self._locks:
            found = connection.query(
                f"SELECT offers.time, {COLUMNS}, {{now}} FROM ({offers}) AS offers"
                " JOIN runs ON number = offers.run"
                f" ORDER BY offers.time, offers.run LIMIT 1 {lock}",
                *values,
            )
            if found:
                self._met = _Met(*found[0][:3])
                return found[0][1:]
        return None

    def _taken_before(self, connection: Connection) -> Values | None:
        if not self._request:
            return None
        sql = (
            f"SELECT {COLUMNS}, {{now}} FROM claim_requests JOIN runs ON number = run"
            " WHERE name = ? {lock}"
        )
        return next(iter(connection.query(sql, self._request)), None)

    def _note_request(self, connection: Connection, number: int) -> None:
        sql = "INSERT INTO claim_requests VALUES (?, ?) ON CONFLICT DO NOTHING"
        connection.query(sql, self._request, number)
        if connection.query("SELECT run FROM claim_requests WHERE name = ?", self._request) != [
            (number,)
        ]:
            raise StartAgainError  # the same request, sent twice at once, has taken another Run


def _work_of(run: LockedRun, lease: Lease) -> Work | None:
    """None if a request that is sent again meets a node that is no longer offered."""
    claimed = claim_with_route(run.graph, run.head, lease, run.workspace)
    if not claimed.route:
        return None
    facts = json.loads(run.row.state)["facts"]  # the worker's own, to change as it likes
    return Work(run.run.id, claimed, claimed.route, facts, run.run.bundle)
