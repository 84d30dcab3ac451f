"""A stored Run in a transaction: it takes commands, and then writes what they came to."""

import json
from dataclasses import replace
from datetime import datetime

from agent_graph.api.graph import Graph
from agent_graph.api.run import program_of
from agent_graph.formats.files.json_text import compact_json
from agent_graph.runs import codec
from agent_graph.runs.commands import Command, Sender
from agent_graph.runs.deciding.decide import decide
from agent_graph.runs.deciding.draft import OneState, Ruling
from agent_graph.runs.events import Event, Renewed
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.log import records_after, with_undo
from agent_graph.store.databases.database import Connection, Reader
from agent_graph.store.keeping import rows
from agent_graph.store.keeping.encoding import receipt_name
from agent_graph.store.keeping.rows import KeptRun, Row, Writes


class LockedRun:
    """`graph` is of the Run's own version, and `now` the time of whatever it takes.

    `row` is as it was read or, once the Run has been written, as it was written.
    """

    def __init__(self, reader: Reader, row: Row, run: KeptRun, graph: Graph, now: datetime) -> None:
        self.reader = reader
        self._writes = Writes()
        self._renewals: dict[int, Event] = {}  # by claim
        self.row = row
        self.run = run.copy()
        self.graph = graph
        self.now = now
        self.new_events: list[Event] = []

    @property
    def head(self) -> Head:
        return self.run.head

    @property
    def workspace(self) -> str | None:
        return self.run.workspace

    def get(self, receipt: str, /) -> Event | None:
        """The event that gave a receipt."""
        name = receipt_name(receipt)
        if sequence := self._writes.receipts.get(name):
            return next(each for each in self.new_events if each.sequence == sequence)
        found = self.reader.query(
            "SELECT body FROM receipts JOIN events USING (run, sequence)"
            " WHERE run = ? AND name = ?",
            self.row.number,
            name,
        )
        return codec.decoded(json.loads(found[0][0])) if found else None

    def ruling_on(self, command: Command, sender: Sender = Sender()) -> Ruling:
        run = self.run
        program = program_of(self.graph)
        return decide(run.head, self, program, command, sender, self.now, view=run.view)

    def take(self, command: Command, sender: Sender = Sender()) -> Ruling:
        ruling = self.ruling_on(command, sender)
        run = self.run
        before = run.head.state
        is_cancelled = run.head.is_cancelled
        for change in ruling.changes:
            event, state, _ = change
            run.updated_at = event.at
            if isinstance(event.what, Renewed):
                self._renewals[event.what.claim] = event
                continue
            event = with_undo(event, before, state)
            self._writes.add(run, event, codec.encoded(event))
            self.new_events.append(event)
            run.outcomes = records_after(run.outcomes, event, state)
            before = state
            if change is not ruling.changes[-1]:  # the last is settled when the Run is written
                is_cancelled = rows.is_cancelled_after(event, is_cancelled)
                between = OneState(RunGraph.of(program_of(self.graph)), run.head.entry, state)
                rows.settle(run.waits, between.prospects, event.at, is_cancelled=is_cancelled)
        run.head = ruling.head
        return ruling

    def pin_to(self, graph: Graph, version: str) -> None:
        """Its next command must be the migration to this Graph."""
        self.graph = graph
        self.run = replace(self.run, bundle=version)

    def write(self, connection: Connection) -> bool:
        """False if it has taken nothing."""
        if not (self.new_events or self._renewals):
            return False
        number = self.row.number
        old_row, old_places = self.row, self.run.places
        self.row = rows.row_of(self.run, program_of(self.graph), number)
        rows.update(connection, (old_row, self.row), (old_places, self.run.places), self._writes)
        for claim, renewal in self._renewals.items():
            where = "WHERE run = ? AND sequence = ?"
            ((body,),) = connection.query(f"SELECT body FROM events {where}", number, claim)
            body = compact_json(codec.renewed(json.loads(body), renewal))
            connection.query(f"UPDATE events SET body = ? {where}", body, number, claim)
        return True
