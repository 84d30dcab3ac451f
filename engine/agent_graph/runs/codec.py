"""Events as a Run's file holds them. This is the one module that reads or writes their `detail`.

The format gives an event a `type`, a `node` and an `outcome`. All else goes in the `detail`, where
a field that has its default is left out.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, camel_case, without_none
from agent_graph.runs.events import (
    Aftermath,
    Authorized,
    Cancelled,
    Checkpointed,
    Claimed,
    Event,
    Expired,
    Foreign,
    GaveUp,
    Migrated,
    Observed,
    Occurrence,
    Recorded,
    Released,
    Renewed,
    Request,
    Resumed,
    Retried,
    Started,
    Stepped,
    SteppedLate,
    StoredGraph,
    WasReset,
)
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome

WrittenEvent = Mapping[str, Json]

_TYPES: dict[Any, str] = {
    Started: "run.started",
    Observed: "facts.updated",
    Authorized: "authorities.updated",
    Stepped: "run.stepped",
    SteppedLate: "step.late",
    Retried: "step.retried",
    GaveUp: "run.gave-up",
    Claimed: "node.claimed",
    Released: "claim.released",
    Expired: "claim.expired",
    Checkpointed: "run.checkpointed",
    Resumed: "run.resumed",
    Recorded: "node.outcome-recorded",
    WasReset: "node.outcome-cleared",
    Migrated: "run.migrated",
    Cancelled: "run.cancelled",
}
_FACTS_REPLACED = "facts.replaced"
_KINDS = {name: kind for kind, name in _TYPES.items()} | {_FACTS_REPLACED: Observed}
_OUTSIDE_THE_DETAIL = "node", "outcome", "replaces_all"
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_LARGEST_COUNT = 2**52


def type_of(what: Occurrence) -> str:
    if isinstance(what, Foreign):
        return what.type
    return (
        _FACTS_REPLACED if isinstance(what, Observed) and what.replaces_all else _TYPES[type(what)]
    )


def encoded(event: Event) -> WrittenEvent:
    what = event.what
    written: dict[str, Json] = {"sequence": event.sequence, "at": event.at, "type": type_of(what)}
    if node := getattr(what, "node", None):
        written["node"] = str(node)
    if outcome := getattr(what, "outcome", None):
        written["outcome"] = str(outcome)
    detail = _fields_of(what) | _sender_of(event) | _fields_of(event.aftermath)
    if event.history:
        detail["history"] = event.history
    if isinstance(what, Recorded) and detail.keys() <= {"detail"}:
        written |= detail  # the host's own `detail` is the event's, as the format has it
    elif detail:
        written["detail"] = detail
    return written


def renewed(claim: WrittenEvent, renewal: Event) -> WrittenEvent:
    """A claim's event, as its latest renewal leaves it."""
    assert isinstance(renewal.what, Renewed)
    latest = {"at": renewal.at, **_sender_of(renewal)}
    detail = {**claim["detail"], "expiresAt": renewal.what.expires_at, "renewed": latest}
    return {**claim, "detail": detail}


def graph_text_in(written: WrittenEvent) -> str | None:
    """The copy of a Graph, if the event holds one."""
    text = _stored_graph_in(written).get("text")
    return text if isinstance(text, str) else None


def with_graph_text(written: WrittenEvent, text: str) -> WrittenEvent:
    detail = written["detail"]
    return {**written, "detail": {**detail, "graph": {**detail["graph"], "text": text}}}


def bundle_in(events: Sequence[WrittenEvent]) -> str | None:
    """The version that a Run was on when it left a store, unless it has gone on to another."""
    last = next(filter(_stored_graph_in, reversed(events)), None)
    bundle = last and last["detail"].get("bundle")
    return bundle if isinstance(bundle, str) else None


def with_bundle(events: Sequence[WrittenEvent], bundle: str | None) -> list[WrittenEvent]:
    """The same events, with this version or none in the last one that names a Graph."""
    marked = list(events)
    for at in reversed(range(len(marked))):
        if _stored_graph_in(marked[at]):
            detail = {key: value for key, value in marked[at]["detail"].items() if key != "bundle"}
            marked[at] = {**marked[at], "detail": detail | without_none({"bundle": bundle})}
            break
    return marked


def _stored_graph_in(written: WrittenEvent) -> Mapping[str, Json]:
    detail = written.get("detail")
    graph = detail.get("graph") if type(detail) is dict else None
    is_ours = graph and _KINDS.get(written["type"]) not in (*_WITHOUT_AFTERMATH, Recorded)
    return graph if is_ours and type(graph) is dict else {}


def decoded(written: WrittenEvent) -> Event:
    """It must fit the schema of a Run. Raises `run-damaged` if its detail makes no sense."""
    try:
        return _decoded(written)
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        message = f"the detail of this Run's event {written['sequence']} cannot be read"
        raise AgentGraphError("run-damaged", message) from error


def timestamp(time: datetime) -> str:
    """The time must be in UTC."""
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def time_of(written: str) -> datetime:
    return datetime.fromisoformat(written).astimezone(UTC)


def _sender_of(event: Event) -> dict[str, Json]:
    sender: dict[str, Json] = {} if event.by is None else {"by": event.by}
    if event.request:
        sender["request"] = event.request._asdict()
    return sender


