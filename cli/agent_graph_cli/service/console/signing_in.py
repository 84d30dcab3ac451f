"""Trading a token for a session, and ending it."""

from fastapi import APIRouter, Request, Response

from agent_graph_cli.service.console.forms import Form, FormWithoutSession, redirect
from agent_graph_cli.service.console.rendering import page
from agent_graph_cli.service.context import Served

router = APIRouter()


@router.post("/sign-in")
def sign_in(request: Request, form: FormWithoutSession, service: Served) -> Response:
    token = form["token"].strip()
    if not service.store.tokens.holder(token):
        return page(request, "sign_in", 401, is_refused=True, back=form["back"] or "/")
    response = redirect(form["back"])
    service.sessions.begin(request, response, token)
    return response


@router.get("/sign-in")
def signed_in() -> Response:
    return redirect("/")


@router.post("/sign-out")
def sign_out(_: Form, service: Served) -> Response:
    service.sessions.end(response := redirect("/"))
    return response
