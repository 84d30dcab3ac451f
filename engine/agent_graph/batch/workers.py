"""Answering chunks in order in other processes, here or on a Dask cluster."""

import os
import pickle
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from functools import lru_cache
from queue import SimpleQueue
from typing import Any, cast

from agent_graph.batch.answerer import Answerer
from agent_graph.batch.job import Answers, Job
from agent_graph.core.errors import AgentGraphError
from agent_graph.sources.chunks import Chunk

_CONNECT_SECONDS = 15


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@contextmanager
def local_workers(count: int) -> Iterator[tuple[Executor, int]]:
    from agent_graph.batch.pool import ProcessPool

    with ProcessPool(count) as pool:
        yield pool, count


@contextmanager
def dask_workers(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError as error:
        message = "a scheduler needs Dask: pip install 'agent-graph-rules[dask]'"
        raise AgentGraphError("dask-missing", message) from error
    client = None
    try:
        try:
            resolve_address(address)  # a Client given a malformed one hangs as it is collected
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            problem = "has no workers" if client else f"cannot be reached: {error}"
            message = f"the Dask scheduler at {address} {problem}"
            raise AgentGraphError("scheduler-unavailable", message) from error
        yield _Cluster(client), sum(client.nthreads().values())
    finally:
        if client:
            client.close()


class _Cluster(Executor):
    """A scheduler keeps a task for ever if no worker is left, so whoever waits must look."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return cast(Future[Any], self._executor.submit(fn, *args, **kwargs))

    def wait_for(self, future: Future[Answers]) -> None:
        while not wait([future], timeout=1).done:
            try:
                self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            except TimeoutError as error:
                problem = f"the cluster has had no worker for {_CONNECT_SECONDS} seconds"
                raise BrokenExecutor(problem) from error


def answer_elsewhere(
    executor: Executor, workers: int, job: Job, chunks: Iterator[Chunk]
) -> Iterator[Answers]:
    """A thread reads ahead by a few chunks, so an answer never waits for the next input."""
    packed = zlib.compress(pickle.dumps(job))
    room = threading.Semaphore(2 * workers + 1)
    pending: SimpleQueue[Future[Answers] | BaseException | None] = SimpleQueue()
    stopped = threading.Event()

    def feed() -> None:
        try:
            for chunk in chunks:
                room.acquire()
                if stopped.is_set():
                    return
                pending.put(executor.submit(_answer, packed, chunk))
            pending.put(None)
        except BaseException as error:
            pending.put(error)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (future := pending.get()) is not None:
            if isinstance(future, AgentGraphError):
                raise future
            yield _result(executor, future)
            room.release()
    finally:
        stopped.set()
        room.release()


def _answer(packed_job: bytes, chunk: Chunk) -> Answers:
    """What a worker runs."""
    return _answerer(packed_job).answer(chunk)


@lru_cache(maxsize=2)
def _answerer(packed_job: bytes) -> Answerer:
    return Answerer(pickle.loads(zlib.decompress(packed_job)))


def _result(executor: Executor, future: Future[Answers] | BaseException) -> Answers:
    try:
        if isinstance(future, BaseException):
            raise future
        if isinstance(executor, _Cluster):
            executor.wait_for(future)
        return future.result()
    except Exception as error:  # a cluster can fail in any way, far from here
        message = f"the batch was stopped: {type(error).__name__}: {error}".removesuffix(": ")
        raise AgentGraphError("worker-failed", message) from error
