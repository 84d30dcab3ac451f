"""The types of the answers, for the OpenAPI document. They follow from the library's records."""

from collections.abc import Mapping
from functools import cache, reduce
from operator import or_
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, NotRequired, Union, get_args, get_origin, get_type_hints

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

import agent_graph
from agent_graph import Record
from agent_graph.core.serialisation import json_fields


@cache
def written(kind: Any) -> Any:
    """The type of the JSON that `to_dict` gives for a value of this type."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is tuple:
        return list[written(parts[0])]  # type: ignore[misc]
    if origin is Mapping:
        return dict[str, written(parts[1])]  # type: ignore[misc]
    if origin in (Union, UnionType):
        return reduce(or_, map(written, parts))
    if isinstance(kind, type) and issubclass(kind, Record):
        has_own_form = kind.to_dict is not Record.to_dict
        return dict[str, Any] if has_own_form else _object(kind.__name__, _members(kind))
    return str if kind is Path else kind


def _members(record: Any) -> dict[str, Any]:
    members: dict[str, Any] = {"schema": Literal[record.SCHEMA]} if record.SCHEMA else {}
    hints = get_type_hints(record)
    for attribute, key, is_nullable in json_fields(record):
        parts = get_args(hints[attribute])
        if NoneType in parts and not is_nullable:
            present = (written(each) for each in parts if each is not NoneType)
            members[key] = NotRequired[reduce(or_, present)]
        else:
            members[key] = written(hints[attribute])
    return members


def _object(name: str, members: dict[str, Any]) -> Any:
    return TypedDict(name, members)  # type: ignore[operator]


_RUN = _members(agent_graph.RunSnapshot)
_FAULT = {"code": str, "message": str, "diagnostics": written(tuple[agent_graph.Diagnostic, ...])}

ChangedRun = _object("ChangedRun", _RUN | {"run": written(agent_graph.RunSnapshot)})
Standing = _object(
    "Standing",
    {
        "run": _object("RunWithStatus", _RUN | {"status": agent_graph.RunStage}),
        **_members(agent_graph.RunStatus),
        "claim": NotRequired[written(agent_graph.Claim)],
    },
)
Events = _object("Events", {"run": str, "events": list[dict[str, Any]]})
ClaimedWork = _object("ClaimedWork", _members(agent_graph.Work) | {"files": dict[str, str]})
Health = _object("Health", {"status": Literal["ok"]})
Refusal = _object(
    "Refusal",
    {
        "schema": Literal["agent-graph.error.v1"],
        "state": Literal["error"],
        "error": _object("Error", _FAULT),
    },
)
