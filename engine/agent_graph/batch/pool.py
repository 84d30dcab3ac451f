"""A pool of worker processes, each with pipes of its own and, if it is forked, shared memory.

The standard pool shares one pipe for results, and hangs if a worker is killed while writing to
it. It may also import the caller's main module again in every worker.
"""

import mmap
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from agent_graph.core.errors import os_errors
from agent_graph.sources.chunks import keep_block_memory

_PIPE_BYTES = 1024 * 1024  # a worker that is not forked gets its chunks through the pipe
_SHARED_BYTES = 64 * 1024 * 1024  # only the pages that are used take memory


class WorkerError(Exception):
    """A call raised an exception in a worker. Its note is that exception's traceback."""


class _Channel:
    """A message that fits goes through `shared` memory, and the pipe only announces it."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], shared: mmap.mmap | None) -> None:
        self._incoming, self._outgoing, self._shared = incoming, outgoing, shared

    def send(self, message: object) -> None:
        is_shared = False
        if self._shared is not None:
            with suppress(ValueError):  # it does not fit
                self._shared.seek(0)
                pickle.dump(message, self._shared)
                is_shared = True
        pickle.dump((is_shared, None if is_shared else message), self._outgoing)
        self._outgoing.flush()

    def receive(self) -> Any:
        is_shared, message = pickle.load(self._incoming)
        return pickle.loads(self._shared) if is_shared and self._shared else message


class Worker:
    """One worker process. It has its own process group, so Ctrl-C reaches only the parent.

    The worker ends when its pipe is closed.
    """

    def __init__(self) -> None:
        (their_calls, calls), (results, their_results) = _pipe(), _pipe()
        shared = mmap.mmap(-1, _SHARED_BYTES) if _can_fork() else None
        ends = their_calls, their_results
        self.process = _spawn(*ends) if shared is None else _Fork(*ends, shared)
        os.close(their_calls)
        os.close(their_results)
        self._calls, self._results = os.fdopen(calls, "wb"), os.fdopen(results, "rb")
        self._channel = _Channel(self._results, self._calls, shared)

    def call(self, function: Callable[[], Any]) -> Any:
        self._channel.send(function)
        result = self._channel.receive()
        if isinstance(result, WorkerError):
            raise result
        return result

    def close(self) -> None:
        self.process.wait()
        self._results.close()
        with suppress(BrokenPipeError):
            self._calls.close()


def serve(shared: mmap.mmap | None = None) -> NoReturn:
    try:
        if hasattr(signal, "pthread_sigmask"):  # the parent blocked signals while it started us
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
        keep_block_memory()
        with open(0, "rb") as calls, open(1, "wb") as results:
            channel = _Channel(calls, results, shared)
            while True:
                channel.send(_result_of(channel.receive()))
    finally:
        os._exit(0)  # whatever ended it, the parent says so; and a fork must never return


def _result_of(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except Exception as error:  # an exception may not survive pickling, but its text does
        failure = WorkerError(f"{type(error).__name__}: {error}")
        failure.add_note(traceback.format_exc())
        return failure


def _can_fork() -> bool:
    """A fork starts faster than a new interpreter, but is safe only while there is one thread."""
    threads = "/proc/self/task"
    return hasattr(os, "fork") and os.path.isdir(threads) and len(os.listdir(threads)) == 1


class _Fork:
    """A forked worker, with the `kill` and `wait` of a `Popen`."""

    def __init__(self, calls: int, results: int, shared: mmap.mmap) -> None:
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
        serve(shared)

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


@contextmanager
def process_pool(size: int) -> Iterator[Callable[..., Callable[[], Any]]]:
    """Gives a function that starts a call, and returns a function that waits for its result."""
    workers, idle = list[Worker](), SimpleQueue[Worker]()
    threads = ThreadPoolExecutor(size)  # they only hand calls to idle workers, and wait

    def call_idle_worker(function: Callable[[], Any]) -> Any:
        worker = idle.get()
        try:
            return worker.call(function)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise BrokenExecutor("a worker process died; --workers 1 needs none") from error
        finally:
            idle.put(worker)

    try:
        with os_errors("worker-failed", "start a worker"), _signals_held():
            for _ in range(size):
                workers.append(Worker())
                idle.put(workers[-1])
        yield lambda work, item: threads.submit(call_idle_worker, partial(work, item)).result
    finally:
        for worker in workers:  # they hold nothing that is worth finishing
            worker.process.kill()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()


@contextmanager
def _signals_held() -> Iterator[None]:
    """An interrupt during a fork can be lost, or can leave a worker that nobody will end."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
