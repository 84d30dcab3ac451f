"""What every request passes through: it is identified, limited, logged, and given any error."""

import time
import traceback
from datetime import UTC, datetime

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_graph import AgentGraphError, TokenHolder
from agent_graph.core import limits
from agent_graph.core.logs import inform, warn
from agent_graph.core.serialisation import without_none
from agent_graph_cli.service import errors
from agent_graph_cli.service.api.exchange import answer
from agent_graph_cli.service.console.rendering import error_page
from agent_graph_cli.service.context import Service
from agent_graph_cli.stderr import is_debugging

_OPEN_TO_ALL = ("GET", "/healthz"), ("HEAD", "/healthz"), ("POST", "/sign-in")
_FOR_PROGRAMS = "/v1/", "/openapi.json", "/metrics", "/healthz"
_FORM_BYTES = limits.Limit("bytes (64 KiB)", 64 * 1024)
_CLIENT_HAS_GONE = 499
_USUAL_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Entrance:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        scope["path"] = scope["raw_path"].decode("latin-1")  # so that an id may hold %2F
        request = Request(scope)
        request.state.caller = None
        started = time.perf_counter()
        status = code = None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                for name, value in _USUAL_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._identify(request)
            await self._app(scope, _within_the_limit(request, receive), send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as cause:
            error = _fit_to_show(cause)
            code = error.code
            if status is None:
                await _response_to(request, error)(scope, receive, send_with_headers)
        self._note(request, status or _CLIENT_HAS_GONE, code, time.perf_counter() - started)

    async def _identify(self, request: Request) -> None:
        if (request.method, request.scope["path"]) not in _OPEN_TO_ALL:
            request.state.caller = await run_in_threadpool(self._holder, request)
            if not request.state.caller:
                raise errors.token_invalid()

    def _holder(self, request: Request) -> TokenHolder | None:
        """A cookie counts only in the console, whose forms are guarded against other sites."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            request.state.token = token.strip()
            return self._service.store.tokens.holder(request.state.token)
        return None if _is_for_programs(request) else self._service.sessions.holder(request)

    def _note(self, request: Request, status: int, code: str | None, seconds: float) -> None:
        """By the route's pattern and the error's code: a path or a message may hold a secret."""
        pattern = getattr(request.scope.get("route"), "path_format", None)
        is_routed = pattern and code != "method-invalid"
        route = f"{request.method} {pattern}" if is_routed else "none"
        self._service.metrics.requests.labels(route, status).inc()
        self._service.metrics.seconds.labels(route).observe(seconds)
        caller = request.state.caller
        fields = {
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "route": route,
            "run": request.path_params.get("id"),
            "by": caller and caller.name,
            "status": status,
            "code": code,
            "ms": round(1000 * seconds, 1),
        }
        inform("request", **without_none(fields))


def _is_for_programs(request: Request) -> bool:
    return bool(request.scope["path"].startswith(_FOR_PROGRAMS))


def _within_the_limit(request: Request, receive: Receive) -> Receive:
    limit = limits.DOCUMENT_BYTES if _is_for_programs(request) else _FORM_BYTES
    if int(request.headers.get("content-length", 0)) > limit.most:
        raise limit.exceeded("the body")
    size = 0

    async def counting() -> Message:
        """A body that comes in chunks does not say how long it is."""
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit.most:
            raise limit.exceeded("the body")
        return message

    return counting


def _fit_to_show(cause: Exception) -> AgentGraphError:
    """Even somebody with no token may meet a fault of the server, so only the log has its cause."""
    if not isinstance(cause, AgentGraphError):
        place = traceback.extract_tb(cause.__traceback__)[-1]
        warn("a defect", kind=type(cause).__name__, place=f"{place.filename}:{place.lineno}")
        if is_debugging():
            traceback.print_exception(cause)
        return AgentGraphError("internal-error", "this is a defect of ours; see the server's log")
    if cause.code.startswith("store-"):
        warn("the store cannot be used", cause=cause.message)
        return AgentGraphError(
            "store-unavailable", "the store cannot be used; see the server's log"
        )
    return cause


def _response_to(request: Request, error: AgentGraphError) -> Response:
    if "text/html" in request.headers.get("accept", "") and not _is_for_programs(request):
        response = error_page(request, error)
    else:
        response = answer(error.to_dict(), errors.status_of(error))
    response.headers.update(errors.headers_of(error))
    return response
