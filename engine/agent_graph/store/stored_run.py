"""One Run in a store. Every change is a transaction, and is on disk when it returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, Unpack

from agent_graph.api import arguments
from agent_graph.api.arguments import Sending, StepOptions
from agent_graph.api.changes import Changes
from agent_graph.api.provider import Provider
from agent_graph.api.run import Run
from agent_graph.api.run_file import RunFile
from agent_graph.api.status import claim_with_route
from agent_graph.core.errors import require_type
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.paths import PathLike
from agent_graph.records.run import Claim
from agent_graph.records.state import run_mismatch
from agent_graph.runs import commands
from agent_graph.runs.commands import Command
from agent_graph.runs.deciding.draft import Ruling
from agent_graph.runs.log import with_ruling
from agent_graph.store.arrivals import Arrivals
from agent_graph.store.databases.database import storable
from agent_graph.store.keeping.keeper import Keeper
from agent_graph.store.keeping.locked import LockedRun
from agent_graph.store.snapshot import RunSnapshot
from agent_graph_rulesets.checks import ABSENT

Answer = TypeVar("Answer")


class StoredRun(Changes[RunSnapshot]):
    """A Run in a store, from `Store.run`. It has `Run`'s changes, and goes by its own version.

    No change reads its events. Unless one is given `now`, it goes by the database's clock.
    """

    def __init__(self, keeper: Keeper, id: str) -> None:
        require_type(str, "text", id=id)
        self._keeper = keeper
        self.id = id

    def __repr__(self) -> str:
        return f"<StoredRun {self.id!r} in {self._keeper.database.name!r}>"

    def read(self) -> Run:
        """The whole Run, with all its events."""
        return self._keeper.whole(self._keeper.row(self.id))

    def read_with_provider(self) -> tuple[Run, Provider]:
        """The whole Run and the version that it is on, which `Run`'s own methods need."""
        row = self._keeper.row(self.id)
        return self._keeper.whole(row), self._keeper.versions.provider(row.bundle)

    def snapshot(self) -> RunSnapshot:
        """The Run without its events, which is as quick however many it has."""
        keeper = self._keeper
        row = keeper.row(self.id)
        return RunSnapshot(row, keeper.kept(row), keeper.versions.provider)

    def events(self, after: int = 0) -> Iterator[Mapping[str, Json]]:
        """Its events with a number above `after`, as a file holds them."""
        require_type(int, "a number", after=after)
        keeper = self._keeper
        row = keeper.row(self.id)
        return keeper.events(keeper.database, row, max(after, 0), keeper.kept(row).head.sequence)

    def event(self, sequence: int) -> Mapping[str, Json] | None:
        """The event with this number, if there is one. A claim's number is that of its event."""
        require_type(int, "a number", sequence=sequence)
        keeper = self._keeper
        found = keeper.database.query(
            "SELECT body FROM runs LEFT JOIN events ON run = number AND sequence = ? WHERE id = ?",
            sequence if 0 < sequence < 2**62 else 0,
            storable(self.id),
        )
        if not found:
            raise keeper.missing(self.id)
        return found[0][0] and keeper.texts.event_from(keeper.database, found[0][0])

    def step(self, key: str, outcome: str, **options: Unpack[StepOptions]) -> RunSnapshot:
        """Take a step, as `Run.step` does."""
        return self._after(*arguments.step(key, outcome, options))

    def claim(
        self,
        key: str | None = None,
        *,
        lease: float = arguments.LEASE_SECONDS,
        **sending: Unpack[Sending],
    ) -> tuple[RunSnapshot, Claim | None]:
        """Reserve a node of this Run, as `Run.claim` does."""
        run, ruling = self._ruled(arguments.claim(key, lease, sending), sending)
        taken = ruling.lease and claim_with_route(run.graph, run.head, ruling.lease, run.workspace)
        return self._snapshot(run), taken

    def reset(
        self, key: str, *, downstream: bool = False, **sending: Unpack[Sending]
    ) -> RunSnapshot:
        """Make a node stale, as `Run.reset` does."""
        return self._after(arguments.reset(key, downstream), sending)

    def cancel(
        self, *, detail: Json = ABSENT, force: bool = False, **sending: Unpack[Sending]
    ) -> RunSnapshot:
        """End the Run where it stands, as `Run.cancel` does."""
        return self._after(commands.Cancel(arguments.detail(detail), bool(force)), sending)

    def migrate(
        self,
        provider: Provider,
        *,
        rename: Mapping[str, str] | None = None,
        allow: Iterable[str] = (),
        **sending: Unpack[Sending],
    ) -> RunSnapshot:
        """Move it to this version, as `Run.migrate` does. `allow` is as for `Provider.build`."""
        require_type(Provider, "a Provider", provider=provider)
        command = commands.Migrate(arguments.renames(rename))
        row = self._keeper.row(self.id)
        if row.provider != provider.id:
            raise run_mismatch("provider", row.provider, provider.id)
        graph = provider.graph(row.graph, row.entry)
        version = Arrivals(self._keeper, allow).stored_version(provider._definitions_for("a Run"))

        def move(run: LockedRun) -> LockedRun:
            earlier = run.graph, run.run.bundle
            run.pin_to(graph, version)
            if not _take(run, command, sending).changes:  # its request id was taken before
                run.pin_to(*earlier)
            return run

        return self._snapshot(self._locked(move))

    def checkpoint(self, to: PathLike, **sending: Unpack[Sending]) -> Path:
        """Write a copy with no authorities to a file, and return its absolute path."""
        target = RunFile(to)
        name = target.path.name

        def copy_and_log(run: LockedRun) -> None:
            whole = self._keeper.whole(run.row, run.reader)
            copy = _take(run, commands.Checkpoint(name, is_copy=True), sending, is_tried=True)
            if copy.changes:  # first, so that no event names a missing copy
                target._create(replace(with_ruling(whole, copy), _file_name=name))
                _take(run, commands.Checkpoint(name), sending)

        self._locked(copy_and_log)
        return target.path

    def _locked(self, work: Callable[[LockedRun], Answer], /) -> Answer:
        return self._keeper.change(self.id, work)

    def _after(self, command: Command, sending: Sending) -> RunSnapshot:
        return self._snapshot(self._ruled(command, sending)[0])

    def _ruled(self, command: Command, sending: Sending) -> tuple[LockedRun, Ruling]:
        run, ruling = self._locked(lambda run: (run, _take(run, command, sending)))
        if ruling.refusal:  # a late report, which has been logged
            raise ruling.refusal
        return run, ruling

    def _snapshot(self, run: LockedRun) -> RunSnapshot:
        return RunSnapshot(run.row, run.run, self._keeper.versions.provider, run.new_events)


def _take(run: LockedRun, command: Command, sending: Sending, *, is_tried: bool = False) -> Ruling:
    sender, now = arguments.sender_and_time(sending)
    run.now = now or run.now
    return run.ruling_on(command, sender) if is_tried else run.take(command, sender)
