"""The rule language: terms, conditions, rules, decision tables, and the words of conclusions."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Generic, Protocol, TypeVar


class Outcome(StrEnum):
    """What has become of a node."""

    COMPLETED = "completed"
    PARTIAL = "partial"
    FAILED = "failed"
    UNVERIFIED = "unverified"
    SKIPPED = "skipped"
    PENDING = "pending"
    BLOCKED = "blocked"
    WAITING_USER = "waiting-user"


UNDECIDED = Outcome.PENDING, Outcome.WAITING_USER
SETBACKS = Outcome.FAILED, Outcome.UNVERIFIED


class Status(StrEnum):
    """Where a whole Graph stands."""

    ACTIONABLE = "actionable"
    WAITING_USER = "waiting-user"
    BLOCKED = "blocked"
    COMPLETE = "complete"
    ERROR = "error"


STUCK = Status.BLOCKED, Status.ERROR


class Availability(StrEnum):
    """Whether the host may take a Route without asking anyone."""

    IMMEDIATE = "immediate"
    REQUIRES_USER = "requires-user"


class Resolution(StrEnum):
    """Who decides a Gate."""

    USER = "user"
    SESSION_AUTHORITY = "session-authority"


Conclusion_co = TypeVar("Conclusion_co", covariant=True)


@dataclass(frozen=True)
class Term:
    """Something that a rule can ask about, and the few values that it can have."""

    name: str
    values: tuple[Hashable, ...] = (False, True)

    def is_(self, value: Hashable) -> "Condition":
        return Condition(self, value)


@dataclass(frozen=True)
class Condition:
    term: Term
    value: Hashable

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return self.term.name if self.value else f"not {self.term.name}"
        return f"{self.term.name} is {self.value or 'none'}"


@dataclass(frozen=True, eq=False)
class Rule(Generic[Conclusion_co]):
    """`because` explains a firing to the Graph's author. The session fills in its `{fields}`."""

    name: str
    when: Sequence[Condition]
    then: Conclusion_co
    because: str


class DecisionTable(Protocol[Conclusion_co]):
    """The rules for one sort of node or edge. Nodes whose tables are equal share the rules."""

    family: ClassVar[str]

    @property
    def terms(self) -> tuple[Term, ...]: ...

    def __hash__(self) -> int: ...

    def rules(self) -> Iterator[Rule[Conclusion_co]]:
        """The rules in order: of those whose conditions hold, only the first fires."""
