"""Reading a form, once it is known to come from our own page."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from agent_graph_cli.service.context import Served
from agent_graph_cli.service.sessions import require_same_origin


class Fields(dict[str, str]):
    """A field that was not sent is empty."""

    def __missing__(self, name: str) -> str:
        return ""


async def _from_our_page(request: Request) -> Fields:
    require_same_origin(request)
    return Fields(parse_qsl((await request.body()).decode(errors="replace")))


FormWithoutSession = Annotated[Fields, Depends(_from_our_page)]


async def _of_this_session(request: Request, form: FormWithoutSession, service: Served) -> Fields:
    service.sessions.require_form_key(request, form["key"])
    return form


Form = Annotated[Fields, Depends(_of_this_session)]


def redirect(address: str) -> Response:
    """To a page of this server. Any other address leads to the first page."""
    is_ours = address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable()
    return RedirectResponse(address if is_ours else "/", 303)
