"""A file's lock, which whoever may change that file can take.

filelock is not used: it must write to its lock file, so `chmod g+w` on a Run would not be enough
to share that Run.
"""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def holding_lock_of(path: Path) -> Iterator[None]:
    lock = path.with_name(f".{path.name}.lock")
    # Reading is enough to hold a lock, except on NFS.
    is_read_only = lock.exists() and not os.access(lock, os.W_OK, effective_ids=True)
    flags = os.O_RDONLY if is_read_only else os.O_RDWR | os.O_CREAT
    descriptor = os.open(lock, flags | os.O_NOFOLLOW, 0o666)
    try:
        _share(descriptor, path)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may still have the file open
        os.close(descriptor)


def _share(lock: int, path: Path) -> None:
    """Give the lock to the file's owner and writers, as far as this process may."""
    with suppress(OSError):
        status = path.stat()
        os.chmod(lock, stat.S_IMODE(os.fstat(lock).st_mode) | status.st_mode & 0o666)
        os.chown(lock, -1, status.st_gid)
        os.chown(lock, status.st_uid, -1)
