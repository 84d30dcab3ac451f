"""One Run's rows: what is read of them, and the statements that bring them up to date."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_empty
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Decision
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.run import RunStage, stage_of
from agent_graph.records.state import State
from agent_graph.runs.codec import WrittenEvent, graph_text_in
from agent_graph.runs.deciding.timers import timers_of
from agent_graph.runs.events import Cancelled, Event, WasReset
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.receipts import receipts_in
from agent_graph.store.databases.database import (
    Connection,
    Reader,
    Statement,
    Values,
    marks,
    storable,
)
from agent_graph.store.keeping import encoding
from agent_graph.store.keeping.encoding import GraphTexts
from agent_graph.store.keeping.places import Place, places_of
from agent_graph.store.keeping.times import milliseconds
from agent_graph.store.keeping.waits import Waits
from agent_graph_rulesets.language import Availability

FINISHED: tuple[RunStage, ...] = "complete", "cancelled"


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
    outcomes: Mapping[str, Mapping[str, Json]]
    head: Head
    waits: Waits = field(default_factory=Waits)

    @classmethod
    def of(cls, row: Row, reader: Reader, texts: GraphTexts) -> "KeptRun":
        try:
            written = json.loads(row.state)
            more = json.loads(row.head)
            outcomes = {key: record["outcome"] for key, record in written["outcomes"].items()}
            state = State(written["facts"], outcomes, written["authorities"] or ())
            graphs = {
                version: texts.get(reader, each) for version, each in more["head"]["graphs"].items()
            }
            more["head"] = encoding.head_from_json(more["head"], state, graphs)
            more["waits"] = Waits(**more["waits"])
            return cls(
                row.id, row.provider, row.graph, row.bundle, outcomes=written["outcomes"], **more
            )
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            message = f'the store\'s row for the Run "{row.id}" cannot be read'
            raise AgentGraphError("run-damaged", message) from error


class Writes:
    """The rows that some events add to a Run. It can be pickled, and knows no Run's number."""

    def __init__(self) -> None:
        self.events: dict[int, str] = {}
        self.receipts: dict[bytes, int] = {}
        self.tallies: list[Values] = []
        self.graph_texts: list[str] = []

    def add(self, run: KeptRun, event: Event, written: WrittenEvent) -> None:
        self.events[event.sequence] = encoding.event_body(written)
        for name in receipts_in(event):
            self.receipts[encoding.receipt_name(name)] = event.sequence
        if text := graph_text_in(written):
            self.graph_texts.append(text)
        at = milliseconds(event.at)
        for key, tally in run.waits.note(event, at).items():
            self.tallies.append((event.sequence, storable(key), at, *tally))

    def statements(self, number: int) -> Iterator[Statement]:
        for sequence, body in self.events.items():
            yield _ADD_EVENT, (number, sequence, body)
        for name, sequence in self.receipts.items():
            yield _ADD_RECEIPT, (number, name, sequence)
        for tally in self.tallies:
            yield _ADD_TALLY, (number, *tally)


_ADD_EVENT = "INSERT INTO events VALUES (?, ?, ?)"
_ADD_RECEIPT = "INSERT INTO receipts VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_ADD_TALLY = "INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ADD_PLACE = "INSERT INTO places VALUES (?, ?, ?, ?, ?, ?)"
_AT_PLACE = "WHERE node = ? AND created_at = ? AND run = ?"
_SET_PLACE = f"UPDATE places SET kind = ?, handler = ?, ready_at = ? {_AT_PLACE}"
_DROP_PLACE = f"DELETE FROM places {_AT_PLACE}"
_ADD_RUN = (
    f"INSERT INTO runs ({', '.join(Row._fields[1:])}) VALUES ({marks(Row._fields[1:])})"
    " ON CONFLICT (id) DO NOTHING"
)


def is_cancelled_after(event: Event, was_cancelled: bool) -> bool:
    what = event.what
    return isinstance(what, Cancelled) or (was_cancelled and not isinstance(what, WasReset))


