"""Where results go: to a stream as they come, to a file that appears when whole, or nowhere."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from agent_graph.batch.chunks import Source
from agent_graph.batch.streams import is_text
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import replacing


@contextmanager
def writing_to(output: Source | None, source: object) -> Iterator[Callable[[bytes], object]]:
    _require_apart(source, output)
    if output is None:
        yield lambda content: None
    elif hasattr(output, "write"):
        yield partial(_write, output)
    else:
        with replacing(absolute(output)) as file:
            yield partial(_write, file)


def _write(file: Any, content: bytes) -> None:
    with os_errors("file-write-failed", "write the results"):
        file.write(content.decode() if is_text(file) else content)
        file.flush()


def _require_apart(source: Any, output: Source | None) -> None:
    if not isinstance(output, str | os.PathLike) or not os.path.isfile(output):
        return
    with suppress(OSError, ValueError, AttributeError):  # what has no file is not the output
        read = os.stat(source if isinstance(source, str | os.PathLike) else source.fileno())
        real = absolute(os.path.realpath(output))
        places = [real, *real.parents] if real.suffix.lower() == ".json" else [real]
        if any(os.path.samestat(read, place.stat()) for place in places):
            message = f"{output} is input to this batch, and is not replaced"
            raise AgentGraphError("batch-output-is-input", message)
