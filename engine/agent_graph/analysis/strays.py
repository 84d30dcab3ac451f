"""Files that a bundle would hold, though they belong to one machine or one person.

A list of names is always too short. So in a Skill's folder, which is shipped whole, a file is also
a stray if its owner has kept it from others: by its permissions, or by having git ignore it.
"""

import os
import posixpath
import re
import stat
import subprocess
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from agent_graph.core.errors import os_errors
from agent_graph.core.logs import warn
from agent_graph.formats.files.paths import VERSION_CONTROL
from agent_graph.providers.definitions.model import Definitions

_HISTORY = re.compile(rf"(?:^|/)(?:{'|'.join(map(re.escape, VERSION_CONTROL))})(?=/|$)")
_SETTINGS = re.compile(
    r"\.env(?:rc|\.[^/]+)?|[^/]+\.env|[._]netrc|\.pgpass|\.pypirc|\.git-credentials", re.IGNORECASE
)
_EXAMPLE = re.compile(r"(?:^|\.)(?:example|sample|template|dist)(?:\.env)?$", re.IGNORECASE)
# A git hook sets these for the top of its repository, and they are wrong in any other folder.
_OF_GIT_HOOKS = "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"


class Stray(NamedTuple):
    """`path` is a file or a whole folder, and `first_file` is its first shipped file."""

    path: str
    first_file: str
    reason: str


def strays_of(definitions: Definitions) -> list[Stray]:
    skills = {action.skill for action in definitions.actions.values() if action.skill}
    in_folders = [skill for skill in skills if posixpath.dirname(skill)]
    ignored = {path for skill in in_folders for path in _ignored_beside(definitions.root, skill)}
    private = {path for skill in in_folders for path in _private_beside(definitions, skill)}

    def stray_at(file: str) -> Stray | None:
        if found := _HISTORY.search(file):
            return Stray(file[: found.end()], file, "is version-control data")
        name = posixpath.basename(file)
        if _SETTINGS.fullmatch(name) and not _EXAMPLE.search(name):
            return Stray(file, file, "is one machine's settings")
        if path := next((each for each in _from_the_top(file) if each in ignored), None):
            return Stray(path, file, "git ignores")
        return Stray(file, file, "only its owner may read") if file in private else None

    strays: dict[str, Stray] = {}
    for stray in filter(None, map(stray_at, sorted(definitions.digests))):
        strays.setdefault(stray.path, stray)
    return list(strays.values())


def _private_beside(definitions: Definitions, skill: str) -> list[str]:
    """The files that only their owner may read. If the Skill's file is one, that is no sign."""

    def is_private(path: str) -> bool:
        with os_errors("file-read-failed", f"read {definitions.root / path}"):
            return not (definitions.root / path).stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)

    folder = posixpath.dirname(skill) + "/"
    files = (path for path in definitions.digests if path.startswith(folder))
    return [] if is_private(skill) else list(filter(is_private, files))


def _ignored_beside(root: Path, skill: str) -> set[str]:
    """The files and folders that git ignores. If it ignores the Skill's file, that is no sign."""
    folder = posixpath.dirname(skill)
    names = _ignored_in(root / folder)
    paths = {posixpath.normpath(posixpath.join(folder, name)) for name in names}
    return paths if paths.isdisjoint(_from_the_top(skill)) else set()


def _ignored_in(folder: Path) -> list[str]:
    """Nothing is ignored outside a repository, or where git is not installed."""
    git = ["git", "-c", "core.fsmonitor=false"]  # or the repository could name a program to run
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    environment = {name: value for name, value in os.environ.items() if name not in _OF_GIT_HOOKS}
    try:
        ended = subprocess.run([*git, *listing], cwd=folder, env=environment, capture_output=True)
    except FileNotFoundError:
        return []
    if b"safe.directory" in ended.stderr:
        warn("git distrusts this repository, so what it ignores is not known", folder=str(folder))
    return os.fsdecode(ended.stdout).split("\0")[:-1]


def _from_the_top(file: str) -> Iterator[str]:
    """`a`, `a/b` and `a/b/c`, for the file `a/b/c`."""
    return accumulate(file.split("/"), posixpath.join)