def settle(run: KeptRun, decision: Decision, at: str, *, is_cancelled: bool) -> RunStage:
    """Note what the Run offers after a change."""
    stage = stage_of(decision.status, is_cancelled=is_cancelled)
    offered = [] if is_cancelled else [each.key for each in decision.candidates]
    run.waits.settle(offered, milliseconds(at), is_finished=stage in FINISHED)
    return stage


def row_of(run: KeptRun, program: AgentGraphProgram, number: int = 0) -> Row:
    head = run.head
    decision = program.decide(head.state)
    stage = settle(run, decision, run.updated_at, is_cancelled=head.is_cancelled)
    places = places_of(program, head, decision, run.waits)
    waiting = (each.since for each in places.values() if each.kind == Availability.REQUIRES_USER)
    timers = () if stage in FINISHED else timers_of(head, RunGraph.of(program)).values()
    state = {
        "facts": head.state.facts,
        "outcomes": run.outcomes,
        "authorities": head.state.authorities,
    }
    more = {
        "workspace": run.workspace,
        "created_at": run.created_at,
        "updated_at": run.updated_at,
        "head": encoding.head_to_json(head),
        "waits": without_empty(vars(run.waits)),
    }
    return Row(
        *(number, run.id, run.provider, run.graph, head.entry, run.bundle),
        status=stage,
        outcome=decision.outcome.value if decision.outcome else None,
        created_at=milliseconds(run.created_at),
        finished_at=run.waits.finished_at,
        waiting_since=min(filter(None, waiting), default=None),
        wake_at=milliseconds(min(timers)) if timers else None,
        places=compact_json({key: list(each) for key, each in places.items()}),
        state=encoding.exportable_text(state, 0),
        head=compact_json(more),
    )


def places_in(text: str) -> dict[str, Place]:
    return {key: Place(*each) for key, each in json.loads(text).items()}


def insert(connection: Connection, row: Row, writes: Writes) -> bool:
    """False if its id is taken."""
    if (number := connection.insert_run(_ADD_RUN, row[1:])) is None:
        return False
    row = row._replace(number=number)
    _add_graph_texts(connection, writes.graph_texts)
    connection.write([*writes.statements(number), *_of_places(row)])
    return True


def update(connection: Connection, old: Row, new: Row, writes: Writes) -> None:
    """Only the columns that differ are set, so that the others' indexes are not touched."""
    changed = {name: b for name, a, b in zip(Row._fields, old, new, strict=True) if a != b}
    statements = [*writes.statements(new.number)]
    if changed:
        statements.append((_setting(tuple(changed)), (*changed.values(), new.number)))
    if "places" in changed:
        statements += _of_places(new, old.places)
    _add_graph_texts(connection, writes.graph_texts)
    connection.write(statements)


@lru_cache(maxsize=256)
def _setting(columns: tuple[str, ...]) -> str:
    return f"UPDATE runs SET {', '.join(f'{name} = ?' for name in columns)} WHERE number = ?"


def _of_places(row: Row, old_places: str = "{}") -> Iterator[Statement]:
    old, new = json.loads(old_places), json.loads(row.places)
    run = row.created_at, row.number
    for key in old.keys() - new.keys():
        yield _DROP_PLACE, (key, *run)
    for key, place in new.items():
        if key not in old:
            yield _ADD_PLACE, (key, *run, *place[:3])
        elif place[:3] != old[key][:3]:
            yield _SET_PLACE, (*place[:3], key, *run)


def _add_graph_texts(connection: Connection, texts: Sequence[str]) -> None:
    for text in texts:
        digest = encoding.text_digest(text)
        if not connection.query("SELECT 1 FROM graph_texts WHERE digest = ?", digest):
            sql = "INSERT INTO graph_texts VALUES (?, ?) ON CONFLICT DO NOTHING"
            connection.query(sql, digest, compact_json(text))
