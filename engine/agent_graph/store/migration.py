"""`runs migrate`: moving every live Run of a Provider to another version of it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from agent_graph.analysis.versions import Observer
from agent_graph.api.provider import Provider
from agent_graph.api.run import program_of
from agent_graph.core.errors import AgentGraphError, faults_of
from agent_graph.core.keys import is_within
from agent_graph.evaluator.program import require_entry
from agent_graph.records.diff import Behaviour, Difference
from agent_graph.records.state import State
from agent_graph.records.store import HeldRun, MigrationReport
from agent_graph.runs.commands import Expire, Migrate, Sender
from agent_graph.runs.deciding.migration import renamable_keys, require_harmless
from agent_graph.runs.graph import RunGraph
from agent_graph.store.arrivals import Arrivals
from agent_graph.store.keeping.keeper import Keeper
from agent_graph.store.keeping.locked import LockedRun
from agent_graph.store.keeping.rows import Row
from agent_graph.store.keeping.times import time_at

_Kind = tuple[Behaviour, Behaviour, str, str]  # before and after, on a Graph at an entry


class Migration:
    """Each Run moves in a transaction of its own, so one that is stopped can be run again."""

    def __init__(
        self, keeper: Keeper, provider: Provider, renames: Mapping[str, str], by: str | None
    ) -> None:
        self._keeper = keeper
        self._provider = provider
        self._renames = renames
        self._sender = Sender(by)
        self._observer = cache(Observer)
        self._version = ""
        for key in renames.values():
            _require_node(provider, key)

    def carry_out(self, allow: Iterable[str], *, is_dry: bool) -> MigrationReport:
        keeper = self._keeper
        arrivals = Arrivals(keeper, allow)
        version_of = arrivals.version_for if is_dry else arrivals.stored_version
        self._version = version_of(self._provider._definitions_for("a Run"))
        others = "provider = ? AND bundle <> ?", self._provider.id, self._version
        ((finished,),) = keeper.database.query(
            f"SELECT count(*) FROM runs WHERE finished_at IS NOT NULL AND {others[0]}", *others[1:]
        )
        kinds = Counter[_Kind]()
        examples: dict[_Kind, State] = {}
        held = []
        for row in keeper.rows(f"finished_at IS NULL AND {others[0]}", *others[1:]):
            try:
                moved = self._try(row) if is_dry else keeper.change(row.id, self._move)
            except AgentGraphError as error:
                if error.code.startswith(("store-", "file-")):
                    raise
                if error.code != "run-missing":
                    held.append(_held(row.id, error))
                continue
            if moved:
                kinds[moved[0]] += 1
                if moved[0][0] != moved[0][1]:
                    examples.setdefault(*moved)
        changes = tuple(
            Difference(kind[0], kind[1], count, examples[kind], kind[2], kind[3])
            for kind, count in kinds.most_common()
            if kind in examples
        )
        changed = sum(each.count for each in changes)
        return MigrationReport(
            self._version, kinds.total(), finished, tuple(held), changed, changes
        )

    def _try(self, row: Row) -> tuple[_Kind, State] | None:
        keeper = self._keeper
        ((now,),) = keeper.database.query("SELECT {now}")
        run = LockedRun(keeper.database, row, keeper.kept(row), keeper.graph_of(row), time_at(now))
        return self._move(run)

    def _move(self, run: LockedRun) -> tuple[_Kind, State] | None:
        """None if it has finished or been moved since it was listed."""
        row = run.row
        if row.bundle == self._version or row.finished_at is not None:
            return None
        run.take(Expire())
        state = run.head.state
        before = self._behaviour(run)
        graph = self._provider.graph(row.graph, row.entry)
        require_entry(program := program_of(graph))
        keys = renamable_keys(run.head)
        renames = {
            old: new
            for old, new in self._renames.items()
            if any(is_within(key, old) for key in keys)
        }
        require_harmless(run.head, RunGraph.of(program), renames)
        if schema := program.definitions.policy.facts:  # or it would refuse the Run's every step
            schema.require_fit(state.facts)
        run.pin_to(graph, self._version)
        run.take(Migrate(renames), self._sender)
        return (before, self._behaviour(run), row.graph, row.entry), state

    def _behaviour(self, run: LockedRun) -> Behaviour:
        program = program_of(run.graph)
        return self._observer(program).behaviour(program.decide(run.head.state))


def _require_node(provider: Provider, key: str) -> None:
    """A slip in a new key is refused at once, and not for each Run in turn."""
    graphs = provider._definitions_for("a Run").graphs
    named = [name for name in graphs if key.startswith(f"{name}/")]
    RunGraph.of(program_of(provider.graph(max(named, key=len, default=next(iter(graphs)))))).node(
        key
    )


def _held(id: str, error: AgentGraphError) -> HeldRun:
    nodes = (key for fault in faults_of(error) for key in (fault.detail or {}).get("nodes", ()))
    return HeldRun(id, error.code, tuple(nodes), error.message)
