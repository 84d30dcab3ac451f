"""The files that a command reads, so that its outputs neither replace nor expose them.

Readers report each file here, and `formats.files.writing` asks before it writes. So an option that
names an output needs no check of its own.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from agent_graph.core.errors import AgentGraphError


class Access(NamedTuple):
    """Who may use a file: its permission bits, and its group."""

    mode: int
    group: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Access":
        return cls(stat.S_IMODE(status.st_mode), status.st_gid)


@dataclass(frozen=True)
class _Guard:
    code: str
    # By device and inode, so that links count.
    inputs: set[tuple[int, int]] = field(default_factory=set)
    state_access: set[Access] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)


_GUARD = ContextVar[_Guard | None]("guard", default=None)


@contextmanager
def guarding_inputs(code: str = "output-is-input") -> Iterator[None]:
    """Within the block, writing over an input fails with `code`. Nested blocks share inputs."""
    outer = _GUARD.get()
    token = _GUARD.set(replace(outer, code=code) if outer else _Guard(code))
    try:
        yield
    finally:
        _GUARD.reset(token)


def note_input(file: Any, *, holds_states: bool = False) -> None:
    """Record an input, given as a path or an open file.

    If it `holds_states`, the command's outputs are made no more readable than this file is.
    """
    if (guard := _GUARD.get()) and (status := _status(file)):
        guard.inputs.add((status.st_dev, status.st_ino))
        if holds_states:
            guard.state_access.add(Access.of(status))


def access_to_states() -> set[Access]:
    guard = _GUARD.get()
    return guard.state_access if guard else set()


def require_not_input(output: Any) -> None:
    """Refuse an output, given as a path or an open file, that is also an input."""
    guard = _GUARD.get()
    if guard and (status := _status(output)) and (status.st_dev, status.st_ino) in guard.inputs:
        name = output if isinstance(output, str | os.PathLike) else "the output"
        raise AgentGraphError(guard.code, f"{name} is also an input, so it is not written")


def claim_output(path: os.PathLike[str]) -> None:
    """Refuse a path that is an input, or that another output of the command has taken."""
    require_not_input(path)
    if guard := _GUARD.get():
        if (real := os.path.realpath(path)) in guard.outputs:
            message = f"{path} is given for two outputs, and one would replace the other"
            raise AgentGraphError("option-invalid", message)
        guard.outputs.add(real)


def _status(file: Any) -> os.stat_result | None:
    """None unless it is a regular file. A pipe, a device or a buffer has no content to lose."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        status = os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())
        return status if stat.S_ISREG(status.st_mode) else None
    return None
