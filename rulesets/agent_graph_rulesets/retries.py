"""Retries: work that fails, or loses its worker, is tried again before the Graph hears of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.steps import Cause, cause, retried


class Retries(StrEnum):
    """How far a node has got through the retries of its policy."""

    NOT_ALLOWED = "not allowed"
    UNUSED = "unused"
    SOME_LEFT = "some left"
    USED_UP = "used up"


class Count(StrEnum):
    """What a change does to a node's count of retries in a row."""

    GOES_UP = "goes up"
    CLEARED = "cleared"
    KEPT = "kept"


retries = Term("retries", tuple(Retries))
late = Term("late")  # the step brings a claim whose lease has ended
recorded = Term("recorded")  # the change records an outcome for it
in_lap = Term("in-lap")  # the change starts a lap of it, or makes it stale


@dataclass(frozen=True)
class RetryTable:
    """Whether a `failed` step is tried again, and so not recorded."""

    family: ClassVar[str] = "retries"
    terms: ClassVar[tuple[Term, ...]] = (retries, late)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("tries-left", [retries.is_(Retries.SOME_LEFT)], True, "it has retries left")
        yield Rule(
            "first-failure",
            when=[retries.is_(Retries.UNUSED), late.is_(False)],
            then=True,
            because="it has not been retried yet",
        )
        yield Rule(
            "retried-at-expiry",
            when=[retries.is_(Retries.USED_UP), late.is_(True)],
            then=True,
            because="its last retry was granted when this lease ended, and is still to come",
        )
        yield Rule("failure-stands", [], False, because="it has no retry left")


@dataclass(frozen=True)
class RetryCountTable:
    family: ClassVar[str] = "counts of retries"
    terms: ClassVar[tuple[Term, ...]] = (cause, retried, recorded, in_lap)

    def rules(self) -> Iterator[Rule[Count]]:
        yield Rule(
            "same-try",
            when=[cause.is_(Cause.LATE_STEP), retried.is_(True)],
            then=Count.KEPT,
            because="the end of its lease was counted",
        )
        yield Rule("retry-counts", [retried.is_(True)], Count.GOES_UP, "it is tried again")
        yield Rule("row-ends", [recorded.is_(True)], Count.CLEARED, "it has an outcome")
        yield Rule("new-work", [in_lap.is_(True)], Count.CLEARED, "its next try is of other work")
        yield Rule("row-goes-on", [], Count.KEPT, because="the change is not about it")
