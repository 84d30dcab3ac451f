"""What is reported of the Runs in a store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from agent_graph.core.serialisation import NULLABLE, Json, Record
from agent_graph.records.diff import Difference
from agent_graph.records.route import Route
from agent_graph.records.run import Claim, RunStage
from agent_graph_rulesets.language import Availability, Outcome

Role = Literal["viewer", "worker", "approver", "host", "operator"]


@dataclass(frozen=True)
class Work(Record):
    """A claim on a node of the Run `id`, with what to do, and the Run's facts and version."""

    id: str
    claim: Claim
    route: Route
    facts: Mapping[str, Json]
    version: str


@dataclass(frozen=True)
class Backlog(Record):
    """The state keys and the handlers for which some work is ready to be claimed."""

    nodes: tuple[str, ...] = ()
    handlers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Offer(Record):
    """A node that has been offered `since` a time. `by` is the worker who holds it."""

    node: str
    availability: Availability
    since: str
    by: str | None = None
    deadline: str | None = None


@dataclass(frozen=True)
class ListedRun(Record):
    """Where a Run stands. `stuck` has the state keys at which a blocked one stops."""

    id: str
    graph: str
    status: RunStage
    outcome: Outcome | None
    version: str
    created_at: str
    offered: tuple[Offer, ...]
    stuck: tuple[str, ...] | None = None


@dataclass(frozen=True)
class RunList(Record):
    """A page of Runs. If more follow, `next` is the cursor for them."""

    runs: tuple[ListedRun, ...]
    next: str | None = None


@dataclass(frozen=True)
class GraphCounts(Record):
    """A Graph's Runs. `entry` and `version` are those of the newest.

    The last three count live Runs by state key, the most first: where work is `offered`, where a
    Gate is `waiting` for a user, and where they are `stuck`.
    """

    provider: str
    graph: str
    entry: str
    version: str
    by_status: Mapping[str, int]
    offered: Mapping[str, int]
    waiting: Mapping[str, int]
    stuck: Mapping[str, int]


@dataclass(frozen=True)
class TickReport(Record):
    """How many leases ended, and how many deadlines passed."""

    expired: int
    timed_out: int


@dataclass(frozen=True)
class HeldRun(Record):
    """A Run that stays on its version, with the error that stops it and the nodes at stake."""

    id: str
    code: str
    nodes: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class MigrationReport(Record):
    """What became of the Runs that were not on this `version`.

    Of those that `moved`, so many are `changed` in their next step. `changes` sorts them by kind.
    """

    version: str
    moved: int
    finished: int
    held: tuple[HeldRun, ...]
    changed: int
    changes: tuple[Difference, ...]


@dataclass(frozen=True)
class Percentiles(Record):
    """The median and the 95th percentile, in seconds. None if nothing was measured."""

    p50: float | None = field(default=None, metadata=NULLABLE)
    p95: float | None = field(default=None, metadata=NULLABLE)


@dataclass(frozen=True)
class NodeStats(Record):
    """A node's steps, those of them that `failed`, the `laps` it began, and its leases that ended.

    `waiting` is from its offer until somebody took it up. `working` is from a claim to its step.
    """

    steps: int
    failed: int
    laps: int
    expired: int
    waiting: Percentiles
    working: Percentiles


@dataclass(frozen=True)
class Stats(Record):
    """The count of Runs, and each node's figures by state key."""

    runs: int
    by_status: Mapping[str, int]
    nodes: Mapping[str, NodeStats]


@dataclass(frozen=True)
class TokenHolder(Record):
    """Who has a token. Their `name` is the `by` of all that they send."""

    name: str
    role: Role
    created_at: str
