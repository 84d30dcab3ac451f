"""What goes to stderr: errors, and the library's events as structlog renders them."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from agent_graph import AgentGraphError, Diagnostic
from agent_graph.core.errors import faults_of
from agent_graph.core.text import printable
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_cli.output import Line, nearby, show, write

_MOST_SHOWN = 40


def as_error(cause: BaseException) -> AgentGraphError:
    if isinstance(cause, AgentGraphError):
        return cause
    if isinstance(cause, KeyboardInterrupt):
        return AgentGraphError("interrupted", "stopped by a signal")
    message = f"{type(cause).__name__}: {cause}; --log-level debug shows where"
    return AgentGraphError("internal-error", message)


def report_failure(error: AgentGraphError, *, as_json: bool) -> None:
    sys.stderr.flush()
    if as_json:
        write(json_bytes(error.to_dict()) + b"\n", sys.stderr)
    else:
        show(_lines(error), sys.stderr)


def _lines(error: AgentGraphError) -> Iterator[Line]:
    faults = faults_of(error)
    for position, fault in enumerate(faults[:_MOST_SHOWN]):
        if position:
            yield ""
        yield from _fault_lines(fault)
    if len(faults) > _MOST_SHOWN:
        yield f"\n{len(faults) - _MOST_SHOWN:,} more faults; --format json lists them all"


def _fault_lines(fault: Diagnostic) -> Iterator[Line]:
    yield [(f"error[{fault.code}]", "bold red"), (f": {fault.message}", "bold")]
    advice = f'did you mean "{fault.suggestion}"?' if fault.suggestion else ""
    if fault.place:
        yield f"  {nearby(fault.place)}"
    if not (fault.detail and "excerpt" in fault.detail):
        if advice:
            yield f"  {advice}"
        return
    number, (start, length) = str(fault.detail["line"]), fault.detail["underline"]
    excerpt = fault.detail["excerpt"].replace("\t", " ")
    margin = " " * len(printable(excerpt[:start]))
    yield [(f"  {number} | ", "dim"), excerpt]
    yield [(f"  {' ' * len(number)} | ", "dim"), (f"{margin}{'^' * length} {advice}", "red")]


LEVELS = ("debug", "info", "warning", "error")


@contextmanager
def showing_logs(level: str, *, as_json: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("agent_graph"), _LogHandler(as_json)
    logger.setLevel(level.upper())
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def is_debugging() -> bool:
    return logging.getLogger("agent_graph").level == logging.DEBUG


class _LogHandler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(self._renderer.format(record)), file=sys.stderr)

    @cached_property
    def _renderer(self) -> logging.Formatter:
        import structlog  # only when there is something to say

        renderer: structlog.typing.Processor = structlog.processors.JSONRenderer()
        if not self._as_json:
            renderer = structlog.dev.ConsoleRenderer(colors=False, pad_level=False)
        return structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_log_level, structlog.stdlib.ExtraAdder()],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer],
        )
