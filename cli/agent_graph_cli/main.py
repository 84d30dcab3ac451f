"""The entry point: parse, run one command, and turn any failure into a message and a status."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence

from agent_graph import AgentGraphError
from agent_graph_cli import logs
from agent_graph_cli.failure import report_failure
from agent_graph_cli.output import abandon
from agent_graph_cli.parser import parse, wants_json

_INTERRUPTED, _PIPE_CLOSED = 128 + signal.SIGINT, 128 + 13


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8":
        # Definitions are UTF-8, so the names of the files that they refer to must be too.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that clean-ups run
    gc.set_threshold(50_000)  # loading builds many objects that last, and hardly any garbage
    return run(sys.argv[1:])


def run(arguments: Sequence[str]) -> int:
    status = 1
    try:
        options = parse(arguments)
        with logs.sent_to_stderr(options.log_level, as_json=options.format == "json"):
            return int(options.run(options) or 0)
    except BrokenPipeError:
        abandon(sys.stdout)
        return _PIPE_CLOSED
    except AgentGraphError as error:
        failure = error
    except KeyboardInterrupt:
        failure, status = AgentGraphError("interrupted", "stopped by a signal"), _INTERRUPTED
    except Exception as error:
        if logging.getLogger("agent_graph").level == logging.DEBUG:
            raise
        message = f"{type(error).__name__}: {error}; --log-level debug shows where"
        failure = AgentGraphError("internal-error", message)
    report_failure(failure, as_json=wants_json(arguments))
    return status
