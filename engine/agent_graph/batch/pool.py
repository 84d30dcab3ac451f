"""A pool of worker processes, each on a pair of pipes of its own.

The standard pool shares one pipe for results, and hangs if a worker is killed while writing to
it. It also imports the caller's main module again in every worker.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_BOOTSTRAP = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    " from agent_graph.batch.pool import serve; serve()"
)


class ProcessPool(ThreadPoolExecutor):
    """Each thread hands its calls to its own process."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._own = threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, (fn, args, kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Workers hold nothing worth finishing, so they are killed."""
        super().shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        super().shutdown(wait=True)
        for process in self._processes:
            process.kill()  # one may have started meanwhile
            with suppress(BrokenPipeError), process:
                pass

    def _call(self, call: object) -> Any:
        try:
            messages = [call] if hasattr(self._own, "process") else [self._start(), call]
            process = self._own.process
            for message in messages:
                pickle.dump(message, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise BrokenExecutor("a worker process was killed, or could not start") from error

    def _start(self) -> list[str]:
        # In a session of its own, so that Ctrl-C reaches only us. It ends when its stdin does.
        self._own.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._processes.append(self._own.process)
        return sys.path


def serve() -> None:
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError), open(1, "wb") as results:
        while True:
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            pickle.dump(function(*args, **kwargs), results)
            results.flush()
