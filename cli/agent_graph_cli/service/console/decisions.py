"""The forms that change a Run."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from agent_graph import AgentGraphError, Json, StoredRun, TokenHolder
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.service.console.forms import Fields, Form, redirect
from agent_graph_cli.service.console.pages import questions_of
from agent_graph_cli.service.console.rendering import page, url
from agent_graph_cli.service.context import Served
from agent_graph_cli.service.errors import REFUSED_BY_THE_RUN, status_of
from agent_graph_cli.service.roles import Approver, Operator, require_may_step

router = APIRouter()

_MOST_CHANGES = 100


class FactChange(NamedTuple):
    """The values are JSON text, or None where the fact is absent."""

    path: str
    before: str | None
    after: str | None


@router.post("/decide")
def decide(caller: Approver, request: Request, form: Form, service: Served) -> Response:
    run = service.store.run(form["id"])
    node, outcome = form["node"], form["outcome"]
    if outcome not in ("completed", "failed") or not form["revision"]:
        raise AgentGraphError("request-invalid", "a decision is to approve or reject a revision")
    require_may_step(caller, run, node, None, says_what_about=True)
    try:
        patch = _proof(run, form) if outcome == "completed" else None
        given = _reason(form) | _sending(caller, form)
        run.step(node, outcome, patch=patch, revision=form["revision"], **given)
    except AgentGraphError as error:
        if status_of(error) != REFUSED_BY_THE_RUN:
            raise
        if not _was_taken(run, form):
            return _refusal(request, run, form, error)
    return redirect(form["back"] or url("/inbox", decided=run.id, at=form["at"].split()))


@router.post("/reset")
def reset(caller: Operator, form: Form, service: Served) -> Response:
    run = service.store.run(form["id"])
    run.reset(form["node"], downstream=bool(form["downstream"]), **_sending(caller, form))
    return redirect(url("/run", id=run.id))


@router.post("/cancel")
def cancel(caller: Operator, form: Form, service: Served) -> Response:
    run = service.store.run(form["id"])
    run.cancel(force=bool(form["force"]), **_reason(form), **_sending(caller, form))
    return redirect(url("/run", id=run.id))


def _sending(caller: TokenHolder, form: Fields) -> dict[str, Any]:
    return {"by": caller.name, "request_id": _request_id(form)}


def _request_id(form: Fields) -> str | None:
    """Each form has a nonce, so a double click is one change."""
    return f"console {form['nonce']} {form['outcome']}".strip() if form["nonce"] else None


def _reason(form: Fields) -> dict[str, Any]:
    reason = form["reason"].strip().replace("\r\n", "\n")
    return {"detail": {"reason": reason}} if reason else {}


def _proof(run: StoredRun, form: Fields) -> Json:
    """The Gate's own evidence. If the Run has changed since the page, the step is refused."""
    gate = next((each for each in run.snapshot().gates() if each.node == form["node"]), None)
    if not gate:
        return None
    values = {path: form[f"fact:{path}"].strip() for path in gate.asks_for}
    if empty := [path for path, value in values.items() if not value]:
        raise AgentGraphError("evidence-missing", f"to approve, give a value for {empty[0]}")
    return gate.patch(values)


def _was_taken(run: StoredRun, form: Fields) -> bool:
    """A second click finds the Gate passed, so it has no patch, and differs from the first."""
    steps = (event for event in run.events(_sequence(form)) if event["type"] == "run.stepped")
    ids = (event.get("detail", {}).get("request", {}).get("id") for event in steps)
    return bool(form["nonce"]) and _request_id(form) in ids


def _sequence(form: Fields) -> int:
    """Of the last event before the page was made."""
    text = form["sequence"]
    return int(text) if text.isascii() and text.isdigit() and len(text) < 16 else 1


def _refusal(request: Request, stored: StoredRun, form: Fields, error: AgentGraphError) -> Response:
    now = stored.snapshot()
    seen = max(min(_sequence(form), now.sequence), 1)
    whole = stored.read()
    changes = _changes(whole.state_at(seen).facts, now.facts)
    return page(
        request,
        "refusal",
        REFUSED_BY_THE_RUN,
        error=error,
        run=now,
        changes=list(islice(changes, _MOST_CHANGES)),
        events=whole.events[seen : now.sequence][::-1][:_MOST_CHANGES],
        questions=[each for each in questions_of(now) if each.gate.node == form["node"]],
        form=form,
    )


def _changes(
    old: Mapping[str, Json], new: Mapping[str, Json], above: str = ""
) -> Iterator[FactChange]:
    for name in {**old, **new}:
        sides = [side.get(name, {}) for side in (old, new)]
        if all(isinstance(side, dict) for side in sides):
            yield from _changes(sides[0], sides[1], f"{above}{name}.")
            continue
        before, after = (compact_json(side[name]) if name in side else None for side in (old, new))
        if before != after:
            yield FactChange(above + name, before, after)
