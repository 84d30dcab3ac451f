"""The HTTP status of each error."""

from collections.abc import Iterable, Mapping
from typing import Any

from agent_graph import AgentGraphError

_CODES = {
    400: "request-invalid argument-invalid option-invalid json-invalid state-invalid"
    " outcome-invalid json-object-required parse-failed file-read-failed",
    401: "token-invalid",
    403: "role-forbidden form-forbidden",
    404: "path-missing run-missing provider-missing graph-missing entry-missing node-missing"
    " version-missing file-missing",
    405: "method-invalid",
    413: "limit-exceeded",
    500: "internal-error run-damaged file-write-failed",
    503: "store-unavailable store-missing store-invalid",
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes.split()}
REFUSED_BY_THE_RUN = 409

_MAY_PASS_LATER = "run-busy", "run-recovering", "store-unavailable"
_MOST_FAULTS = 5


def status_of(error: AgentGraphError) -> int:
    return _STATUSES.get(error.code, REFUSED_BY_THE_RUN)


def headers_of(error: AgentGraphError) -> dict[str, str]:
    if error.code == "token-invalid":
        return {"WWW-Authenticate": "Bearer"}
    return {"Retry-After": "5"} if error.code in _MAY_PASS_LATER else {}


def invalid_request(faults: Iterable[Mapping[str, Any]]) -> AgentGraphError:
    """From pydantic's list of what is wrong, and where."""
    said = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in faults]
    return AgentGraphError("request-invalid", "; ".join(said[:_MOST_FAULTS]))


def token_invalid() -> AgentGraphError:
    message = "this needs Authorization: Bearer TOKEN, with a token that has not been revoked"
    return AgentGraphError("token-invalid", message)
