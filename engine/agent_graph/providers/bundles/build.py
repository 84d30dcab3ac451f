"""Building a bundle beside its target and swapping it in, so that an earlier one stays whole."""

import ctypes
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.logs import inform
from agent_graph.core.text import listed
from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.json_text import json_file
from agent_graph.formats.files.writing import hidden_sibling, write_errors
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph.formats.identity.canonical import digest_of_bytes
from agent_graph.formats.schemas.exchange import BUNDLE
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.bundles.manifest import MANIFEST, PROVIDER_MANIFEST, describe
from agent_graph.providers.definitions.model import Definitions
from agent_graph.providers.definitions.root import normalised
from agent_graph.records.inspection import Bundle

_CACHES = {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store", "Thumbs.db"}


class BundleFile(NamedTuple):
    path: str
    content: bytes
    mode: int | None = None  # with None, that of any new file


def build(definitions: Definitions, output: Path) -> Bundle:
    with write_errors(output):
        target = Path(os.path.realpath(output))
        _check_apart(definitions, target)
        _check_replaceable(target)
        draft = hidden_sibling(target, "build")
        draft.mkdir(parents=True)
        try:
            write_files(draft, files_of(definitions))
            _check_replaceable(target)  # again: a host may have written in the earlier bundle
            put_in_place(draft, target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    bundle = described_bundle(definitions)
    inform("bundle built", output=str(output), files=len(bundle.files))
    return bundle


def _check_apart(definitions: Definitions, target: Path) -> None:
    real_root = Path(os.path.realpath(definitions.root))
    for path in definitions.digests:
        places = real_root / path, Path(os.path.realpath(real_root / path))
        if any(place.is_relative_to(target) for place in places):
            message = f"{target} holds {path}, which the Provider needs; build somewhere else"
            raise AgentGraphError("build-output-overlaps-source", message)


def _check_replaceable(target: Path) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    try:
        check_schema(manifest := read_document(target / MANIFEST), BUNDLE)
    except AgentGraphError as error:
        message = f"{target} is neither an empty folder nor a bundle, so it is left as it is"
        raise AgentGraphError("build-output-not-bundle", message) from error
    own = {MANIFEST, *(normalised(file["path"]) for file in manifest.value["files"])}
    if others := sorted({*_all_but_caches(target, target)} - own):
        message = f"a new bundle would delete {listed(others)} from {target}, so nothing was built"
        raise AgentGraphError("build-output-not-bundle", f"{message}; move or delete them first")


def _all_but_caches(top: Path, folder: Path) -> Iterator[str]:
    """The files and links at any depth, as paths from the `top`."""
    for path in folder.iterdir():
        if path.name in _CACHES:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _all_but_caches(top, path)
        else:
            yield path.relative_to(top).as_posix()


def described_bundle(definitions: Definitions) -> Bundle:
    """The manifest that its bundle has. No file is read."""
    own = {PROVIDER_MANIFEST: digest_of_bytes(_provider_manifest(definitions))}
    return describe(definitions, _copied(definitions) | own)


def files_of(definitions: Definitions) -> Iterator[BundleFile]:
    manifest = _provider_manifest(definitions)
    _check_no_leak(definitions, PROVIDER_MANIFEST, manifest)
    for path, expected in _copied(definitions).items():
        if path in (MANIFEST, PROVIDER_MANIFEST):
            message = f"the Provider's own {path} would be overwritten by the bundle's; rename it"
            raise AgentGraphError("build-path-reserved", message)
        with os_errors("file-read-failed", f"read {definitions.root / path}"):
            content = (definitions.root / path).read_bytes()
            mode = stat.S_IMODE((definitions.root / path).stat().st_mode)
        if digest_of_bytes(content) != expected:
            raise AgentGraphError("build-source-changed", f"{path} changed since it was loaded")
        _check_no_leak(definitions, path, content)
        yield BundleFile(path, content, mode)
    yield BundleFile(PROVIDER_MANIFEST, manifest)
    yield BundleFile(MANIFEST, json_file(described_bundle(definitions).to_dict()))


def write_files(folder: Path, files: Iterable[BundleFile]) -> None:
    for path, content, mode in files:
        _write_flushed(folder / path, content, 0o666 if mode is None else 0o600)
        if mode is not None:  # until now it was private, as its source may be
            (folder / path).chmod(mode)


def _provider_manifest(definitions: Definitions) -> bytes:
    return yaml_text(definitions.manifest.value).encode()


def _copied(definitions: Definitions) -> dict[str, str]:
    """The digests of the files that go in as they are."""
    source = Path(definitions.manifest.name).name
    return {path: digest for path, digest in definitions.digests.items() if path != source}


def _check_no_leak(definitions: Definitions, path: str, content: bytes) -> None:
    root = definitions.root
    if root != root.parent and os.fsencode(root) in content:
        message = f"{path} contains the path {root}, which will be wrong wherever the bundle goes"
        raise AgentGraphError("build-absolute-path-leak", message)


def _write_flushed(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def put_in_place(draft: Path, target: Path) -> None:
    """Swap two folders, with no moment at which `target` is missing if the system allows that."""
    if not target.exists():
        draft.rename(target)
    elif not _exchange(os.fsencode(draft), os.fsencode(target)):
        # This takes two renames. A kill between them leaves the earlier folder whole, as `aside`.
        aside = target.rename(hidden_sibling(target, "earlier"))
        try:
            draft.rename(target)
        except BaseException:
            if not target.exists():
                aside.rename(target)
            raise
        aside.rename(draft)


def _exchange(first: bytes, second: bytes) -> bool:
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_CURRENT_FOLDER, first, _CURRENT_FOLDER, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)
