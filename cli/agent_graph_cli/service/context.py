"""What every request can reach."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from agent_graph import AgentGraphError, Graph, Provider, Store
from agent_graph.core.errors import unknown_name
from agent_graph_cli.service.metrics import Metrics
from agent_graph_cli.service.sessions import Sessions
from agent_graph_cli.service.waiting import WaitingRoom

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Service:
    store: Store
    given_provider: Provider | None
    sessions: Sessions
    waiting_room: WaitingRoom
    metrics: Metrics
    # Explanations and batches may be slow, so they cannot take the threads that steps need. These
    # threads also end in order, and only the thread that made a solver may free it.
    slow_lane: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))

    async def slowly(self, work: Callable[[], Answer]) -> Answer:
        return await asyncio.wrap_future(self.slow_lane.submit(work))

    @property
    def provider(self) -> Provider:
        if not self.given_provider:
            message = "this server has no Provider; start it with --manifest"
            raise AgentGraphError("provider-missing", message)
        return self.given_provider

    def graph(self, id: str, entry: str) -> Graph:
        """A Provider keeps each Graph that it compiles, so one for a wrong entry is never made."""
        if entry not in (entries := self.provider.graph(id).entries):
            message = f'Graph {id} has no entry "{entry}"'
            raise unknown_name("entry-missing", message, entry, entries)
        return self.provider.graph(id, entry)


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service_of)]
