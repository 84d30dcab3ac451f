"""Writing a file so that it appears whole or not at all, and to no more readers than it should."""

import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from agent_graph.core.errors import os_errors
from agent_graph.core.inputs import Access, access_to_states, claim_output, require_not_input
from agent_graph.formats.files.locks import holding_lock_of
from agent_graph.formats.files.paths import PathOrStream, absolute


def write_errors(path: Path) -> AbstractContextManager[None]:
    return os_errors("file-write-failed", f"write {path}")


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which replaces `path` if the block ends without error.

    Under `guarding_inputs` it replaces no input, and is as private as the states that were read.
    """
    with write_errors(path):
        if path.exists() and not stat.S_ISREG(path.stat().st_mode):
            with open(path, "wb") as device:  # renaming would destroy a pipe or a device
                yield device
            return
        claim_output(path)
        target = _real(path)
        with _drafting(target, hidden_sibling(target, "tmp"), access_to_states()) as file:
            yield file
            require_not_input(path)  # the block may have read more


def is_text_stream(stream: object) -> bool:
    return isinstance(stream, io.TextIOBase) or hasattr(stream, "encoding")


@contextmanager
def writing_to(output: PathOrStream | None) -> Iterator[Callable[[bytes], object]]:
    """Results go to a stream as they come, to a file that appears when whole, or nowhere."""

    def write(file: Any, content: bytes) -> None:
        with os_errors("file-write-failed", "write the results"):
            file.write(content.decode() if is_text_stream(file) else content)
            file.flush()

    if output is None:
        yield lambda content: None
    elif hasattr(output, "write"):
        require_not_input(output)  # a batch that appends to its input would never end
        yield partial(write, output)
    else:
        with replacing(absolute(output)) as file:
            yield partial(write, file)


def write_text(output: PathOrStream, text: str) -> None:
    with writing_to(output) as write:
        write(text.encode())


def update_file(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write a file that the command is meant to change, and so may have read."""
    with write_errors(path):
        real = _real(path)
        with _drafting(real, hidden_sibling(real, "tmp"), access_to_states(), mode) as file:
            file.write(content)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the file's lock, and remove any draft that a killed writer left."""
    with write_errors(path):
        real = _real(path)
        real.parent.mkdir(parents=True, exist_ok=True)
        with holding_lock_of(real):
            _locked_draft(real).unlink(missing_ok=True)
            yield


def write_locked(path: Path, content: bytes, *, like: Path | None = None) -> None:
    """Write a file whose lock is held. A new file is as private as `like` and any state read."""
    with write_errors(path):
        real = _real(path)
        sources = [*access_to_states(), *([Access.of(like.stat())] if like else [])]
        with _drafting(real, _locked_draft(real), () if real.exists() else sources) as file:
            file.write(content)


def hidden_sibling(path: Path, suffix: str) -> Path:
    """An unused name beside `path`, so that a rename stays within one file system."""
    return path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}.{suffix}")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _locked_draft(target: Path) -> Path:
    """The lock admits one writer, so a fixed name is safe and a leftover is easy to find."""
    return target.with_name(f".{target.name}.tmp")


@contextmanager
def _drafting(
    target: Path, draft: Path, sources: Iterable[Access] = (), mode: int | None = None
) -> Iterator[BinaryIO]:
    """Write `draft`, flush it to disk, and rename it to `target`, whose access it keeps.

    Until then only its owner can open the draft, since the block may add to `sources`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        usual = Access.of(target.stat()) if target.exists() else _access_of_new(draft)
        usual = usual if mode is None else usual._replace(mode=mode)
        with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
            yield file
            file.flush()
            private = [each for each in sources if not each.mode & stat.S_IROTH]
            _permit(file.fileno(), usual, private)
            if not private:  # or the target's owner could read what was private
                with suppress(OSError):  # the target may be new, and only root may give a file away
                    os.chown(file.fileno(), target.stat().st_uid, -1)
            os.fsync(file.fileno())
        os.replace(draft, target)
        _flush_folder(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def _access_of_new(path: Path) -> Access:
    """The access that a new file gets here. It depends on the folder, so a file is made to see."""
    path.touch(exist_ok=False)
    access = Access.of(path.stat())
    path.unlink()
    return access


def _permit(descriptor: int, usual: Access, private: list[Access]) -> None:
    """Give the `usual` access, less what any `private` file denies to its group or to others."""
    if (wanted := (private or [usual])[0].group) != os.fstat(descriptor).st_gid:
        with suppress(OSError):  # only a member may give a file to a group
            os.chown(descriptor, -1, wanted)
    now, mode = Access.of(os.fstat(descriptor)), usual.mode
    for bound in (usual, *private):
        others = bound.mode & stat.S_IRWXO
        group = bound.mode & stat.S_IRWXG if bound.group == now.group else others << 3
        mode &= stat.S_IRWXU | group | others
    if mode != now.mode:  # some file systems give every file one mode, and refuse to set any
        os.chmod(descriptor, mode)


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # not every system lets a folder be opened or flushed
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
