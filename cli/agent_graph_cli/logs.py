"""The library's events, rendered by structlog on stderr."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from agent_graph.core.text import printable

LEVELS = ("debug", "info", "warning", "error")


@contextmanager
def sent_to_stderr(level: str, *, as_json: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("agent_graph"), _Handler(as_json)
    logger.setLevel(level.upper())
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Handler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        import structlog  # only when there is something to say

        renderer: structlog.typing.Processor = structlog.processors.JSONRenderer()
        if not self._as_json:
            renderer = structlog.dev.ConsoleRenderer(colors=False, pad_level=False)
        formatter = structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_log_level, structlog.stdlib.ExtraAdder()],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer],
        )
        print(printable(formatter.format(record)), file=sys.stderr)
