"""A Provider's folder: the only way to its files, and the record of which ones were reached."""

import os
import posixpath
import re
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from agent_graph.core.errors import nearest, os_errors
from agent_graph.core.lazy import cached_property
from agent_graph.formats.files.document import Document, parse_document, read_bytes
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.identity.canonical import digest_of_bytes, digest_of_file


def normalised(reference: str) -> str:
    return posixpath.normpath(reference)


def outside_root(reference: str) -> tuple[str, str] | None:
    """The error's code and message, if a reference as written leaves the root."""
    if re.match(r"/|[A-Za-z]:", reference):
        return "absolute-path-forbidden", f'"{reference}" must be relative to the Provider'
    if normalised(reference).split("/")[0] == "..":
        return "path-outside-provider", f'"{reference}" lies outside the Provider'
    return None


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digests: dict[str, str] = {}
        self._real_folder = Path(os.path.realpath(folder))
        self._checked: set[str] = set()

    def resolve(self, document: Document, pointer: Pointer) -> str:
        """Check the reference at `pointer`, and return it normalised."""
        reference = document.value
        for step in pointer:
            reference = reference[step]
        path = normalised(reference)
        if path not in self._checked:
            if problem := outside_root(reference) or self._unusable(path):
                code, message = problem
                meant = None
                if code == "file-missing" and (meant := self._files_by_id.get(reference)):
                    message = f'"{reference}" is an id; write the path of the file that declares it'
                elif code == "file-missing":
                    meant = self._nearest_file(path)
                raise document.error(code, message, pointer, suggestion=meant)
            self._checked.add(path)
        return path

    def read(self, path: str) -> bytes:
        """The digest is made from the bytes that are returned, since the file may change later."""
        content = read_bytes(self.folder / path)
        self.digests[path] = digest_of_bytes(content)
        return content

    def document(self, path: str) -> Document:
        return parse_document(str(self.folder / path), self.read(path))

    def include(self, path: str) -> str:
        """Record the digest of a file that is reachable but is not parsed."""
        if path not in self.digests:
            with os_errors("file-read-failed", f"read {self.folder / path}"):
                self.digests[path] = digest_of_file(self.folder / path)
        return path

    def files_under(self, folder: str) -> list[str]:
        """Regular files at any depth. Links are passed over."""
        files = []
        for current in (folders := [folder]):
            with (
                os_errors("file-read-failed", f"read {self.folder / current}"),
                os.scandir(self.folder / current) as entries,
            ):
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{current}/{entry.name}")
                    elif entry.is_file(follow_symlinks=False):
                        files.append(f"{current}/{entry.name}")
        return files

    def _unusable(self, path: str) -> tuple[str, str] | None:
        file = self.folder / path
        if not os.path.isfile(file):
            what = "is a folder, not a file" if os.path.isdir(file) else "does not exist"
            return "file-missing", f'"{path}" {what}'
        if not Path(os.path.realpath(file)).is_relative_to(self._real_folder):
            return "path-symlink-outside-provider", f'a link leads "{path}" out of the Provider'
        return None

    @cached_property
    def _files_by_id(self) -> dict[str, str]:

        return files_by_id(self.folder)

    def _nearest_file(self, path: str) -> str | None:
        folder, name = posixpath.split(path)
        try:
            meant = nearest(name, set(os.listdir(self.folder / folder)) - {name})
        except (OSError, ValueError):
            return None
        return meant and posixpath.join(folder, meant)


_ID = re.compile(r"""\bid["']?: *["']?([\w./-]+)""")
_MOST_FILES = 2000


def files_by_id(root: Path) -> dict[str, str]:
    """The files near the root, by the first id in each. It is a guess, for error messages."""
    found: dict[str, str] = {}
    nearby = chain.from_iterable(map(root.glob, ("*", "*/*", "*/*/*")))
    with suppress(OSError):
        for file in sorted(islice(nearby, _MOST_FILES)):
            if file.suffix in (".yaml", ".yml", ".json", ".md") and file.is_file():
                with file.open(encoding="utf-8", errors="replace") as text:
                    if declared := _ID.search(text.read(4096)):
                        found.setdefault(declared[1], file.relative_to(root).as_posix())
    return found
