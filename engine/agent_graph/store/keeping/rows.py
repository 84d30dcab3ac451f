"""One Run's rows: what is read of them, and the statements that bring them up to date."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from operator import ne
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import without_empty
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.run import RunStage, stage_of
from agent_graph.runs.codec import WrittenEvent, graph_text_in, with_graph_text
from agent_graph.runs.deciding.draft import OneHead
from agent_graph.runs.deciding.timers import timers_of
from agent_graph.runs.events import Cancelled, Event, WasReset
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.receipts import receipts_in
from agent_graph.runs.rules.heads import Prospects
from agent_graph.store.databases.database import (
    Connection,
    Reader,
    Statement,
    Values,
    marks,
    storable,
)
from agent_graph.store.keeping import encoding, place_rows
from agent_graph.store.keeping.encoding import GraphTexts
from agent_graph.store.keeping.places import Place, Places, places_of
from agent_graph.store.keeping.times import milliseconds
from agent_graph.store.keeping.waits import Waits
from agent_graph_rulesets.language import Availability

FINISHED: tuple[RunStage, ...] = "complete", "cancelled"
_FOR_A_USER = Availability.REQUIRES_USER


class Row(NamedTuple):
    """A row of `runs`."""

    number: int
    id: str
    provider: str
    graph: str
    entry: str
    bundle: str
    status: RunStage
    outcome: str | None
    created_at: int
    finished_at: int | None
    waiting_since: int | None
    wake_at: int | None
    places: str
    state: str
    head: str

    @property
    def key(self) -> place_rows.RunKey:
        return self.created_at, self.number


COLUMNS = ", ".join(f"runs.{name}" for name in Row._fields)


@dataclass
class KeptRun:
    """A Run without its events. `outcomes` and the times are as a file holds them."""

    id: str
    provider: str
    graph: str
    bundle: str
    workspace: str | None
    created_at: str
    updated_at: str
    outcomes: encoding.Records
    head: Head
    waits: Waits = field(default_factory=Waits)
    places: Places = field(default_factory=dict)  # as of its latest row
    view: OneHead | None = None  # of the head that this process last wrote

    @classmethod
    def of(cls, row: Row, reader: Reader, texts: GraphTexts) -> "KeptRun":
        try:
            state, outcomes = encoding.state_from(row.state)
            more = json.loads(row.head)
            graphs = {
                version: texts.get(reader, each) for version, each in more["head"]["graphs"].items()
            }
            more["head"] = encoding.head_from_json(more["head"], state, graphs)
            more["waits"] = Waits(**more["waits"])
            more["places"] = places_in(row.places)
            return cls(row.id, row.provider, row.graph, row.bundle, outcomes=outcomes, **more)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            message = f'the store\'s row for the Run "{row.id}" cannot be read'
            raise AgentGraphError("run-damaged", message) from error

    def copy(self) -> "KeptRun":
        """One that a change may alter. Only `waits` is changed in place."""
        run = KeptRun(*vars(self).values())
        run.waits = self.waits.copy()
        return run

    def with_own_values(self, row: Row) -> "KeptRun":
        """One whose facts and outcomes a caller may have. They are read again from its `row`."""
        state, outcomes = encoding.state_from(row.state)
        return replace(self, outcomes=outcomes, head=self.head.after([], state))


class Writes:
    """The rows that some events add to a Run. It can be pickled, and knows no Run's number."""

    def __init__(self) -> None:
        self.events: dict[int, str] = {}
        self.receipts: dict[bytes, int] = {}
        self.tallies: list[Values] = []
        self.graph_texts: list[str] = []

    def add(self, run: KeptRun, event: Event, written: WrittenEvent) -> None:
        if text := graph_text_in(written):
            self.graph_texts.append(text)
            written = with_graph_text(written, encoding.text_digest(text))
        self.events[event.sequence] = encoding.exportable_text(written, 2)
        for name in receipts_in(event):
            self.receipts[encoding.receipt_name(name)] = event.sequence
        at = milliseconds(event.at)
        for key, tally in run.waits.note(event, at).items():
            self.tallies.append((event.sequence, storable(key), at, *tally))

    def statements(self, number: int) -> list[Statement]:
        statements: list[Statement] = []
        for sequence, body in self.events.items():
            statements.append((_ADD_EVENT, (number, sequence, body)))
        for name, sequence in self.receipts.items():
            statements.append((_ADD_RECEIPT, (number, name, sequence)))
        for tally in self.tallies:
            statements.append((_ADD_TALLY, (number, *tally)))
        return statements


