"""The bundles that Runs are pinned to.

A Route names files, so each machine unpacks a bundle once, into the user's cache.
"""

import os
import re
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from agent_graph.api.loading import load
from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.writing import hidden_sibling
from agent_graph.formats.identity.canonical import DIGEST_PATTERN
from agent_graph.providers.bundles.build import (
    BundleFile,
    described_bundle,
    files_of,
    put_in_place,
    write_files,
)
from agent_graph.providers.bundles.manifest import MANIFEST
from agent_graph.providers.definitions.model import Definitions
from agent_graph.providers.definitions.root import outside_root
from agent_graph.store.databases.database import Connection, Database

CACHE_VARIABLE = "AGENT_GRAPH_CACHE"

_DIGESTS = WeakKeyDictionary[Definitions, str]()


def version_of(definitions: Definitions) -> str:
    """The digest of its bundle."""
    if definitions not in _DIGESTS:
        _DIGESTS[definitions] = described_bundle(definitions).digest
    return _DIGESTS[definitions]


def shippable_files(definitions: Definitions, allow: Iterable[str]) -> list[BundleFile]:
    """Everybody who can read the store gets these, so they are checked as `build` checks them."""
    from agent_graph.analysis.release import require_shippable

    require_shippable(definitions, allow)
    return list(files_of(definitions))


def add_version(connection: Connection, version: str, files: Iterable[BundleFile]) -> None:
    # In order, so that two who add the same version cannot each wait for the other.
    for path, content, mode in sorted(files):
        sql = "INSERT INTO bundle_files VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        connection.query(sql, version, path, int(bool(mode and mode & 0o100)), content)


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loading = threading.Lock()
        self._loaded: dict[str, Provider] = {}

    def provider(self, version: str) -> Provider:
        """It may read the store, so it must not be called in a transaction."""
        if version not in self._loaded:
            with self._loading:
                self._loaded[version] = self._loaded.get(version) or self._load(version)
        return self._loaded[version]

    def has(self, version: str) -> bool:
        """False also if there is no store yet."""
        sql = "SELECT 1 FROM bundle_files WHERE bundle = ? AND path = ?"
        try:
            return version in self._loaded or bool(self._database.query(sql, version, MANIFEST))
        except AgentGraphError as error:
            if error.code != "store-missing":
                raise
        return False

    def file(self, version: str, path: str) -> bytes | None:
        sql = "SELECT content FROM bundle_files WHERE bundle = ? AND path = ?"
        rows = self._database.query(sql, version, path)
        return rows[0][0] if rows else None

    def unpack(self, version: str, parent: Path) -> None:
        """Write it as `folder_of` it in the parent, so that it appears whole or not at all."""
        sql = "SELECT path, content, is_executable FROM bundle_files WHERE bundle = ?"
        rows = self._database.query(sql, version)
        if not rows or any(outside_root(path) for path, _, _ in rows):
            raise AgentGraphError(
                "run-damaged", f"the store's bundle {version} is missing or damaged"
            )
        target = folder_of(version, parent)
        draft = hidden_sibling(target, "unpack")
        with os_errors("file-write-failed", f"unpack a bundle into {parent}"):
            parent.mkdir(0o700, parents=True, exist_ok=True)
            try:
                write_files(draft, (BundleFile(p, c, 0o755 if x else 0o644) for p, c, x in rows))
                put_in_place(draft, target)
            except OSError:
                if not loaded_from(parent, version):  # or else another process was first
                    raise
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def _load(self, version: str) -> Provider:
        parent = _cache_folder()
        if provider := loaded_from(parent, version):
            return provider
        try:
            self.unpack(version, parent)
        except AgentGraphError as error:
            if error.code != "file-write-failed":
                raise
            advice = f"set {CACHE_VARIABLE} to a folder that can be written"
            raise AgentGraphError(error.code, f"{error.message}; {advice}") from error
        if provider := loaded_from(parent, version):
            return provider
        raise AgentGraphError("run-damaged", f"the store's bundle {version} does not load")


def folder_of(version: str, parent: Path) -> Path:
    if not re.fullmatch(DIGEST_PATTERN, version):
        raise AgentGraphError("run-damaged", "this Run's version is not a digest")
    return parent / version.removeprefix("sha256:")


def loaded_from(parent: Path, version: str) -> Provider | None:
    """None unless that very version is there. Loading checks every file against its digest."""
    with suppress(AgentGraphError):
        provider = load(folder_of(version, parent) / MANIFEST)
        if version_of(provider._definitions_for("a store")) == version:
            return provider
    return None


def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get(CACHE_VARIABLE)
    return (Path(os.path.abspath(chosen)) if chosen else user_cache_path("agent-graph")) / "bundles"
