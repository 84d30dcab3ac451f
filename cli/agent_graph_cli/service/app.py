"""Putting the service together, with the two things that it does unasked."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from agent_graph import AgentGraphError, Provider, Store, __version__
from agent_graph.core.logs import warn
from agent_graph_cli.service import errors
from agent_graph_cli.service.api import changes, operations, reading, work
from agent_graph_cli.service.console import decisions, pages, signing_in
from agent_graph_cli.service.context import Service
from agent_graph_cli.service.entrance import Entrance
from agent_graph_cli.service.metrics import Metrics
from agent_graph_cli.service.sessions import Sessions
from agent_graph_cli.service.waiting import WaitingRoom


def create_app(store: Store, provider: Provider | None) -> FastAPI:
    room = WaitingRoom(store)
    service = Service(store, provider, Sessions(store.tokens), room, Metrics(store, room.__len__))

    @asynccontextmanager
    async def keeping_time(_: FastAPI) -> AsyncIterator[None]:
        chores = [
            asyncio.create_task(_every(0.25, partial(run_in_threadpool, store.tick))),
            asyncio.create_task(_every(0.1, room.call_those_with_work)),
        ]
        yield
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        service.slow_lane.shutdown(cancel_futures=True)

    app = FastAPI(
        title="Agent Graph",
        summary="A store of Runs.",
        version=__version__,
        lifespan=keeping_time,
        openapi_url=None,  # operations.py serves it, and so lists it
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _raise_as_ours, RequestValidationError: _raise_as_ours},
    )
    app.state.service = service
    app.add_middleware(Entrance, service=service)
    for module in (work, changes, reading, operations):
        app.include_router(module.router)
    app.include_router(operations.open_router)
    for module in (pages, decisions, signing_in):
        app.include_router(module.router, include_in_schema=False)
    return app


async def _every(seconds: float, chore: Callable[[], Awaitable[Any]]) -> NoReturn:
    """It outlasts any failure, such as a database that restarts, and logs each cause once."""
    last_cause = None
    while True:
        try:
            await chore()
            last_cause = None
        except Exception as error:
            cause = error.message if isinstance(error, AgentGraphError) else type(error).__name__
            if cause != last_cause:
                warn("leases, deadlines and waiting workers are held up", cause=cause)
            last_cause = cause
        await asyncio.sleep(seconds)


async def _raise_as_ours(request: Request, error: Any) -> NoReturn:
    """So that the entrance answers and logs the framework's errors like any other."""
    if isinstance(error, RequestValidationError):
        raise errors.invalid_request(error.errors())
    if error.status_code == 405:
        raise AgentGraphError("method-invalid", f"this path takes no {request.method}")
    if error.status_code == 404:
        raise AgentGraphError("path-missing", "there is no such path; /openapi.json lists them")
    raise AgentGraphError("request-invalid", str(error.detail))
