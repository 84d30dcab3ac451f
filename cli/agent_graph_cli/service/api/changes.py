"""The changes of one Run. Each function's docstring is its description in the OpenAPI document."""

from fastapi import Response

from agent_graph import RunSnapshot
from agent_graph_cli.run_results import run_result, status_result
from agent_graph_cli.service.api import bodies
from agent_graph_cli.service.api.answers import ChangedRun, Standing
from agent_graph_cli.service.api.exchange import RUN, RequestId, answer, escaped, new_router
from agent_graph_cli.service.context import Served
from agent_graph_cli.service.roles import Host, Operator, WorkerOrApprover, require_may_step

router = new_router()


def standing(run: RunSnapshot) -> Response:
    return answer(status_result(run, run.status()))


@router.post("/v1/runs", status_code=201, response_model=ChangedRun)
def start(caller: Host, body: bodies.Start, service: Served, key: RequestId = None) -> Response:
    """Start a Run on the server's Provider. For a host."""
    run = service.store.start(
        service.graph(body.graph, body.entry),
        id=body.id,
        workspace=body.workspace,
        facts=body.facts,
        authorities=body.authorities,
        by=caller.name,
        request_id=key,
    )
    return answer(run_result(run), 201, {"Location": f"/v1/runs/{escaped(run.id)}"})


@router.post(f"{RUN}/steps", response_model=Standing)
def step(
    caller: WorkerOrApprover, id: str, body: bodies.Step, service: Served, key: RequestId = None
) -> Response:
    """Take a step. A worker gives its `claim`, and an approver `about` or `revision`."""
    run = service.store.run(id)
    says_what_about = bool(body.about or body.revision)
    require_may_step(caller, run, body.node, body.claim, says_what_about=says_what_about)
    given = {name: getattr(body, name) for name in ("patch", "claim", "about", "revision")}
    given |= body.given_detail() | {"by": caller.name, "request_id": key}
    return standing(run.step(body.node, body.outcome, **given))


@router.post(f"{RUN}/facts", response_model=ChangedRun)
def send_facts(
    caller: Host, id: str, body: bodies.Observation, service: Served, key: RequestId = None
) -> Response:
    """Patch the facts. For a host."""
    run = service.store.run(id)
    changed = run.patch_facts(body.patch, about=body.about, by=caller.name, request_id=key)
    return answer(run_result(changed))


@router.post(f"{RUN}/authorities", response_model=ChangedRun)
def set_authorities(
    caller: Host, id: str, body: bodies.Authorities, service: Served, key: RequestId = None
) -> Response:
    """Replace all the authorities. For a host."""
    run = service.store.run(id)
    return answer(run_result(run.set_authorities(body.authorities, by=caller.name, request_id=key)))


@router.post(f"{RUN}/reset", response_model=ChangedRun)
def reset(
    caller: Operator, id: str, body: bodies.Reset, service: Served, key: RequestId = None
) -> Response:
    """Make a node stale, so that it is done again. For an operator."""
    run = service.store.run(id)
    changed = run.reset(body.node, downstream=body.downstream, by=caller.name, request_id=key)
    return answer(run_result(changed))


@router.post(f"{RUN}/cancel", response_model=Standing)
def cancel(
    caller: Operator, id: str, body: bodies.Cancellation, service: Served, key: RequestId = None
) -> Response:
    """End the Run where it stands. For an operator."""
    run = service.store.run(id)
    detail = body.given_detail()
    return standing(run.cancel(force=body.force, by=caller.name, request_id=key, **detail))


@router.post(f"{RUN}/migrate", response_model=Standing)
def migrate(
    caller: Operator, id: str, body: bodies.Migration, service: Served, key: RequestId = None
) -> Response:
    """Move the Run to the server's Provider. For an operator."""
    run = service.store.run(id)
    moved = run.migrate(service.provider, rename=body.rename, by=caller.name, request_id=key)
    return standing(moved)
