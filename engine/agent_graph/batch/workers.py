"""Answering chunks in order in other processes, here or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from agent_graph.core.errors import AgentGraphError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 15


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def map_in_workers(
    function: Callable[[Item], Result], items: Iterator[Item], count: int, scheduler: str | None
) -> Iterator[Result]:
    """On the Dask cluster of the `scheduler` or, with none, in `count` local processes."""
    if scheduler:
        with _dask_client(scheduler) as client:
            executor, count = client.get_executor(pure=False), sum(client.nthreads().values())

            def start(item: Item) -> Callable[[], Result]:
                return partial(_dask_result, client, executor.submit(function, item))

            yield from _in_order(start, items, count)
    else:
        from agent_graph.batch.pool import process_pool

        with process_pool(count) as start_call:
            yield from _in_order(partial(start_call, function), items, count)


def _in_order(
    start: Callable[[Item], Callable[[], Result]], items: Iterator[Item], workers: int
) -> Iterator[Result]:
    """A thread reads ahead by a few items, so that a result never waits for the next input."""
    room, stopped = threading.Semaphore(2 * workers + 1), threading.Event()
    pending = SimpleQueue[Callable[[], Result] | BaseException | None]()

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                if stopped.is_set():
                    return
                pending.put(start(item))
            pending.put(None)
        except BaseException as error:
            pending.put(error)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (result := pending.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            yield result()
            room.release()
    except AgentGraphError:
        raise
    except Exception as error:  # a cluster can fail in any way, far from here
        message = f"the batch was stopped: {type(error).__name__}: {error}".removesuffix(": ")
        raise AgentGraphError("worker-failed", message) from error
    finally:
        stopped.set()
        room.release()


@contextmanager
def _dask_client(address: str) -> Iterator[Any]:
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
        yield client
    finally:
        if client:
            client.close()


def _dask_result(client: Any, future: Future[Result]) -> Result:
    """A scheduler keeps a task for ever if no worker is left, so the wait checks for workers."""
    while not wait([future], timeout=1).done:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            problem = f"the cluster has had no worker for {_CONNECT_SECONDS} seconds"
            raise BrokenExecutor(problem) from error
    return future.result()
