"""One worker process: calls go down one pipe, and results come back up another."""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from agent_graph.batch.input.streams import keep_block_memory

_PIPE_BYTES = 1024 * 1024  # a whole chunk, so that neither end waits for the other


class WorkerError(Exception):
    """A call raised an exception in a worker. Its note is that exception's traceback."""


class Worker:
    """It has a process group of its own, so Ctrl-C reaches only us. It ends when its pipe does."""

    def __init__(self) -> None:
        (their_calls, calls), (results, their_results) = _pipe(), _pipe()
        self._process = (_Fork if _can_fork() else _spawn)(their_calls, their_results)
        os.close(their_calls)
        os.close(their_results)
        self._calls, self._results = os.fdopen(calls, "wb"), os.fdopen(results, "rb")

    def call(self, function: Callable[[], Any]) -> Any:
        pickle.dump(function, self._calls)
        self._calls.flush()
        result = pickle.load(self._results)
        if isinstance(result, WorkerError):
            raise result
        return result

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._process.wait()
        self._results.close()
        with suppress(BrokenPipeError):
            self._calls.close()


def serve() -> NoReturn:
    try:
        if hasattr(signal, "pthread_sigmask"):  # they were held while it was started
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
        keep_block_memory()
        with open(0, "rb") as calls, open(1, "wb") as results:
            while True:
                pickle.dump(_result_of(pickle.load(calls)), results)
                results.flush()
    finally:
        os._exit(0)  # whatever ended it, the parent says so; and a fork must never return


def _result_of(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except Exception as error:  # it may not survive pickling, but its text does
        failure = WorkerError(f"{type(error).__name__}: {error}")
        failure.add_note(traceback.format_exc())
        return failure


def _can_fork() -> bool:
    """A fork starts with everything imported, but is safe only while there is one thread."""
    with suppress(OSError):
        is_possible = sys.platform == "linux" and hasattr(os, "fork")
        return is_possible and len(os.listdir("/proc/self/task")) == 1
    return False


class _Fork:
    """A forked worker, which is ended in the same way as a `Popen`."""

    def __init__(self, calls: int, results: int) -> None:
        self._pid = os.fork()
        if self._pid:
            return
        try:
            os.setpgid(0, 0)
            os.dup2(calls, 0)
            os.dup2(results, 1)
            os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        except BaseException:
            os._exit(1)
        serve()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> None:
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


def _spawn(calls: int, results: int) -> subprocess.Popen[bytes]:
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve()"
    words = [sys.executable, "-c", code]
    return subprocess.Popen(words, stdin=calls, stdout=results, process_group=0)


def _pipe() -> tuple[int, int]:
    ends = os.pipe()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(ends[1], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return ends
