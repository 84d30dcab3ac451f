"""What a worker asks for: claims, and the files that their Routes name."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from agent_graph import Json, Store, Work
from agent_graph_cli.run_results import status_result
from agent_graph_cli.service import errors
from agent_graph_cli.service.api import bodies
from agent_graph_cli.service.api.answers import ClaimedWork, Standing
from agent_graph_cli.service.api.changes import standing
from agent_graph_cli.service.api.exchange import RUN, RequestId, answer, new_router
from agent_graph_cli.service.context import Served
from agent_graph_cli.service.roles import Worker, require_own_claim
from agent_graph_cli.service.waiting import Wanted

router = new_router()


@router.post(
    "/v1/claims",
    response_model=ClaimedWork,
    responses={204: {"description": "There is nothing to take."}},
)
async def claim(
    caller: Worker,
    body: bodies.ClaimRequest,
    request: Request,
    service: Served,
    key: RequestId = None,
) -> Response:
    """Claim the work that has been offered longest. `files` has a URL for each `filePath`."""
    store = service.store

    def take() -> Work | None:
        if body.wait and not store.tokens.holder(request.state.token):  # revoked while it waited
            raise errors.token_invalid()
        return store.claim(
            by=caller.name,
            lease=body.lease,
            handlers=body.handlers,
            nodes=body.nodes,
            request_id=key,
        )

    gone = asyncio.ensure_future(request.receive())  # after the body, only a disconnection can come
    try:
        wanted = Wanted(set(body.handlers), set(body.nodes))
        work = await service.waiting_room.work_for(wanted, take, body.wait, gone)
        if work and gone.done():
            await run_in_threadpool(store.run(work.id).release, work.claim.number, by=caller.name)
            work = None
    finally:
        gone.cancel()
    return answer(_with_files(store, work)) if work else Response(status_code=204)


def _with_files(store: Store, work: Work) -> dict[str, Json]:
    written = work.to_dict()
    bundle = store.provider(work.version).manifest.parent
    base = f"/v1/versions/{work.version}/files/"
    files = {
        path: base + quote(Path(path).relative_to(bundle).as_posix())
        for path in _file_paths(written["route"])
    }
    return written | {"files": files}


def _file_paths(part: Json) -> Iterator[str]:
    if isinstance(part, dict) and "filePath" in part and "mediaType" in part:
        yield part["filePath"]
    elif isinstance(part, dict | list):
        for member in part.values() if isinstance(part, dict) else part:
            yield from _file_paths(member)


@router.post(f"{RUN}/claims/{{claim}}/renew", response_model=Standing)
def renew(
    caller: Worker,
    id: str,
    claim: int,
    body: bodies.Renewal,
    service: Served,
    key: RequestId = None,
) -> Response:
    """Have one's own claim stand for `lease` seconds from now. On 409 it is lost, so stop."""
    run = service.store.run(id)
    require_own_claim(caller, run, claim)
    renewed = run.renew(claim, lease=body.lease, by=caller.name, request_id=key)
    status = renewed.status()
    own = next((each for each in status.claims if each.number == claim), None)
    return answer(status_result(renewed, status, claim=own))


@router.post(f"{RUN}/claims/{{claim}}/release", response_model=Standing)
def release(
    caller: Worker, id: str, claim: int, service: Served, key: RequestId = None
) -> Response:
    """Give back claimed work that has not been begun."""
    run = service.store.run(id)
    require_own_claim(caller, run, claim)
    return standing(run.release(claim, by=caller.name, request_id=key))


class _File(Response):
    media_type = "application/octet-stream"  # so that no browser runs what a Provider ships


@router.get("/v1/versions/{version:escaped}/files/{path:path}", response_class=_File)
def fetch_file(version: str, path: str, service: Served) -> Response:
    """One file of a version's bundle. Its `manifest.json` lists them all."""
    content = service.store.file(version, unquote(path))
    return _File(content, headers={"Cache-Control": "private, max-age=31536000, immutable"})
