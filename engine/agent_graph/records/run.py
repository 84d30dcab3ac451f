"""What is reported of a Run: where it stands, a claim on one of its nodes, and its timeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from agent_graph.core.errors import Diagnostic
from agent_graph.core.serialisation import INTERNAL, Record
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.route import Route
from agent_graph_rulesets.language import Status

RunStage = Literal["actionable", "waiting-user", "blocked", "complete", "error", "cancelled"]


def stage_of(status: Status, *, is_cancelled: bool) -> RunStage:
    return "cancelled" if is_cancelled else status.value


@dataclass(frozen=True)
class Claim(Record):
    """A node that the worker `by` holds until `expires_at`. Give the `number` to its step.

    `route` says what to do. A new claim always has one, and those that a status lists have none.
    `idempotency_key` is the same for each try of one piece of work, so give it to the system that
    the work changes.
    """

    number: int
    node: str
    attempt: int
    expires_at: str
    route: Route | None = field(metadata=INTERNAL)
    by: str = ""
    idempotency_key: str = ""


@dataclass(frozen=True)
class RunStatus(Record):
    """Where a Run stands: its primary `route`, and the `attempts` of each stepped node, by key.

    `claims` are those whose end has not been logged. For `mcp`, `unapplied` says which of the
    host's observations the Run has not taken, and why. `status` is the Evaluation's, unless the Run
    is `cancelled`: then it has no `route`.
    """

    evaluation: Evaluation
    route: Route | None
    attempts: Mapping[str, int]
    claims: tuple[Claim, ...] = ()
    unapplied: tuple[Diagnostic, ...] | None = None
    status: RunStage = field(kw_only=True)


@dataclass(frozen=True)
class TimelineStep(Record):
    """One event and, if the state after it is `known`, its Evaluation. `primary` is a state key."""

    sequence: int
    at: str
    type: str
    node: str | None
    outcome: str | None
    known: bool
    status_code: Status | None = None
    primary: str | None = None
    revision: str | None = None


@dataclass(frozen=True)
class Timeline(Record):
    """A Run's answer after each event. `run` is its id. `stuck_since` is an event's number."""

    run: str
    steps: tuple[TimelineStep, ...]
    stuck_since: int | None = None
