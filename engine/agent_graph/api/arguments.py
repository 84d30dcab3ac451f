"""Checking what a caller gives to a Run's changes, before it becomes part of a command."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, TypedDict, cast

import orjson

from agent_graph.api.graph import Graph
from agent_graph.core import durations
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import described, parse_integer, require_object
from agent_graph.formats.identity.canonical import canonical_json, kernel_input
from agent_graph.records.state import State, outcome_word
from agent_graph.runs.commands import Claim, Facts, Reset, Sender, Step
from agent_graph.runs.deciding.decide import request_for
from agent_graph.runs.events import Request
from agent_graph_rulesets.checks import ABSENT

LEASE_SECONDS = 600
_LONGEST_REQUEST_ID = 500
_NOBODY = Sender()


class Sending(TypedDict, total=False):
    """What every change takes."""

    by: str | None
    request_id: str | None
    now: datetime | None


def sender_and_time(sending: Sending) -> tuple[Sender, datetime | None]:
    """The time is in UTC. With none, whoever keeps the Run goes by its own clock."""
    if not sending:
        return _NOBODY, None
    if unknown := sending.keys() - Sending.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    by = sending.get("by")
    request_id = sending.get("request_id")
    now = sending.get("now")
    require_type(str | None, "text", by=by, request_id=request_id)
    require_type(datetime | None, "a datetime", now=now)
    # An empty id is most often a variable that was not set, and would make all changes the same.
    if request_id is not None and not 0 < len(request_id.strip()) <= _LONGEST_REQUEST_ID:
        message = f"a request id has from 1 to {_LONGEST_REQUEST_ID} characters"
        raise AgentGraphError("option-invalid", message)
    try:
        time = now and now.astimezone(UTC)
    except (OverflowError, ValueError):
        raise AgentGraphError(
            "option-invalid", f"{now} cannot be written as a time in UTC"
        ) from None
    return Sender(*own_copy("a name", [by, request_id])), time


class StepOptions(Sending, total=False):
    """What a step takes besides: a merge `patch` for the facts, and any JSON `detail`.

    It is refused if the Run has moved on from `revision` or from the facts in `about` or, unless
    the caller speaks `for_user`, if the node is a Gate that needs one. `claim` is the number of a
    claim on the node, which takes the place of a revision.
    """

    patch: Facts | None
    about: Facts | None
    revision: str | None
    claim: int | None
    detail: Json
    for_user: bool


def step(key: str, outcome: str, options: StepOptions) -> tuple[Step, Sending]:
    """The command, and the options that are left."""
    left: dict[str, Any] = {**options}
    revision = left.pop("revision", None)
    claim = left.pop("claim", None)
    require_type(str, "text", key=key)
    if revision is not None:
        require_type(str, "text", revision=revision)
    command = Step(
        key,
        outcome_word(key, outcome),
        facts("a patch", left.pop("patch", None)),
        facts("about", left.pop("about", None)),
        revision,
        None if claim is None else claim_number(claim),
        detail(left.pop("detail", ABSENT)),
        bool(left.pop("for_user", True)),
    )
    return command, cast(Sending, left)


def claim(key: str | None, seconds: float, sending: Sending) -> Claim:
    require_type(str | None, "text", key=key)
    return Claim(key, holder(sending), lease(seconds))


def reset(key: str, downstream: bool) -> Reset:
    require_type(str, "text", key=key)
    return Reset(key, bool(downstream))


def start(
    graph: Graph,
    given: Facts | None,
    authorities: Iterable[str],
    history: bool,
    request_id: str | None,
) -> tuple[State, Request | None]:
    """The state that a Run starts in, and the request for that."""
    require_type(Graph, "a Graph", graph=graph)
    state = State(facts("facts", given), None, authorities)
    asked = graph.provider_id, graph.id, graph.entry, state.facts, state.authorities, history
    return state, None if request_id is None else request_for(asked, request_id)


def holder(sending: Sending) -> str:
    by = sender_and_time(sending)[0].by
    if not (by and by.strip()):
        raise AgentGraphError("option-invalid", "a claim needs the name of its worker")
    return by


def lease(seconds: float) -> float:
    require_type(int | float, "a number of seconds", lease=seconds)
    if not 0 < seconds <= durations.LONGEST:
        most = f"at most {durations.LONGEST:,} seconds"
        message = f"a lease is more than 0 and {most}, not {seconds}"
        raise AgentGraphError("option-invalid", message)
    return seconds


def claim_number(claim: int) -> int:
    require_type(int, "a claim's number", claim=claim)
    if not 0 < claim < 10**15:
        raise AgentGraphError("option-invalid", "a claim's number is that of an event, from 1")
    return int(claim)


def renames(given: Mapping[str, str] | None) -> dict[str, str]:
    by_old_key = require_object("rename", {} if given is None else given)
    for key in (*by_old_key, *by_old_key.values()):
        require_type(str, "a map of state keys", rename=key)
    return by_old_key


def facts(part: str, given: Facts | None) -> Facts:
    return {} if given is None else required_facts(part, given)


def required_facts(part: str, given: Facts) -> Facts:
    copied: Facts = own_copy(part, given if type(given) is dict else require_object(part, given))
    return copied


def detail(given: Json) -> Json:
    return given if given is ABSENT else own_copy("the detail", given)


def own_copy(part: str, value: Json) -> Json:
    """The value as it would read back from a file, and out of reach of the caller's later edits."""
    if plain := kernel_input(value):
        return orjson.loads(plain)
    canonical_json(value)  # refuses other types, and what is nested too deeply to be read again
    try:
        text = json.dumps(value, allow_nan=False)
        return json.loads(text, parse_int=lambda digits: _finite(parse_integer(digits)))
    except ValueError:
        message = f"{part} has {_unwritable(value)}, which JSON cannot hold; give null, or text"
        raise AgentGraphError("state-invalid", message) from None


def _finite(number: float) -> float:
    if isinstance(number, float) and not math.isfinite(number):
        raise ValueError
    return number


def _unwritable(value: Json) -> str:
    """The first number that is not finite, and its path."""
    for path, found in (queue := [("", value)]):
        if isinstance(found, dict | list | tuple):
            members = found.items() if isinstance(found, dict) else enumerate(found)
            queue += ((f"{path}.{key}", member) for key, member in members)
        elif isinstance(found, float) and not math.isfinite(found):
            return f"{described(found)} at {path[1:] or 'its top'}"
    return "an integer of 400 digits or more"