def _fields_of(record: Any) -> dict[str, Json]:
    return {
        key: _plain(record[at])
        for at, key, default, may_be_empty in _written_fields(type(record))  # type: ignore[arg-type]
        if (record[at] if may_be_empty else record[at] is not default)
    }


@cache
def _written_fields(kind: Any) -> list[tuple[int, str, Json, bool]]:
    """Each field's position, key and default, and whether that is to be empty."""
    defaults = [kind._field_defaults.get(name, ABSENT) for name in kind._fields]
    return [
        (at, camel_case(name), default, default in ((), {}))
        for at, (name, default) in enumerate(zip(kind._fields, defaults, strict=True))
        if name not in _OUTSIDE_THE_DETAIL
    ]


def _plain(value: Json) -> Json:
    if isinstance(value, StoredGraph):
        return without_none(value._asdict())
    return list(value) if isinstance(value, tuple) else value


def _decoded(written: WrittenEvent) -> Event:
    kind = _KINDS.get(written["type"])
    detail = written.get("detail", ABSENT)
    own: dict[str, Json] = {}
    aftermath: dict[str, Json] = {}
    envelope: dict[str, Json] = {}
    parts = (own, aftermath, envelope)
    fields = _fields_by_key(kind)
    for key, value in detail.items() if type(detail) is dict else ():
        if key in fields:
            part, name, read, is_needed = fields[key]
            try:
                parts[part][name] = read(value)
            except (LookupError, TypeError):
                if is_needed:
                    raise
    what = _occurrence(kind, written, own)
    if kind is Recorded and isinstance(what, Recorded):
        what = what._replace(detail=detail)
    if aftermath:
        envelope["aftermath"] = Aftermath(**aftermath)
    return Event(int(written["sequence"]), written["at"], what, **envelope)


def _occurrence(kind: Any, written: WrittenEvent, own: dict[str, Json]) -> Occurrence:
    if kind is None or (kind is Recorded and not {"node", "outcome"} <= written.keys()):
        return Foreign(
            written["type"], written.get("node"), _OUTCOMES.get(written.get("outcome", ""))
        )
    if "node" in written and "node" in kind._fields:
        own["node"] = written["node"]
    if "outcome" in written and "outcome" in kind._fields:
        own["outcome"] = _OUTCOMES[written["outcome"]]
    if written["type"] == _FACTS_REPLACED:
        own["replaces_all"] = True
    what: Occurrence = kind(**own)
    return what


def _of_type(kind: type) -> Callable[[Json], Json]:
    def read(value: Json) -> Json:
        if type(value) is not kind:
            raise TypeError(value)
        return value

    return read


_text, _list, _map, _flag = _of_type(str), _of_type(list), _of_type(dict), _of_type(bool)


def _count(value: Json) -> int:
    if isinstance(value, bool) or not (0 <= value < _LARGEST_COUNT and value == int(value)):
        raise ValueError(value)
    return int(value)


def _time(value: Json) -> str:
    time_of(value)
    return str(value)


def _texts(value: Json) -> list[str]:
    return list(map(_text, _list(value)))


def _map_of(read: Callable[[Json], Json]) -> Callable[[Json], Json]:
    return lambda value: {key: read(member) for key, member in _map(value).items()}


def _history(value: Json) -> Json:
    _map(value)["digest"]
    return value


_READERS: dict[str, Callable[[Json], Json]] = {
    **dict.fromkeys(["attempt", "claim", "lap"], _count),
    **dict.fromkeys(["authority", "by", "checkpoint", "idempotency_key"], _text),
    **dict.fromkeys(["nonce", "patch_digest", "refusal"], _text),
    **dict.fromkeys(["askers", "authorities", "cleared", "interrupted", "keys", "laps"], _texts),
    **dict.fromkeys(["outdated", "returned", "seen_first"], _texts),
    **dict.fromkeys(["observed", "patch", "set_aside"], _map),
    **dict.fromkeys(["left", "renamed", "stale"], _map_of(_text)),
    **dict.fromkeys(["forced", "timed_out"], _flag),
    **dict.fromkeys(["attempts", "retries"], _map_of(_count)),
    **dict.fromkeys(["expires_at", "not_before"], _time),
    "deadlines_from": _map_of(lambda value: value if value is None else _time(value)),
    "detail": lambda value: value,
    "graph": lambda value: StoredGraph(**_map_of(_text)(value)),
    "history": _history,
    "request": lambda value: Request(**_map_of(_text)(value)),
    "watched": _map_of(lambda value: value if value is None else _text(value)),
}
# Another program may use these names in its own way. No decision is worse for ignoring them.
_IGNORED_IF_ODD = "keys", "by", "request", "authorities", "checkpoint", "history", "nonce"
_WITHOUT_AFTERMATH = None, Checkpointed, Resumed


@cache
def _fields_by_key(kind: Any) -> dict[str, tuple[int, str, Callable[[Json], Json], bool]]:
    """For each key of a detail: its part of the event, its field, its reader, and its need."""
    if kind is Recorded:  # the rest of its detail is the host's own
        parts = [(), ("deadlines_from",), ("by", "request")]
    else:
        aftermath = () if kind in _WITHOUT_AFTERMATH else Aftermath._fields
        parts = [kind._fields if kind else (), aftermath, ("by", "request", "history")]
    return {
        camel_case(name): (part, name, _READERS[name], name not in _IGNORED_IF_ODD)
        for part, names in enumerate(parts)
        for name in names
        if name not in _OUTSIDE_THE_DETAIL
    }
