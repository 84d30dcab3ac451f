"""Runs that come into the store: started in it, imported, or resumed from a checkpoint."""

import pickle
import tempfile
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_graph.api.provider import Provider
from agent_graph.api.run import Run, program_of
from agent_graph.core.errors import AgentGraphError, os_errors, require_type
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.providers.bundles.build import BundleFile
from agent_graph.providers.definitions.model import Definitions
from agent_graph.runs.codec import with_bundle
from agent_graph.runs.deciding.draft import OneState
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.log import events_of, head_of, history_of
from agent_graph.store.databases.database import Connection
from agent_graph.store.keeping import rows
from agent_graph.store.keeping.keeper import Keeper
from agent_graph.store.keeping.rows import KeptRun, Row, Writes
from agent_graph.store.keeping.versions import add_version, shippable_files, version_of

_LONGEST_ID = 200


def checked_id(id: str) -> str:
    require_type(str, "text", id=id)
    if not (0 < len(id) <= _LONGEST_ID and id.isprintable() and id.strip()):
        message = f"a Run's id has from 1 to {_LONGEST_ID} characters, all of which can be printed"
        raise AgentGraphError("option-invalid", message)
    if id in (".", ".."):
        raise AgentGraphError("option-invalid", f'no URL could name a Run with the id "{id}"')
    return id


def on_provider(run: Run, provider: Provider) -> tuple[Run, AgentGraphProgram]:
    """The Run, guarded and on this Provider's Graph. It is refused if that would do it harm."""
    run.check_graph(provider)
    program = program_of(run.select(provider))
    if head_of(run).version != RunGraph.of(program).version:
        run = run.migrate(provider)
    return run, program


class Arrival(NamedTuple):
    row: Row
    run: KeptRun
    writes: Writes


class Arrivals:
    """All is worked out first, so a fault makes no store, and the transaction is short."""

    def __init__(self, keeper: Keeper, allow: Iterable[str]) -> None:
        self._keeper = keeper
        self._allow = allow
        self._lacking: dict[str, Sequence[BundleFile]] = {}  # by version; empty if the store has it

    def version_for(self, definitions: Definitions) -> str:
        if (version := version_of(definitions)) not in self._lacking:
            is_there = self._keeper.versions.has(version)
            self._lacking[version] = () if is_there else shippable_files(definitions, self._allow)
        return version

    def stored_version(self, definitions: Definitions) -> str:
        """Its version, which is in the store from now on."""
        version = self.version_for(definitions)
        if self._lacking[version]:
            self._keeper.database.transact(self._add_versions)
        return version

    def prepare(self, run: Run, program: AgentGraphProgram) -> Arrival:
        """Its history is followed once, for the times that the inbox and the statistics need."""
        events = events_of(run)
        if [event.sequence for event in events] != list(range(1, len(events) + 1)):
            raise AgentGraphError(
                "run-damaged", "this Run's events are not numbered 1, 2, 3 and so on"
            )
        identity = (
            checked_id(run.id),
            run.provider,
            run.graph,
            self.version_for(program.definitions),
        )
        kept = KeptRun(
            *identity, run.workspace, run.created_at, run.updated_at, run.outcomes, head_of(run)
        )
        graph = RunGraph.of(program)
        # `row_of` settles the last event, so a Run that has just started needs no history.
        history = history_of(run).backwards() if len(events) > 1 else ()
        prospects = [state and OneState(graph, run.entry, state).prospects for _, state in history]
        writes = Writes()
        is_cancelled = False
        try:
            for event, written in zip(events, with_bundle(run.events, None), strict=True):
                writes.add(kept, event, written)
                is_cancelled = rows.is_cancelled_after(event, is_cancelled)
                if prospects and (after := prospects.pop()):
                    rows.settle(kept.waits, after, event.at, is_cancelled=is_cancelled)
            return Arrival(rows.row_of(kept, program), kept, writes)
        except (ValueError, OverflowError) as error:
            message = f"this Run has a time or a number that cannot be stored: {error}"
            raise AgentGraphError("run-damaged", message) from error

    def _add_versions(self, connection: Connection) -> None:
        for version, files in sorted(self._lacking.items()):
            add_version(connection, version, files)

    def add(self, arrival: Arrival) -> bool:
        """False if its id is taken."""

        def insert(connection: Connection) -> bool:
            if row := rows.insert(connection, arrival.row, arrival.run.places, arrival.writes):
                self._add_versions(connection)
                self._keeper.recent.add(row, arrival.run)
            return bool(row)

        return self._keeper.database.transact(insert)

    def add_all(self, arrivals: Iterable[Arrival]) -> int:
        """All or none. They wait in a temporary file, so that memory does not grow with them."""
        count = 0

        def insert(connection: Connection) -> None:
            self._add_versions(connection)
            spool.seek(0)
            for row, places, writes in (pickle.load(spool) for _ in range(count)):
                if not rows.insert(connection, row, places, writes):
                    raise taken(row.id, "; nothing was imported")

        with (
            os_errors("file-write-failed", "write a temporary file"),
            tempfile.TemporaryFile() as spool,
        ):
            for row, run, writes in arrivals:
                pickle.dump((row, run.places, writes), spool)
                count += 1
            self._keeper.database.create()
            self._keeper.database.transact(insert)
        return count


def taken(id: str, more: str = "") -> AgentGraphError:
    return AgentGraphError("run-exists", f'there is already a Run with the id "{id}"{more}')
