"""What `run timeline` reports."""

from dataclasses import dataclass

from agent_graph.core.serialisation import Record
from agent_graph_rulesets.words import Status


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
    """`run` is the Run's id. If it is stuck, it has been so since the event `stuck_since`."""

    run: str
    steps: tuple[TimelineStep, ...]
    stuck_since: int | None = None
