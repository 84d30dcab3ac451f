"""Filling the templates. Whatever is put into one is escaped, unless it is `Markup`."""

import secrets
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agent_graph import AgentGraphError, Json
from agent_graph.core.durations import duration_text
from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, percent, printable, shortened
from agent_graph.formats.files.json_text import compact_json, json_bytes
from agent_graph_cli.service.errors import status_of
from agent_graph_cli.service.roles import may_act_as

_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_LONGEST_VALUE, _LONGEST_DOCUMENT = 2_000, 20_000


def url(path: str, **query: Any) -> str:
    """Names go in the query, where no character of theirs can alter the path."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given else path


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    caller = request.state.caller
    # Not from `request.url`, which fails on a Host header that makes no sense.
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    html = _TEMPLATES.get_template(f"{template}.html").render(
        caller=caller,
        path=path,
        here=f"{path}?{query}" if query else path,
        form_key=request.app.state.service.sessions.form_key(request),
        may_act_as=lambda *roles: may_act_as(caller, *roles),
        **values,
    )
    return HTMLResponse(html, status, {"Content-Security-Policy": _POLICY})


def error_page(request: Request, error: AgentGraphError) -> Response:
    if error.code == "token-invalid":
        back = None if request.method == "GET" else "/"
        return page(request, "sign_in", status_of(error), is_refused=False, back=back)
    response = page(request, "error", status_of(error), error=error)
    # It may stand in for a Run's timeline, which is in a frame.
    response.headers["Content-Security-Policy"] = _POLICY.replace(
        "ancestors 'none'", "ancestors 'self'"
    )
    return response


def _relative(time: str) -> str:
    seconds = (datetime.fromisoformat(time.upper()) - datetime.now(UTC)).total_seconds()
    span = duration_text(round(abs(seconds)))
    return f"in {span}" if seconds > 0.5 else f"{span} ago"


def _value(value: Json) -> str:
    return shortened(compact_json(value), _LONGEST_VALUE)


def _document(value: Json) -> str:
    return shortened(json_bytes(value, indent=True).decode(), _LONGEST_DOCUMENT)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_TEMPLATES.globals |= {
    "url": url,
    "nonce": secrets.token_hex,
    "theme": Markup(files("agent_graph.explanation.page").joinpath("theme.css").read_text()),
}
_TEMPLATES.filters |= {
    "counted": counted,
    "document": _document,
    "duration": duration_text,
    "number": "{:,}".format,
    "percent": percent,
    "relative": _relative,
    "short": short_name,
    "value": _value,
}
