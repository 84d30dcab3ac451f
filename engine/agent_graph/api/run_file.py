"""A Run's file. Every change is locked, validated, atomic and flushed to disk."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent_graph.api.graph import Graph
from agent_graph.api.provider import Provider
from agent_graph.api.run import Run
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, read_json_or_yaml
from agent_graph.formats.files.json_text import readable_json_file
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.writing import locked, write_locked
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.formats.schemas.exchange import RUN
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.run import Claim
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT


class RunFile:
    """A Run in a file. It has `Run`'s changes: each locks, writes, and returns the new Run."""

    def __init__(self, path: PathLike) -> None:
        self.path = absolute(path)

    def __repr__(self) -> str:
        return f"RunFile({str(self.path)!r})"

    def read(self) -> Run:
        """The Run as it is now."""
        return _run_in(read_json_or_yaml(self.path))

    def start(
        self,
        graph: Graph,
        *,
        workspace: PathLike = ".",
        facts: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
        history: bool = False,
    ) -> Run:
        """Create the Run. Its file must not exist yet."""
        run = Run.start(
            graph, workspace=workspace, facts=facts, authorities=authorities, history=history
        )
        return self._create(run)

    def resume(self, checkpoint: PathLike) -> Run:
        """Create this Run from a checkpoint. Authorities do not carry over."""
        source = RunFile(checkpoint)
        return self._create(source.read().resume(source.path.name), source.path)

    def record(self, key: str, outcome: str, detail: Json = ABSENT) -> Run:
        """Record a node's outcome under its state key, with any JSON `detail`."""
        return self.change(lambda run: run.record(key, outcome, detail))

    def update_facts(self, facts: Mapping[str, Json], *, replace_all: bool = False) -> Run:
        """Merge facts by their top-level keys, or replace them all."""
        return self.change(lambda run: run.update_facts(facts, replace_all=replace_all))

    def patch_facts(self, patch: Mapping[str, Json]) -> Run:
        """Apply a JSON Merge Patch to the facts."""
        return self.change(lambda run: run.patch_facts(patch))

    def set_authorities(self, authorities: Iterable[str]) -> Run:
        """Replace all the authorities."""
        return self.change(lambda run: run.set_authorities(authorities))

    def step(self, provider: Provider, key: str, outcome: str, **options: Any) -> Run:
        """Take a step, with the options of `Run.step`."""
        return self.change(lambda run: run.step(provider, key, outcome, **options))

    def claim(
        self, provider: Provider, key: str | None = None, *, by: str, lease: float = 600
    ) -> tuple[Run, Claim | None]:
        """Reserve a node, as `Run.claim` does. Of several workers, only one gets it."""
        claims: list[Claim | None] = []

        def change(run: Run) -> Run:
            run, claim = run.claim(provider, key, by=by, lease=lease)
            claims.append(claim)
            return run

        return self.change(change), claims[0]

    def migrate(self, provider: Provider, *, rename: Mapping[str, str] | None = None) -> Run:
        """Accept a changed Graph, as `Run.migrate` does."""
        return self.change(lambda run: run.migrate(provider, rename=rename))

    def reset(self, provider: Provider, key: str, *, downstream: bool = False) -> Run:
        """Make a node stale, as `Run.reset` does."""
        return self.change(lambda run: run.reset(provider, key, downstream=downstream))

    def checkpoint(self, to: PathLike) -> Path:
        """Write a copy with no authorities, and return its absolute path."""
        target = RunFile(to)
        target._require_absent()

        def change(run: Run) -> Run:
            run, copy = run.checkpoint(target.path.name)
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
            changed = change(run := self.read())
            require_type(Run, "a Run", result=changed)
            return run if changed is run else self._write(changed, read=run)

    def _create(self, run: Run, like: Path | None = None) -> Run:
        self._require_absent()
        with locked(self.path):
            self._require_absent()
            return self._write(run, like)

    def _require_absent(self) -> None:
        if os.path.lexists(self.path):
            raise AgentGraphError("run-target-exists", f"{self.path} exists, and is not replaced")

    def _write(self, run: Run, like: Path | None = None, read: Run | None = None) -> Run:
        """Validate and write a Run. The events of the Run that was `read` need no second check."""
        value, valid = run.to_dict(), set(map(id, read.events if read else ()))
        pairs = zip(run.events, value["events"], strict=True)
        new_events = [written for event, written in pairs if id(event) not in valid]
        check_schema(Document("the Run", {**value, "events": new_events}), RUN)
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
