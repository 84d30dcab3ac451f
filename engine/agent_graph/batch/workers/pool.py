"""A pool of worker processes, each on pipes of its own.

The standard pool shares one pipe for results, and hangs if a worker is killed while writing to
it. It may also import the caller's main module again in every worker.
"""

import pickle
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any

from agent_graph.batch.workers.worker import Worker
from agent_graph.core.errors import os_errors


class ProcessPool(ThreadPoolExecutor):
    """Its threads only hand calls to idle workers, and wait."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._workers: list[Worker] = []
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        try:
            with os_errors("worker-failed", "start a worker"), _signals_held():
                for _ in range(size):
                    self._workers.append(Worker())
                    self._idle.put(self._workers[-1])
        except BaseException:
            self.shutdown()
            raise

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Workers hold nothing that is worth finishing, so they are killed."""
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.kill()
        super().shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()

    def _call(self, function: Callable[[], Any]) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(function)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise BrokenExecutor("a worker process died; --workers 1 needs none") from error
        finally:
            self._idle.put(worker)


@contextmanager
def _signals_held() -> Iterator[None]:
    """An interrupt in the middle of a fork can be swallowed, or can leave a worker unlisted."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
