"""Paths for reports, which are read on other machines: relative to the working folder."""

import os
import re


def relative_path(path: str | os.PathLike[str]) -> str:
    return os.path.relpath(os.path.abspath(path)).replace(os.sep, "/")


def with_relative_paths(message: str) -> str:
    """Shortens the paths in it that lie under the working folder."""
    return re.sub(rf"(?<![\w./]){re.escape(os.path.join(os.getcwd(), ''))}", "", message)