_ADD_EVENT = "INSERT INTO events VALUES (?, ?, ?)"
_ADD_RECEIPT = "INSERT INTO receipts VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_ADD_TALLY = "INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ADD_RUN = (
    f"INSERT INTO runs ({', '.join(Row._fields[1:])}) VALUES ({marks(Row._fields[1:])})"
    " ON CONFLICT (id) DO NOTHING"
)


def is_cancelled_after(event: Event, was_cancelled: bool) -> bool:
    what = event.what
    return isinstance(what, Cancelled) or (was_cancelled and not isinstance(what, WasReset))


def settle(waits: Waits, prospects: Prospects, at: str, *, is_cancelled: bool) -> RunStage:
    """Note what the Run offers after a change."""
    (status,) = prospects.status
    stage = stage_of(status, is_cancelled=is_cancelled)
    offered = () if is_cancelled else prospects.offered
    waits.settle(offered, milliseconds(at), is_finished=stage in FINISHED)
    return stage


def row_of(run: KeptRun, program: AgentGraphProgram, number: int = 0) -> Row:
    """It first brings the Run's `view`, `waits` and `places` up to date."""
    head = run.head
    view = run.view = OneHead(RunGraph.of(program), head)
    stage = settle(run.waits, view.prospects, run.updated_at, is_cancelled=head.is_cancelled)
    places = run.places = places_of(program, view, run.waits)
    waiting = [each.since for each in places.values() if each.since and each.kind == _FOR_A_USER]
    has_timers = (head.leases or head.deadlines_from) and stage not in FINISHED
    timers = timers_of(head, view.graph).values() if has_timers else ()
    more = {
        "workspace": run.workspace,
        "created_at": run.created_at,
        "updated_at": run.updated_at,
        "head": encoding.head_to_json(head),
        "waits": without_empty(vars(run.waits)),
    }
    return Row(
        number=number,
        id=run.id,
        provider=run.provider,
        graph=run.graph,
        entry=head.entry,
        bundle=run.bundle,
        status=stage,
        outcome=(ending := view.ending) and ending.value,
        created_at=milliseconds(run.created_at),
        finished_at=run.waits.finished_at,
        waiting_since=min(waiting) if waiting else None,
        wake_at=milliseconds(min(timers)) if timers else None,
        places=compact_json({key: list(each) for key, each in places.items()}),
        state=encoding.state_text(head.state, run.outcomes),
        head=compact_json(more),
    )


def places_in(text: str) -> dict[str, Place]:
    return {key: Place(*each) for key, each in json.loads(text).items()}


def insert(connection: Connection, row: Row, places: Places, writes: Writes) -> Row | None:
    """The row with its number, or None if its id is taken."""
    if (number := connection.insert_run(_ADD_RUN, row[1:])) is None:
        return None
    row = row._replace(number=number)
    _add_graph_texts(connection, writes.graph_texts)
    connection.write(writes.statements(number) + place_rows.between(row.key, {}, places))
    return row


def update(
    connection: Connection, rows: tuple[Row, Row], places: tuple[Places, Places], writes: Writes
) -> None:
    """Each pair is the old and the new.

    Only the columns that differ are set, so that the others' indexes are not touched.
    """
    old, new = rows
    differs = tuple(map(ne, old, new))
    statements = writes.statements(new.number)
    if any(differs):
        statements.append((_setting(differs), (*compress(new, differs), new.number)))
    _add_graph_texts(connection, writes.graph_texts)
    statements += place_rows.between(new.key, *places, is_migrated=old.bundle != new.bundle)
    connection.write(statements)


@lru_cache(maxsize=256)
def _setting(differs: tuple[bool, ...]) -> str:
    columns = compress(Row._fields, differs)
    return f"UPDATE runs SET {', '.join(f'{name} = ?' for name in columns)} WHERE number = ?"


def _add_graph_texts(connection: Connection, texts: Sequence[str]) -> None:
    for text in texts:
        digest = encoding.text_digest(text)
        if not connection.query("SELECT 1 FROM graph_texts WHERE digest = ?", digest):
            sql = "INSERT INTO graph_texts VALUES (?, ?) ON CONFLICT DO NOTHING"
            connection.query(sql, digest, compact_json(text))
