"""A Run's file. Every change is locked, validated, atomic and flushed to disk."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from agent_graph.api.graph import Graph, unsupported
from agent_graph.api.run import Run
from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, require_type, unknown_name
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, PathLike, absolute, read_document
from agent_graph.formats.files.json_text import json_bytes, require_object
from agent_graph.formats.files.writing import write_errors, write_file
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.formats.schemas.exchange import RUN
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.state import State, outcome_word
from agent_graph_rulesets.checks import ABSENT


class RunFile:
    """Each method that changes the Run returns it as it then is."""

    def __init__(self, path: PathLike) -> None:
        self.path = absolute(path)

    def __repr__(self) -> str:
        return f"RunFile({str(self.path)!r})"

    def read(self) -> Run:
        """The Run as it is now."""
        return Run.from_dict(read_document(self.path))

    def start(
        self,
        graph: Graph,
        *,
        workspace: PathLike = ".",
        facts: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> Run:
        """Create the Run. Its file must not exist yet."""
        require_type(Graph, "a Graph", graph=graph)
        if graph.is_execution_graph:
            raise unsupported(graph.id, "a Run")
        if graph.entry not in graph.entries:
            message = f'Graph {graph.id} has no entry "{graph.entry}"'
            raise unknown_name("entry-missing", message, graph.entry, graph.entries)
        state, now = State(facts, None, authorities), _now()
        identity = str(uuid.uuid4()), graph.provider_id, graph.id, graph.entry
        folder = str(absolute(workspace))
        run = Run(*identity, folder, now, now, state.facts, {}, state.authorities, ())
        return self._create(_logged(run, now, "run.started"))

    def resume(self, checkpoint: PathLike) -> Run:
        """Create this Run from a checkpoint. Authorities do not carry over."""
        run = replace(RunFile(checkpoint).read(), authorities=())
        detail = {"checkpoint": Path(checkpoint).name}
        return self._create(_logged(run, _now(), "run.resumed", detail=detail))

    def record(self, key: str, outcome: str, detail: Json = ABSENT) -> Run:
        """Record a node's outcome under its state key, with any JSON `detail`."""
        require_type(str, "text", key=key)
        word = outcome_word(key, outcome).value
        extra = {} if detail is ABSENT else {"detail": detail}

        def change(run: Run, now: str) -> Run:
            outcomes = {**run.outcomes, key: {"outcome": word, "recordedAt": now, **extra}}
            run = replace(run, outcomes=outcomes)
            return _logged(run, now, "node.outcome-recorded", node=key, outcome=word, **extra)

        return self._update(change)

    def update_facts(self, facts: Mapping[str, Json], *, replace_all: bool = False) -> Run:
        """Merge facts by their top-level keys, or replace them all."""
        given = require_object("facts", facts)
        canonical_json(given)  # refuses what is not JSON
        event = "facts.replaced" if replace_all else "facts.updated"

        def change(run: Run, now: str) -> Run:
            run = replace(run, facts=given if replace_all else {**run.facts, **given})
            return _logged(run, now, event, detail={"keys": in_code_unit_order(given)})

        return self._update(change)

    def set_authorities(self, authorities: Iterable[str]) -> Run:
        """Replace all the authorities."""
        held = State(authorities=authorities).authorities

        def change(run: Run, now: str) -> Run:
            detail = {"authorities": list(held)}
            return _logged(
                replace(run, authorities=held), now, "authorities.updated", detail=detail
            )

        return self._update(change)

    def checkpoint(self, to: PathLike) -> Path:
        """Write a copy with no authorities, and return its absolute path."""
        copy = RunFile(to)
        copy._require_absent()

        def change(run: Run, now: str) -> Run:
            run = _logged(run, now, "run.checkpointed", detail={"checkpoint": copy.path.name})
            copy._create(replace(run, authorities=()))  # first, so the log never claims too much
            return run

        self._update(change)
        return copy.path

    def _create(self, run: Run) -> Run:
        self._require_absent()
        with self._locked():
            self._require_absent()
            return self._write(run)

    def _update(self, change: Callable[[Run, str], Run]) -> Run:
        if not os.path.isfile(self.path):
            self.read()  # fails with the cause, before a lock file is made
        with self._locked():
            return self._write(change(self.read(), _now()))

    def _require_absent(self) -> None:
        if os.path.lexists(self.path):
            raise AgentGraphError("run-target-exists", f"{self.path} exists, and is not replaced")

    def _write(self, run: Run) -> Run:
        value = run.to_dict()
        check_schema(Document("the Run", value), RUN)
        canonical_json(value)  # refuses what is not JSON, or is too deep to be read again
        content = json_bytes(value, indent=True) + b"\n"
        if len(content) > limits.DOCUMENT_BYTES.most:
            raise limits.DOCUMENT_BYTES.exceeded(f"with this change, {self.path}")
        write_file(self.path, content)
        return run

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        real = Path(os.path.realpath(self.path))
        with write_errors(self.path):
            real.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(real.with_name(f".{real.name}.lock")):
                yield


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _logged(run: Run, now: str, kind: str, **fields: Json) -> Run:
    event = {"sequence": len(run.events) + 1, "at": now, "type": kind, **fields}
    return replace(run, updated_at=now, events=(*run.events, event))
