"""Writing a file so that it appears whole or not at all."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agent_graph.core.errors import os_errors


def write_errors(path: Path) -> AbstractContextManager[None]:
    return os_errors("file-write-failed", f"write {path}")


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, flushed to disk, if the block ends without error."""
    with write_errors(path):
        if path.exists() and not stat.S_ISREG(path.stat().st_mode):
            with open(path, "wb") as device:  # renaming would destroy a pipe or a device
                yield device
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = hidden_sibling(target, "tmp")
        try:
            with open(draft, "xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
            _flush_folder(target.parent)
        finally:
            draft.unlink(missing_ok=True)


def hidden_sibling(path: Path, suffix: str) -> Path:
    """An unused name beside `path`, so that a rename stays within one file system."""
    return path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}.{suffix}")


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # not every system lets a folder be opened or flushed
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
