"""Replacing one folder with another, with no moment at which neither is there."""

import ctypes
import os
import sys
from pathlib import Path

from agent_graph.formats.files.writing import hidden_sibling

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def put_in_place(draft: Path, target: Path) -> None:
    """Afterwards, what was at `target` is at `draft`."""
    if not target.exists():
        draft.rename(target)
    elif not _exchange(os.fsencode(draft), os.fsencode(target)):
        # Two renames: a kill between them leaves the earlier folder whole, under this name.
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
