"""`runs export`, `runs import` and `runs prune`: Runs that leave the store, or come back to it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agent_graph.api.provider import Provider
from agent_graph.api.run import Run
from agent_graph.api.run_file import RunFile
from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.inputs import note_input
from agent_graph.formats.files.document import decode, parse_text
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.paths import PathOrStream, absolute, files_in_order
from agent_graph.runs.codec import bundle_in
from agent_graph.sources.chunks import utf8_blocks
from agent_graph.sources.json_layouts import json_lines
from agent_graph.store.arrivals import Arrival, Arrivals, on_provider
from agent_graph.store.databases.database import Connection, marks, storable
from agent_graph.store.keeping.keeper import Keeper
from agent_graph.store.keeping.versions import loaded_from
from agent_graph.store.streams import stream_of

_YAML = ".yaml", ".yml"
_OF_A_RUN = "events", "receipts", "claim_requests", "tallies"  # a finished Run has no places


def export(keeper: Keeper, write: Callable[[bytes], object], bundles: Path | None) -> int:
    count = 0
    unpacked: set[str] = set()
    for row, run in keeper.whole_runs():
        if bundles and row.bundle not in unpacked:
            unpacked.add(row.bundle)
            if not loaded_from(bundles, row.bundle):
                keeper.versions.unpack(row.bundle, bundles)
        # The events are JSON already, and `to_dict` would copy them all.
        write(json_bytes(replace(run, events=()).to_dict() | {"events": run.events}) + b"\n")
        count += 1
    return count


class Importer:
    """A Run goes back on its own version if that is in the store or in the folder of `bundles`.

    Otherwise it goes on the Provider that `given` loads.
    """

    def __init__(
        self,
        keeper: Keeper,
        given: Callable[[], Provider],
        bundles: Path | None,
        allow: Iterable[str],
    ) -> None:
        self._keeper = keeper
        self._given = given
        self._bundles = bundles
        self._arrivals = Arrivals(keeper, allow)
        self._providers: dict[str | None, Provider] = {}

    def import_all(self, sources: Iterable[PathOrStream]) -> int:
        return self._arrivals.add_all(self._prepared(sources))

    def _prepared(self, sources: Iterable[PathOrStream]) -> Iterator[Arrival]:
        for source in sources:
            for place, read in _runs_in(source):
                try:
                    run = read()
                    yield self._arrivals.prepare(*on_provider(run, self._provider_of(run)))
                except AgentGraphError as error:
                    raise error.at(place) from error

    def _provider_of(self, run: Run) -> Provider:
        version = bundle_in(run.events)
        if version not in self._providers:
            self._providers[version] = (version and self._own(version)) or self._given()
        return self._providers[version]

    def _own(self, version: str) -> Provider | None:
        if self._keeper.versions.has(storable(version)):
            return self._keeper.versions.provider(version)
        return loaded_from(self._bundles, version) if self._bundles else None


def _runs_in(source: PathOrStream) -> Iterator[tuple[str, Callable[[], Run]]]:
    """The place of each Run, and a function that reads it."""
    if hasattr(source, "read"):
        yield from _lines_of(source, "the input")
        return
    path = absolute(source)
    for file in files_in_order(path, (".json", ".jsonl", *_YAML)) if path.is_dir() else [path]:
        if file.suffix.lower() in _YAML:
            yield str(file), RunFile(file).read
            continue
        with os_errors("file-read-failed", f"read {file}"), open(file, "rb") as stream:
            yield from _lines_of(stream, str(file))


def _lines_of(stream: Any, name: str) -> Iterator[tuple[str, Callable[[], Run]]]:
    note_input(stream, holds_states=True)
    lines = stream_of(json_lines(utf8_blocks(stream, name, lambda size: None, 0), name))
    most = limits.EXPORTED_RUN.most
    number = 0
    while line := lines.readline(most + 1):
        number += bool(line.strip())
        place = f"{name}, Run {number}"
        if len(line) > most:
            raise limits.EXPORTED_RUN.exceeded(place)
        if line.strip():
            yield place, partial(_run_in, line)


def _run_in(line: bytes) -> Run:
    document = parse_text(
        "its JSON", decode("its JSON", line, "json-invalid"), "json-invalid", is_json=True
    )
    return Run.from_dict(document.as_argument())


def prune(keeper: Keeper, before: int) -> int:
    """A few Runs at a time, so that workers are not kept waiting."""

    def delete_some(connection: Connection) -> int:
        sql = (
            "SELECT number FROM runs WHERE finished_at < ? ORDER BY finished_at"
            " LIMIT 200 {lock_or_skip}"
        )
        if numbers := tuple(number for (number,) in connection.query(sql, before)):
            owned = [f"DELETE FROM {table} WHERE run" for table in _OF_A_RUN]
            deletions = [*owned, "DELETE FROM runs WHERE number"]
            connection.write([(f"{each} IN ({marks(numbers)})", numbers) for each in deletions])
        return len(numbers)

    return sum(iter(partial(keeper.database.transact, delete_some), 0))
