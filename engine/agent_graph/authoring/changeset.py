"""Files that are written together, all or none, and the ids that they are named after."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.writing import update_file, write_errors
from agent_graph.formats.files.yaml_writer import yaml_text


class Changeset:
    """Files to write together. `exists_code` is the error if a new file's path is taken."""

    def __init__(self, root: Path, exists_code: str) -> None:
        self.root = root
        self._exists_code = exists_code
        self._contents: dict[Path, bytes] = {}
        self._modes: dict[Path, int] = {}

    def reserve(self, path: str) -> None:
        if os.path.lexists(self.root / path) or self.root / path in self._contents:
            message = f"{self.root / path} exists, so nothing was written"
            raise AgentGraphError(self._exists_code, message)

    def create(self, path: str, content: bytes, mode: int | None = None) -> None:
        self.reserve(path)
        self._contents[self.root / path] = content
        if mode is not None:
            self._modes[self.root / path] = mode

    def create_yaml(self, path: str, value: Json) -> None:
        self.create(path, yaml_text(value).encode())

    def overwrite(self, path: Path, content: bytes) -> None:
        self._contents[path] = content

    def commit(self, verify: Callable[[], object]) -> None:
        """Write the files, and put everything back if that, or `verify`, fails."""
        earlier: dict[Path, bytes | None] = {}
        above = {folder for path in self._contents for folder in path.parents}
        new_folders = {folder for folder in above if not os.path.exists(folder)}
        try:
            for path, content in self._contents.items():
                with write_errors(path):
                    earlier[path] = path.read_bytes() if path.exists() else None
                    update_file(path, content, self._modes.get(path))
            verify()
        except BaseException:
            _restore(earlier, new_folders)
            raise


def _restore(earlier: dict[Path, bytes | None], new_folders: set[Path]) -> None:
    # New files go first, which frees the space that a full disk needs for the rest.
    for path, content in earlier.items():
        if content is None:
            with suppress(OSError, ValueError):
                path.unlink()
    for path, content in earlier.items():
        if content is not None and path.read_bytes() != content:
            update_file(path, content)
    for folder in sorted(new_folders, reverse=True):
        with suppress(OSError, ValueError):
            folder.rmdir()


def slug(name: str) -> str:
    require_type(str, "text", id=name)
    made = re.sub(r"\.{2,}", "-", re.sub(r"[^a-z0-9._-]+", "-", name.lower())).strip("._-")
    if not made:
        raise AgentGraphError("id-invalid", f'"{name}" has no letter or digit to make an id from')
    return made
