"""A Run's file. Every change is locked, validated, atomic and flushed to disk."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from agent_graph.api.arguments import Sending, StepOptions
from agent_graph.api.changes import Changes
from agent_graph.api.graph import Graph
from agent_graph.api.provider import Provider
from agent_graph.api.run import LateReportError, Run
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.formats.files.document import Document, read_json_or_yaml
from agent_graph.formats.files.json_text import readable_json_file
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.writing import locked, write_locked
from agent_graph.formats.identity.canonical import canonical_json, kernel_input
from agent_graph.records.run import Claim
from agent_graph.records.state import State, checked_run
from agent_graph.runs.commands import Command
from agent_graph.runs.deciding.decide import earlier_event
from agent_graph.runs.log import events_of, receipts_of


class RunFile(Changes[Run]):
    """A Run in a file. It has `Run`'s changes: each locks, writes, and returns the new Run."""

    def __init__(self, path: PathLike) -> None:
        self.path = absolute(path)

    def __repr__(self) -> str:
        return f"RunFile({str(self.path)!r})"

    def read(self) -> Run:
        """The Run as it is now."""
        return _run_in(read_json_or_yaml(self.path))

    def start(self, graph: Graph, **options: Any) -> Run:
        """Create the Run, with the options of `Run.start`. Its file must not exist yet."""
        return self._create(Run.start(graph, **options))

    def resume(self, checkpoint: PathLike, **sending: Unpack[Sending]) -> Run:
        """Create this Run from a checkpoint. Authorities do not carry over."""
        source = RunFile(checkpoint)
        return self._create(source.read().resume(source.path.name, **sending), source.path)

    def step(
        self, provider: Provider, key: str, outcome: str, **options: Unpack[StepOptions]
    ) -> Run:
        """Take a step, with the options of `Run.step`."""
        return self.change(lambda run: run.step(provider, key, outcome, **options))

    def claim(
        self, provider: Provider, key: str | None = None, **options: Any
    ) -> tuple[Run, Claim | None]:
        """Reserve a node, as `Run.claim` does. Of several workers, only one gets it."""
        claims: list[Claim | None] = []

        def change(run: Run) -> Run:
            run, claim = run.claim(provider, key, **options)
            claims.append(claim)
            return run

        return self.change(change), claims[0]

    def migrate(self, provider: Provider, **options: Any) -> Run:
        """Accept a changed Graph, as `Run.migrate` does."""
        return self.change(lambda run: run.migrate(provider, **options))

    def reset(self, provider: Provider, key: str, **options: Any) -> Run:
        """Make a node stale, as `Run.reset` does."""
        return self.change(lambda run: run.reset(provider, key, **options))

    def cancel(self, provider: Provider, **options: Any) -> Run:
        """End the Run where it stands, as `Run.cancel` does."""
        return self.change(lambda run: run.cancel(provider, **options))

    def checkpoint(self, to: PathLike, **sending: Unpack[Sending]) -> Path:
        """Write a copy with no authorities, and return its absolute path."""
        target = RunFile(to)

        def change(before: Run) -> Run:
            run, copy = before.checkpoint(target.path.name, **sending)
            if run is not before:
                target._create(copy, self.path)  # first, so that no event names a missing copy
            return run

        self.change(change)
        return target.path

    def change(self, change: Callable[[Run], Run]) -> Run:
        """Replace the Run by what a function makes of it, while no other writer can."""
        require_type(Callable, "a function", change=change)
        if not os.path.isfile(self.path):
            self.read()  # fails with the cause, before a lock file is made
        with locked(self.path):
            run = self.read()
            try:
                changed = change(run)
            except LateReportError as error:
                self._write(error.run)
                raise
            require_type(Run, "a Run", result=changed)
            return run if changed is run else self._write(changed)

    def _after(self, command: Command, sending: Sending) -> Run:
        return self.change(lambda run: run._after(command, sending))

    def _create(self, run: Run, like: Path | None = None) -> Run:
        if existing := self._made_by_the_same_request(run):
            return existing
        with locked(self.path):
            return self._made_by_the_same_request(run) or self._write(run, like)

    def _made_by_the_same_request(self, run: Run) -> Run | None:
        """None if there is no file. A file that any other request made is not replaced."""
        if (request := events_of(run)[-1].request) and os.path.isfile(self.path):
            existing = self.read()
            if earlier_event(request, receipts_of(existing)):
                return existing
        self._require_absent()
        return None

    def _require_absent(self) -> None:
        if os.path.lexists(self.path):
            raise AgentGraphError("run-target-exists", f"{self.path} exists, and is not replaced")

    def _write(self, run: Run, like: Path | None = None) -> Run:
        # The events are JSON already, and `to_dict` would copy them all.
        value = checked_run(replace(run, events=()).to_dict() | {"events": list(run.events)})
        if not kernel_input(value):
            canonical_json(value)  # refuses what is not JSON, or is too deep to be read again
        content = readable_json_file(value, f"with this change, {self.path}")
        write_locked(self.path, content, like=like)
        return run


def load_state(path: PathLike) -> Run | State:
    """Read a Run or, as `batch` reads one, a plain state."""
    document = read_json_or_yaml(path)
    if isinstance(document.value, dict) and document.value.keys() & {"schema", "events"}:
        return _run_in(document)
    try:
        return State.from_dict(document.value)
    except AgentGraphError as error:
        raise error.at(document.name) from error


def _run_in(document: Document) -> Run:
    return replace(Run.from_dict(document.as_argument()), _file_name=Path(document.name).name)
