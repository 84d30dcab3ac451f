"""Paths: absolute ones for results, relative ones for reports, and the files of a folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TextIO

from agent_graph.core.errors import os_errors, require_type
from agent_graph.core.logs import warn
from agent_graph.formats.identity.collation import collated

PathLike = str | os.PathLike[str]
PathOrStream = PathLike | BinaryIO | TextIO

VERSION_CONTROL = ".git", ".hg", ".svn", ".bzr", ".jj", ".sl", ".pijul", "_darcs", "CVS"


def relative_path(path: PathLike) -> str:
    """From the working folder, since a report is read on other machines."""
    return os.path.relpath(os.path.abspath(path)).replace(os.sep, "/")


def with_relative_paths(message: str) -> str:
    """Shortens the paths in it that lie under the working folder."""
    return re.sub(rf"(?<![\w./]){re.escape(os.path.join(os.getcwd(), ''))}", "", message)


def files_in_order(
    folder: Path,
    suffixes: tuple[str, ...],
    names_in: Callable[[Path], list[str]] = os.listdir,
    on_other: Callable[[Path], None] = lambda path: None,
) -> list[Path]:
    """The files with these suffixes at any depth, with each folder's entries in collation order.

    A file with several links counts once. Links to folders are not followed. `on_other` is
    given each file that has another suffix.
    """
    files: dict[str, Path] = {}
    stack = [folder]
    while stack:
        path = stack.pop()
        with os_errors("file-read-failed", f"read {path}"):
            if path is folder or (path.is_dir() and not path.is_symlink()):
                stack += [path / name for name in reversed(collated(sorted(names_in(path))))]
            elif path.is_dir():
                if not path.resolve().is_relative_to(folder.resolve()):
                    warn("a link to a folder is not followed", link=str(path))
            elif not path.name.lower().endswith(suffixes):
                on_other(path)
            elif path.is_file():
                files.setdefault(os.path.realpath(path), path)
            else:
                warn("a broken link, a pipe or a device is passed over", file=str(path))
    return list(files.values())


def definition_files(path: Path) -> list[Path]:
    """One file, or the YAML and JSON files of a folder."""
    return files_in_order(path, (".yaml", ".yml", ".json")) if path.is_dir() else [path]


def absolute(path: PathLike) -> Path:
    """Symbolic links are not resolved, so that results name the paths that the user knows."""
    require_type(str | os.PathLike, "text or a Path", path=path)
    return Path(os.path.abspath(path))
