"""What the service says of itself."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from agent_graph_cli.service.api.answers import Health, Refusal
from agent_graph_cli.service.api.exchange import answer, new_router
from agent_graph_cli.service.context import Served

router = new_router()
open_router = APIRouter(responses={503: {"model": Refusal}})


@open_router.get("/healthz", response_model=Health)
def health(service: Served) -> Response:
    """Whether the store answers. It needs no token."""
    service.store.tokens.signing_key()
    return answer({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Served) -> Response:
    """Counts and times, for Prometheus."""
    return Response(service.metrics.text(), media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json", response_model=dict[str, Any])
def openapi(request: Request) -> Response:
    """This document."""
    return answer(request.app.openapi())
