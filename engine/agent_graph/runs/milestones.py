"""What a condition can ask of a Run's past."""

from typing import NamedTuple, Protocol

from agent_graph.evaluator.session.sets import StateSet


class Done(NamedTuple):
    """`key` was done, and no earlier than the last work of `since`."""

    key: str
    since: str | None = None


class Tried(NamedTuple):
    """`key` has been stepped, or a lease on it has ended without a release."""

    key: str


Milestone = Done | Tried


class Past(Protocol):
    def has(self, milestone: Milestone) -> StateSet: ...
