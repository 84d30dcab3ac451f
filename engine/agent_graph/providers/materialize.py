"""Materializing a graph-action Resource: the only place where a Provider's program is run.

The program runs within limits, in a process group that never outlives the call.
"""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO

from agent_graph.core.errors import AgentGraphError, os_errors, require_type
from agent_graph.core.logs import inform
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_file
from agent_graph.formats.files.writing import update_file
from agent_graph.formats.identity.canonical import check_revision, digest_of_bytes, stringify
from agent_graph.providers.definitions.model import Definitions, Resource
from agent_graph.providers.resources import locate
from agent_graph.records.route import ResourceLocation

# A child may hold the pipes open after the program has exited. One such as `tee` needs a moment to
# pass on the last output, and one such as a server would never close them.
_SECONDS_FOR_CHILDREN = 1
_SECONDS_BETWEEN_POLLS = 0.05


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


def _run_program(
    name: str,
    words: list[str],
    folder: Path,
    environment: Mapping[str, str],
    process_limits: ProcessLimits,
) -> bytes:
    """Run a program and return its stdout. Error messages call it `name`."""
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
        end_of_stderr = errors[-2000:].decode(errors="replace").strip()
        message = f"{name} exited with status {process.returncode}"
        detail = f": {end_of_stderr}" if end_of_stderr else ""
        raise AgentGraphError("materializer-failed", message + detail)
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
        has_exited = False
        while selector.get_map() and time.monotonic() < deadline:
            if not has_exited and process.poll() is not None:
                has_exited, deadline = True, time.monotonic() + _SECONDS_FOR_CHILDREN
            for ready, _ in selector.select(_SECONDS_BETWEEN_POLLS):
                received, most, stream = ready.data
                if not (block := os.read(ready.fd, 65536)):
                    selector.unregister(ready.fileobj)
                received += block
                if len(received) > most:
                    message = f"{name} wrote more than {most:,} bytes of standard {stream}"
                    raise AgentGraphError(f"materializer-{stream}-limit", message)
    process.wait(max(deadline - time.monotonic(), 0))
    return bytes(output), bytes(errors)


_INHERITED = re.compile(
    "PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|TMPDIR|TMP|TEMP|LANG|LC_ALL|LC_CTYPE|TZ"
)


@dataclass(frozen=True)
class Request:
    cache: Path
    revision: str
    workspace: Path
    input: Json
    environment: Mapping[str, str]
    process_limits: ProcessLimits


def materialize(definitions: Definitions, resource: Resource, request: Request) -> ResourceLocation:
    check_revision(request.revision)
    for text in chain(*request.environment.items()):
        require_type(str | bytes | os.PathLike, "a map of text", environment=text)
    if not resource.materializer:
        message = f"{resource.id} is a static Resource: locate it, and read its file"
        raise AgentGraphError("resource-static", message)
    if resource.protocol == "host-action":
        message = f"only the host can materialize {resource.id}: locate it to get the request"
        raise AgentGraphError("materializer-host-required", message)
    action, root = definitions.actions[resource.materializer], definitions.root
    content = _run_program(
        f"the materializer {action.id}",
        ["sh", "-c", action.command] if action.command else action.script_words(root),
        action.working_directory(root, request.workspace),
        _environment(root, request),
        request.process_limits,
    )
    digest = digest_of_bytes(content)
    file = request.cache / (digest.removeprefix("sha256:") + _extension(resource.media_type))
    receipt = {
        "schema": "agent-graph.materialization.v1",
        "provider": definitions.id,
        "resource": resource.id,
        "revision": request.revision,
        "digest": digest,
        "mediaType": resource.media_type,
        "file": str(file),
    }
    update_file(file, content)
    update_file(file.with_suffix(".receipt.json"), json_file(receipt))
    inform("resource materialized", resource=resource.id, bytes=len(content))
    location = locate(definitions, resource, request.revision)
    return replace(location, digest=digest, file_path=file, materialize=None)


def _environment(root: Path, request: Request) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)},
        **request.environment,
        "AGENT_GRAPH_PROVIDER_ROOT": str(root),
        "AGENT_GRAPH_WORKSPACE": str(request.workspace),
        "AGENT_GRAPH_REVISION": request.revision,
        "AGENT_GRAPH_INPUT": stringify(request.input),
    }


def _extension(media_type: str) -> str:
    if "json" in media_type:
        return ".json"
    if "markdown" in media_type:
        return ".md"
    return ".txt" if media_type.startswith("text/") else ".bin"
