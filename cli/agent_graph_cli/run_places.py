"""The Run that a command names, in a file or in a store, behind one set of methods."""

import os
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import agent_graph
from agent_graph import AgentGraphError, Claim, Graph, Json, Provider, Run, RunFile, RunStatus
from agent_graph_cli.options import names_a_stored_run, provider_of, run_id_of, store_of

Change = Callable[[Any], Any]
"""It calls one change of a `Run` or a `StoredRun`. Those that give a claim too give a pair."""


class Changed(NamedTuple):
    """A Run after a command. `sequence` is the number of its last event."""

    run: "Run | agent_graph.RunSnapshot"
    sequence: int
    status: Callable[[], RunStatus]
    new_events: Sequence[Mapping[str, Json]] = ()
    consequences: Sequence[str] = ()
    claim: Claim | None = None


class InFile:
    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._file = RunFile(options.state)
        self.name: str = options.state
        self.address = {"state": os.path.abspath(options.state)}

    @cached_property
    def provider_if_needed(self) -> tuple[Provider, ...]:
        """What a step or a claim takes first. A stored Run has its own."""
        return (provider_of(self._options),)

    def read(self) -> Run:
        return self._file.read()

    def read_with_provider(self) -> tuple[Run, Provider]:
        (provider,) = self.provider_if_needed
        return self.read(), provider

    def look(self) -> Changed:
        return self._changed(self.read_with_provider()[0])

    def start(self, graph: Graph, **options: Any) -> Changed:
        run = self._file.start(graph, history=self._options.history, **options)
        return self._changed(run, len(run.events) - 1)

    def resume(self, checkpoint: str, **sending: Any) -> Changed:
        run = self._file.resume(checkpoint, **sending)
        return self._changed(run, len(run.events) - 1)

    def checkpoint(self, to: str, **sending: Any) -> tuple[str, str]:
        return str(self._file.path), str(self._file.checkpoint(to, **sending))

    def change(self, change: Change, *, gives_status: bool = False) -> Changed:
        providers = self.provider_if_needed if gives_status else ()
        results = []

        def on_run(run: Run) -> Any:
            for provider in providers:  # now, since to give the status would fail after the change
                run.check_graph(provider)
            after, claim = _pair(change(run))
            results.append(self._changed(after, len(run.events))._replace(claim=claim))
            return after

        self._file.change(on_run)
        return results[0]

    def _changed(self, run: Run, known: int | None = None) -> Changed:
        count = len(run.events)
        changed = Changed(run, count, lambda: run.status(*self.provider_if_needed))
        if known is None:
            return changed
        return changed._replace(new_events=run.events[known:], consequences=run.consequences(known))


class InStore:
    provider_if_needed: tuple[Provider, ...] = ()

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._store = store_of(options)
        self.address = {"store": self._store.name}

    @cached_property
    def run(self) -> "agent_graph.StoredRun":
        return self._store.run(run_id_of(self._options))

    def read(self) -> Run:
        return self.run.read()

    def read_with_provider(self) -> tuple[Run, Provider]:
        return self.run.read_with_provider()

    def look(self) -> Changed:
        return changed_of(self.run.snapshot())

    def start(self, graph: Graph, **options: Any) -> Changed:
        own = self._options
        return changed_of(self._store.start(graph, id=own.id, allow=own.allow, **options))

    def resume(self, checkpoint: str, **sending: Any) -> Changed:
        own = self._options
        given = {"id": own.id, "allow": own.allow, **sending}
        return changed_of(self._store.resume(checkpoint, provider_of(own), **given))

    def checkpoint(self, to: str, **sending: Any) -> tuple[str, str]:
        return self.run.id, str(self.run.checkpoint(to, **sending))

    def change(self, change: Change, *, gives_status: bool = False) -> Changed:
        return changed_of(*_pair(change(self.run)))


def place_of(options: Namespace) -> InFile | InStore:
    if not names_a_stored_run(options) and options.state is not None:
        return InFile(options)
    if not (options.store or os.environ.get("AGENT_GRAPH_STORE")):
        message = "say where the Run is: --state FILE, or --store STORE with --id ID"
        raise AgentGraphError("usage-invalid", message)
    return InStore(options)


def changed_of(run: "agent_graph.RunSnapshot", claim: Claim | None = None) -> Changed:
    return Changed(run, run.sequence, run.status, run.new_events(), run.consequences(), claim)


def _pair(result: Any) -> tuple[Any, Claim | None]:
    return result if isinstance(result, tuple) else (result, None)
