"""The pages that only look."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from agent_graph import AgentGraphError, GraphCounts, RunSnapshot, Store, WaitingGate
from agent_graph.core.keys import is_within
from agent_graph_cli.service.console.rendering import page, url
from agent_graph_cli.service.context import Served

router = APIRouter()

_RUNS_A_PAGE = 50
_EVENTS_A_PAGE = 100
_INBOX_RUNS_A_PAGE = 20
_GATES_A_RUN = 5  # in the inbox; the Run's own page has them all
_LATEST_RUNS = 5_000
Several = Annotated[list[str], Query(default_factory=list)]


class Question(NamedTuple):
    """A Gate, with the Run as it was when the page was made."""

    run: RunSnapshot
    gate: WaitingGate
    revision: str


def questions_of(run: RunSnapshot) -> Iterator[Question]:
    revision = run.select().evaluate(run.state()).revision
    return (
        Question(run, gate, revision) for gate in sorted(run.gates(), key=lambda each: each.since)
    )


@router.get("/")
def overview(request: Request, service: Served, graph: str = "", provider: str = "") -> Response:
    graphs = service.store.counts()
    chosen = (each for each in graphs if (each.provider, each.graph) == (provider, graph))
    shown = next(chosen, graphs[0] if graphs else None)
    by_status = sum((Counter(each.by_status) for each in graphs), Counter[str]())
    picture = shown and _picture(service.store, shown)
    return page(
        request, "overview", graphs=graphs, shown=shown, by_status=by_status, picture=picture
    )


def _picture(store: Store, counts: GraphCounts) -> Markup | None:
    """None if the Graph is too large to draw. The tables have the same counts."""
    graph = store.provider(counts.version).graph(counts.graph, counts.entry)
    occupied = sorted({*counts.offered, *counts.waiting, *counts.stuck})

    def runs_at(key: str) -> str:
        """A Run is never at a Subgraph call, but at nodes inside it."""
        return url("/runs", at=[each for each in occupied if is_within(each, key)] or key)

    try:
        return Markup(graph.draw(counts, format="svg", link=runs_at))
    except AgentGraphError as error:
        if error.code != "limit-exceeded":
            raise
    return None


@router.get("/runs")
def runs(
    request: Request, service: Served, status: Several, at: Several, after: str | None = None
) -> Response:
    found = service.store.list(status=status, at=at, limit=_RUNS_A_PAGE, after=after)
    return page(request, "runs", found=found, statuses=status, at=at)


@router.get("/inbox")
def inbox(
    request: Request, service: Served, at: Several, after: str | None = None, decided: str = ""
) -> Response:
    found = service.store.list(waiting=True, at=at, limit=_INBOX_RUNS_A_PAGE, after=after)
    questions: list[Question] = []
    left_out: dict[str, int] = {}
    unreadable = []
    for listed in found.runs:
        try:
            run = service.store.run(listed.id).snapshot()
        except AgentGraphError as error:
            if error.code not in ("run-damaged", "run-missing"):
                raise
            unreadable.append(error)
            continue
        own = [each for each in questions_of(run) if not at or each.gate.node in at]
        questions += own[:_GATES_A_RUN]
        left_out[run.id] = len(own[_GATES_A_RUN:])
    return page(
        request,
        "inbox",
        questions=sorted(questions, key=lambda each: each.gate.since),
        left_out=left_out,
        unreadable=unreadable,
        at=at,
        after=after,
        more=found.next,
        decided=decided,
    )


@router.get("/run")
def one_run(
    request: Request, service: Served, id: str, before: Annotated[int, Query(ge=0)] = 0
) -> Response:
    stored = service.store.run(id)
    run = stored.snapshot()
    last = min(before - 1, run.sequence) if before else run.sequence
    skipped = max(last - _EVENTS_A_PAGE, 0)
    kinds = run.select().node_kinds()
    return page(
        request,
        "run",
        run=run,
        status_of_run=run.status(),
        questions=list(questions_of(run)),
        events=list(islice(stored.events(skipped), last - skipped))[::-1],
        skipped=skipped,
        resettable=[key for key, kind in kinds.items() if kind != "terminal"],
    )


@router.get("/timeline")
async def timeline(service: Served, id: str) -> Response:
    """The offline page, for a frame of the Run's page. In its sandbox it is as another site."""

    def html() -> str:
        run, provider = service.store.run(id).read_with_provider()
        return run.explain_html(provider)

    policy = "frame-ancestors 'self'; sandbox allow-scripts"
    return HTMLResponse(await service.slowly(html), headers={"Content-Security-Policy": policy})


@router.get("/time")
def time(request: Request, service: Served, every_run: bool = False) -> Response:
    stats = service.store.stats(latest=None if every_run else _LATEST_RUNS)
    usual = {
        key: (each.waiting.p50 or 0) + (each.working.p50 or 0) for key, each in stats.nodes.items()
    }
    redone = {key: each.laps + each.failed + each.expired for key, each in stats.nodes.items()}
    return page(
        request,
        "time",
        stats=stats,
        is_cut=not every_run and stats.runs >= _LATEST_RUNS,
        usual=Counter(usual).most_common(),
        redone=[key for key, count in Counter(redone).most_common() if count],
    )
