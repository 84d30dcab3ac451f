"""Workers that wait for work. They hold no thread, and one look at the store serves them all."""

import asyncio
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from fastapi.concurrency import run_in_threadpool

from agent_graph import Backlog, Store, Work

_MOST_AT_ONCE = 4  # claims of workers who were called, so that a rush leaves threads for the others
_REST_SECONDS = 0.5


class Wanted(NamedTuple):
    handlers: Collection[str]
    nodes: Collection[str]

    def may_be_in(self, backlog: Backlog) -> bool:
        has_node = any(not self.nodes or each in self.nodes for each in backlog.nodes)
        has_handler = not self.handlers or any(each in self.handlers for each in backlog.handlers)
        return has_node and has_handler


class WaitingRoom:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._backlog = Backlog()
        self._calls: dict[asyncio.Future[None], Wanted] = {}
        self._turns = asyncio.Semaphore(_MOST_AT_ONCE)
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._calls)

    async def call_those_with_work(self) -> None:
        if self._calls:
            await self._look()
            self._call(lambda wanted: wanted.may_be_in(self._backlog))

    def close(self) -> None:
        """Send everybody away with nothing."""
        self._is_closed = True
        self._call(lambda _: True)

    async def work_for(
        self,
        wanted: Wanted,
        claim: Callable[[], Work | None],
        seconds: float,
        gone: asyncio.Future[Any],
    ) -> Work | None:
        """Claim now and whenever there may be work, until time is up or the worker has `gone`."""
        clock = asyncio.get_running_loop().time
        end = clock() + seconds
        work = await run_in_threadpool(claim)
        while not work and clock() < end and await self._is_called(wanted, end - clock(), gone):
            async with self._turns:
                if gone.done() or not wanted.may_be_in(self._backlog):
                    continue
                if work := await run_in_threadpool(claim):
                    break
                await self._look()  # spares those behind it a claim in vain
            if wanted.may_be_in(self._backlog):  # what is there is not for it, as by notBy
                await asyncio.sleep(_REST_SECONDS)
        return work

    async def _is_called(self, wanted: Wanted, seconds: float, gone: asyncio.Future[Any]) -> bool:
        if self._is_closed:
            return False
        self._calls[call := asyncio.get_running_loop().create_future()] = wanted
        try:
            await asyncio.wait([call, gone], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._calls[call]
        return call.done() and not (gone.done() or self._is_closed)

    async def _look(self) -> None:
        self._backlog = await run_in_threadpool(self._store.backlog)

    def _call(self, is_meant: Callable[[Wanted], bool]) -> None:
        for call, wanted in self._calls.items():
            if not call.done() and is_meant(wanted):
                call.set_result(None)
