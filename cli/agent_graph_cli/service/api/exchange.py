"""How a request's path and JSON are read, and how its answer is written."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.convertors import Convertor, register_url_convertor
from starlette.datastructures import Headers

from agent_graph import Json, Record
from agent_graph.formats.files.document import decode, parse_text
from agent_graph.formats.files.json_text import json_bytes, require_object

RequestId = Annotated[
    str | None, Header(alias="Idempotency-Key", description="Makes it safe to send twice.")
]
RUN = "/v1/runs/{id:escaped}"

_QUICK_TO_PARSE = 16_384  # bytes
# Given a `model`, FastAPI would give an error the media type of the route's own answer.
_REFUSAL = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "content": _REFUSAL,
        "description": "400 a bad request; 401 `token-invalid`; 403 `role-forbidden`; 404 no such"
        " thing; 409 the Run refuses it; 413 past a limit.",
    },
    503: {"content": _REFUSAL, "description": "`store-unavailable`: send it again."},
}


def new_router() -> APIRouter:
    documented = Depends(HTTPBearer(auto_error=False))  # the entrance has checked the token
    return APIRouter(route_class=_JsonRoute, dependencies=[documented], responses=_ERRORS)


def answer(
    result: Record | Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    written = result.to_dict() if isinstance(result, Record) else result
    return Response(json_bytes(written) + b"\n", status, headers, "application/json")


def escaped(text: str) -> str:
    return quote(text, safe="")


class _Escaped(Convertor[str]):
    """One segment of a path that has not been decoded."""

    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return escaped(value)


register_url_convertor("escaped", _Escaped())


class _JsonRoute(APIRoute):
    """A body is read as the command line reads JSON, whatever its Content-Type. None is `{}`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def parse_and_handle(request: Request) -> Response:
            body = await request.body()
            is_long = len(body) > _QUICK_TO_PARSE
            value = await run_in_threadpool(_parsed, body) if is_long else _parsed(body)
            return await handle(_ParsedRequest(request, value))

        return parse_and_handle if self.body_field else handle


def _parsed(body: bytes) -> dict[str, Json]:
    text = decode("the body", body, "json-invalid").strip() or "{}"
    return require_object(
        "the body", parse_text("the body", text, "json-invalid", is_json=True).value
    )


class _ParsedRequest(Request):
    def __init__(self, request: Request, value: Json) -> None:
        super().__init__(request.scope, request.receive)
        self._value = value

    @property
    def headers(self) -> Headers:
        return Headers(raw=[(b"content-type", b"application/json"), *self.scope["headers"]])

    async def body(self) -> bytes:
        return b"{}"

    async def json(self) -> Json:
        return self._value
