"""Running one program within limits, in a process group that never outlives the call."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agent_graph.core.errors import AgentGraphError, os_errors


@dataclass(frozen=True)
class ProcessLimits:
    timeout_ms: int
    max_output_bytes: int
    max_error_bytes: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if type(value) is not int or not 0 < value <= 2**53:
                message = f"{name} must be a positive integer, not {value!r}"
                raise AgentGraphError("option-invalid", message)


def run(
    name: str,
    words: list[str],
    folder: Path,
    environment: Mapping[str, str],
    process_limits: ProcessLimits,
) -> bytes:
    """The program's stdout. `name` is what messages call it."""
    with os_errors("materializer-failed", f"start {name} ({words[0]}, in {folder})"):
        process = subprocess.Popen(
            words,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    with process:
        try:
            output, errors = _collect(name, process, process_limits)
        except subprocess.TimeoutExpired:
            message = f"{name} ran for more than {process_limits.timeout_ms:,} ms"
            raise AgentGraphError("materializer-timeout", message) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        last_words = errors[-2000:].decode(errors="replace").strip()
        message = f"{name} exited with status {process.returncode}"
        raise AgentGraphError("materializer-failed", f"{message}: {last_words}".removesuffix(": "))
    return output


def _collect(
    name: str, process: subprocess.Popen[bytes], process_limits: ProcessLimits
) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + process_limits.timeout_ms / 1000
    output, errors = bytearray(), bytearray()
    streams: list[tuple[IO[bytes] | None, bytearray, int, str]] = [
        (process.stdout, output, process_limits.max_output_bytes, "output"),
        (process.stderr, errors, process_limits.max_error_bytes, "error"),
    ]
    with selectors.DefaultSelector() as selector:
        for pipe, *about in streams:
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, about)
        while selector.get_map():
            if (remaining := deadline - time.monotonic()) <= 0:
                raise subprocess.TimeoutExpired(name, 0)
            for ready, _ in selector.select(min(remaining, 3600)):
                received, most, stream = ready.data
                if not (block := os.read(ready.fd, 65536)):
                    selector.unregister(ready.fileobj)
                received += block
                if len(received) > most:
                    message = f"{name} wrote more than {most:,} bytes of standard {stream}"
                    raise AgentGraphError(f"materializer-{stream}-limit", message)
    process.wait(max(deadline - time.monotonic(), 0))
    return bytes(output), bytes(errors)
