"""What `diff` reports."""

from dataclasses import dataclass

from agent_graph.core.serialisation import Record
from agent_graph.records.state import State
from agent_graph_rulesets.words import Availability, Outcome, Status


@dataclass(frozen=True)
class Leader(Record):
    """A primary Route, without its identities. `does` names its Actions and what they run."""

    node: str
    reason_code: str
    availability: Availability
    does: tuple[str, ...]


@dataclass(frozen=True)
class Behaviour(Record):
    """`primary` has several Routes if only their ids decide between them."""

    status_code: Status
    outcome: Outcome | None
    candidates: tuple[str, ...]
    primary: tuple[Leader, ...]


@dataclass(frozen=True)
class Difference(Record):
    """`state` is the first of the `count` states that change in this way."""

    before: Behaviour
    after: Behaviour
    count: int
    state: State


@dataclass(frozen=True)
class DiffReport(Record):
    states: int
    changed: int
    changes: tuple[Difference, ...]
