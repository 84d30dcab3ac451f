"""The entry point: parse, run one command, and turn any failure into a message and a status."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import ExitStack

from agent_graph import AgentGraphError

_INTERRUPTED, _PIPE_CLOSED = 128 + signal.SIGINT, 128 + 13


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8":
        # Definitions are UTF-8, so the names of the files that they refer to must be too.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that clean-ups run
    gc.set_threshold(100_000)  # importing and loading build objects that last, and little garbage
    status = run(sys.argv[1:])
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        # Python would wait for that other thread, such as a search that ran out of time.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()  # spares a last collection at exit
    return status


def run(arguments: Sequence[str]) -> int:
    # Imported here, so that `main` has tuned the collector by then.
    from agent_graph.core.inputs import guarding_inputs
    from agent_graph_cli import output, parser, stderr

    status = 1
    try:
        options = parser.parse(arguments)
        as_json = options.format == "json"
        with (
            stderr.showing_logs(options.log_level, as_json=as_json),
            guarding_inputs(),
            ExitStack() as options.closing,
        ):
            return int(options.run(options) or 0)
    except BrokenPipeError:
        output.abandon(sys.stdout)
        return _PIPE_CLOSED
    except AgentGraphError as error:
        if error.__cause__ and stderr.is_debugging():
            traceback.print_exception(error.__cause__)
        fault = error
    except KeyboardInterrupt as interrupt:
        fault, status = stderr.as_error(interrupt), _INTERRUPTED
    except Exception as error:
        if stderr.is_debugging():
            raise
        fault = stderr.as_error(error)
    stderr.report_failure(fault, as_json=parser.wants_json(arguments))
    return status
