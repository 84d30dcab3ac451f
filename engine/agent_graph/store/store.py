"""A team's Runs, in SQLite or PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import BinaryIO, Self, Unpack
from uuid import NAMESPACE_URL, uuid5

from agent_graph.api import arguments
from agent_graph.api.arguments import Sending
from agent_graph.api.graph import Graph
from agent_graph.api.provider import Provider
from agent_graph.api.run import Run, program_of
from agent_graph.api.run_file import RunFile
from agent_graph.core import durations
from agent_graph.core.errors import AgentGraphError, require_type, texts_in
from agent_graph.core.inputs import guarding_inputs
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.files.paths import PathLike, PathOrStream, absolute
from agent_graph.formats.files.writing import writing_to
from agent_graph.records.definitions import AnswerFormat
from agent_graph.records.store import (
    Backlog,
    GraphCounts,
    MigrationReport,
    RunList,
    Stats,
    TickReport,
    Work,
)
from agent_graph.runs.deciding.decide import earlier_event
from agent_graph.runs.log import events_of, new_run, with_id
from agent_graph.store import listing, options, queue
from agent_graph.store.arrivals import Arrivals, checked_id, on_provider, taken
from agent_graph.store.databases.address import database_at
from agent_graph.store.databases.database import storable
from agent_graph.store.keeping.keeper import Keeper
from agent_graph.store.keeping.times import time_at
from agent_graph.store.snapshot import RunSnapshot
from agent_graph.store.stats import stats_of
from agent_graph.store.stored_run import StoredRun
from agent_graph.store.streams import stream_of
from agent_graph.store.tokens import Tokens

_MOST_LISTED = 10_000


class Store:
    """A store, by a SQLite file's path or a `postgresql://` URL; by default `AGENT_GRAPH_STORE`.

    It connects when it is first used, and threads may share it. Only `start`, `import_runs` and
    `tokens.create` make a store that is not there. `name` is its address, without a password.
    """

    def __init__(self, address: PathLike | None = None) -> None:
        self._database = database_at(address)
        self._keeper = Keeper(self._database)
        self.name: str = self._database.name
        self.tokens = Tokens(self._database)

    def __repr__(self) -> str:
        return f"Store({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections. A `with` block does so at its end."""
        self._database.close()

    def run(self, id: str) -> StoredRun:
        """The Run with this id. If there is none, its methods raise `run-missing`."""
        return StoredRun(self._keeper, id)

    def start(
        self,
        graph: Graph,
        *,
        id: str | None = None,
        workspace: PathLike = ".",
        facts: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
        allow: Iterable[str] = (),
        **sending: Unpack[Sending],
    ) -> RunSnapshot:
        """A new Run, pinned to this version of the Graph's Provider, whose bundle is stored too.

        With no `id`, one is made up. `allow` is as for `Provider.build`.
        """
        (by, request_id), now = arguments.sender_and_time(sending)
        state, request = arguments.start(graph, facts, authorities, True, request_id)
        program = program_of(graph)
        if id is None and request_id:  # so that the request, sent again, meets the Run that it made
            id = str(uuid5(NAMESPACE_URL, f"agent-graph:{storable(request_id)}"))

        def new(now: datetime | None) -> Run:
            folder = str(absolute(workspace))
            chosen = None if id is None else checked_id(id)
            return new_run(
                Run,
                program,
                state,
                workspace=folder,
                is_guarded=True,
                by=by,
                request=request,
                now=now,
                id=chosen,
            )

        arrivals = Arrivals(self._keeper, allow)
        if not self._database.is_known_to_exist:  # what is refused must make no store
            arrivals.prepare(new(now), program)
            self._database.create()
        now = now or time_at(self._database.query("SELECT {now}")[0][0])
        return self._add(arrivals, new(now), program)

    def resume(
        self,
        checkpoint: PathLike,
        provider: Provider,
        *,
        id: str | None = None,
        allow: Iterable[str] = (),
        **sending: Unpack[Sending],
    ) -> RunSnapshot:
        """A new Run from a checkpoint's file, under this id or its own, with no authorities."""
        source = RunFile(checkpoint)
        run, program = on_provider(source.read(), provider)
        run = with_id(run, run.id if id is None else checked_id(id)).resume(
            source.path.name, **sending
        )
        return self._add(Arrivals(self._keeper, allow), run, program)

    def claim(
        self,
        *,
        by: str,
        lease: float = arguments.LEASE_SECONDS,
        handlers: Iterable[str] = (),
        nodes: Iterable[str] = (),
        wait: float = 0,
        request_id: str | None = None,
    ) -> Work | None:
        """Claim the best immediate node of the Run whose offer is the oldest.

        `handlers` and `nodes` say what the worker can do. With nothing to take, it waits up to
        `wait` seconds. It ends the leases and deadlines that are due first.
        """
        sending = Sending(by=by, request_id=request_id)
        command = arguments.claim(None, lease, sending)
        options.within(0, durations.LONGEST, wait=wait)
        wanted = queue.Wanted(
            command.holder, options.choices(handlers=handlers), options.choices(nodes=nodes)
        )
        return queue.claim(
            self._keeper, command, arguments.sender_and_time(sending)[0], wanted, wait
        )

    def backlog(self) -> Backlog:
        """What `claim` could now find. It takes no lock, and is as quick for any number of Runs."""
        return queue.backlog(self._database)

    def tick(self) -> TickReport:
        """End the leases and deadlines that are due, in every Run."""
        return queue.tick(self._keeper)

    def list(
        self,
        *,
        status: Iterable[str] = (),
        at: Iterable[str] = (),
        waiting: bool = False,
        limit: int = 100,
        after: str | None = None,
    ) -> RunList:
        """A page of Runs, the oldest first. `at` keeps those that offer a node, or are stuck at it.

        `waiting` is the inbox: those that offer a Gate to a user, the longest wait first. For the
        following page, give the result's `next` as `after`.
        """
        options.within(1, _MOST_LISTED, int, limit=limit)
        require_type(str | None, "text", after=after)
        filters = options.stages(status), options.choices(at=at)
        return listing.list_runs(self._database, *filters, limit, after, waiting=bool(waiting))

    def counts(self) -> tuple[GraphCounts, ...]:
        """For each Graph that has Runs, how many stand at each node. No Run is read."""
        return listing.graph_counts(self._database)

    def stats(self, *, since: datetime | str | None = None, latest: int | None = None) -> Stats:
        """Where time goes and which work is redone: `since` a time, or in the `latest` Runs."""
        if latest is not None:
            options.within(1, 10**15, int, latest=latest)
        start = None if since is None else options.moment(self._database, since=since)
        return stats_of(self._database, start, latest)

    def migrate(
        self,
        provider: Provider,
        *,
        rename: Mapping[str, str] | None = None,
        dry_run: bool = False,
        allow: Iterable[str] = (),
        by: str | None = None,
    ) -> MigrationReport:
        """Move every live Run of this Provider to this version, unless that would do it harm."""
        from agent_graph.store.migration import Migration

        require_type(Provider, "a Provider", provider=provider)
        sender, _ = arguments.sender_and_time({"by": by})
        migration = Migration(self._keeper, provider, arguments.renames(rename), sender.by)
        return migration.carry_out(allow, is_dry=bool(dry_run))

    def states(self, graph: Graph) -> BinaryIO:
        """The live Runs of this Graph and entry as JSON lines, for its `batch` or `diff`."""
        require_type(Graph, "a Graph", graph=graph)
        self._database.require()
        where = "finished_at IS NULL AND provider = ? AND graph = ? AND entry = ?"
        rows = self._keeper.each(
            "number, id, state", where, graph.provider_id, graph.id, storable(graph.entry)
        )
        return stream_of(
            f'{{"id":{compact_json(id)},{state[1:]}\n'.encode() for _, id, state in rows
        )

    def events(self, *, facts: Iterable[str] = ()) -> Iterator[dict[str, Json]]:
        """The audit trail: a row for each event, with these facts as they were just after it."""
        from agent_graph.store import audit

        self._database.require()
        return audit.audit_rows(
            self._keeper, audit.fact_columns(texts_in("a list of paths", facts=facts))
        )

    @guarding_inputs()
    def write_events(
        self, output: PathOrStream, *, facts: Iterable[str] = (), format: AnswerFormat | None = None
    ) -> None:
        """Write the audit trail. The `format` goes by the extension of `output`."""
        from agent_graph.store import audit

        self._database.require()
        audit.write_trail(self._keeper, texts_in("a list of paths", facts=facts), output, format)

    @guarding_inputs()
    def export(self, output: PathOrStream, *, bundles: PathLike | None = None) -> int:
        """Write each Run as a JSON line, and count them. Their versions go into `bundles`."""
        from agent_graph.store.transfer import export

        self._database.require()
        with writing_to(output) as write:
            return export(self._keeper, write, None if bundles is None else absolute(bundles))

    def import_runs(
        self,
        *sources: PathOrStream,
        provider: Provider | Callable[[], Provider] | None = None,
        bundles: PathLike | None = None,
        allow: Iterable[str] = (),
    ) -> int:
        """Take in exported lines, Runs' files or folders of them, all or none, and count them.

        A Run stays on its version if the store or the folder `bundles` has that. Any other goes on
        the `provider`, which may be a function that loads one.
        """
        from agent_graph.store.transfer import Importer

        @cache
        def given() -> Provider:
            if provider is None:
                message = "its version is not in the store, so a Provider must be given for it"
                raise AgentGraphError("argument-invalid", message)
            return provider() if callable(provider) else provider

        folder = None if bundles is None else absolute(bundles)
        return Importer(self._keeper, given, folder, allow).import_all(sources)

    def prune(self, *, before: datetime | str) -> int:
        """Delete the Runs that finished before this time, and count them."""
        from agent_graph.store.transfer import prune

        return prune(self._keeper, options.moment(self._database, before=before))

    def add_version(self, provider: Provider, *, allow: Iterable[str] = ()) -> str:
        """Store a Provider's bundle now, as its first Run would, and give its version."""
        require_type(Provider, "a Provider", provider=provider)
        return Arrivals(self._keeper, allow).stored_version(provider._definitions_for("a Run"))

    def provider(self, version: str) -> Provider:
        """The Provider of a version that the store has."""
        require_type(str, "text", version=version)
        if not self._keeper.versions.has(storable(version)):
            raise AgentGraphError("version-missing", f"{self.name} has no version {version}")
        return self._keeper.versions.provider(version)

    def file(self, version: str, path: str) -> bytes:
        """One file of a version's bundle, by its path in the bundle."""
        require_type(str, "text", version=version, path=path)
        if (content := self._keeper.versions.file(storable(version), storable(path))) is None:
            raise AgentGraphError("file-missing", f'the version {version} has no file "{path}"')
        return content

    def _add(self, arrivals: Arrivals, run: Run, program: AgentGraphProgram) -> RunSnapshot:
        keeper = self._keeper
        arrival = arrivals.prepare(run, program)
        event = events_of(run)[-1]
        if arrivals.add(arrival):
            return RunSnapshot(arrival.row, arrival.run, keeper.versions.provider, [event])
        if keeper.change(run.id, lambda existing: earlier_event(event.request, existing)):
            return self.run(run.id).snapshot()
        raise taken(run.id)
