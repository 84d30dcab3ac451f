"""What every role may ask."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from agent_graph import Explanation, RunList, Stats
from agent_graph.core import limits
from agent_graph_cli.service.api.answers import Events, Standing, written
from agent_graph_cli.service.api.bodies import Listing
from agent_graph_cli.service.api.changes import standing
from agent_graph_cli.service.api.exchange import RUN, answer, new_router
from agent_graph_cli.service.context import Served

router = new_router()

_STATES = limits.Limit("states", 100_000)
_JSON_LINES = "application/jsonl"


@router.get("/v1/runs", response_model=written(RunList))
def list_runs(query: Annotated[Listing, Query()], service: Served) -> Response:
    """A page of Runs, the oldest first. `waiting` is the inbox. Give its `next` as `after`."""
    return answer(service.store.list(**query.model_dump()))


@router.get("/v1/stats", response_model=written(Stats))
def stats(service: Served, since: str | None = None) -> Response:
    """Where time goes, and which work is redone. `since` is a time, or an age such as `30d`."""
    return answer(service.store.stats(since=since))


@router.get(RUN, response_model=Standing)
def status(id: str, service: Served) -> Response:
    """Where a Run stands."""
    return standing(service.store.run(id).snapshot())


@router.get(f"{RUN}/events", response_model=Events)
def events(
    id: str,
    service: Served,
    after: int = 0,
    limit: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Response:
    """The events with a number above `after`: all of them, or the first `limit`."""
    return answer({"run": id, "events": list(islice(service.store.run(id).events(after), limit))})


@router.get(f"{RUN}/explanation", response_model=written(Explanation))
async def explanation(id: str, service: Served, node: str | None = None) -> Response:
    """Why the Run is where it is, or why the `node` is or is not offered."""
    return await service.slowly(lambda: answer(service.store.run(id).snapshot().explain(node)))


class _Lines(StreamingResponse):
    media_type = _JSON_LINES


@router.post(
    "/v1/graphs/{graph:escaped}/evaluate",
    response_class=_Lines,
    openapi_extra={"requestBody": {"content": {_JSON_LINES: {"schema": {"type": "string"}}}}},
)
async def evaluate(
    graph: str, request: Request, service: Served, entry: str = "default", routes: bool = False
) -> Response:
    """Evaluate a state on each line, by the server's Provider. A bad line gets an error line."""

    def require_few(answered: int, _: int) -> None:
        if answered > _STATES.most:
            raise _STATES.exceeded("the body")

    def answers() -> BinaryIO:
        spool = TemporaryFile()  # noqa: SIM115 - the response closes it
        batch = partial(service.graph(graph, entry).batch, workers=1, counts=False)
        summary = batch(io.BytesIO(states), spool, routes=routes, progress=require_few)
        require_few(summary.states + summary.errors, 0)
        return spool

    states = await request.body()
    return _Lines(_blocks_of(await service.slowly(answers)))


def _blocks_of(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, limits.MIB), b"")
