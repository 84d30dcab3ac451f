"""Verdicts: the status of a frame, once nothing in it changes any more."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Status, Term

entered = Term("entered")  # the Graph has the entry that was asked for
ended = Term("ended")  # a terminal is reached
ambiguous = Term("ambiguous")  # reached terminals have different outcomes
immediate = Term("immediate")  # a candidate needs no user
offered = Term("offered")  # there is a candidate
diagnosed = Term("diagnosed")  # a diagnostic already says what is wrong


@dataclass(frozen=True)
class Verdict:
    status: Status
    diagnostic: str | None = None

    @property
    def keeps_candidates(self) -> bool:
        return self.status in (Status.ACTIONABLE, Status.WAITING_USER)

    def __str__(self) -> str:
        return self.status


ENTRY_MISSING = Rule(
    "entry-missing",
    when=[entered.is_(False)],
    then=Verdict(Status.ERROR, "entry-missing"),
    because='Graph {graph} has no entry "{entry}"; it has {entries}',
)
WORK_AVAILABLE = Rule(
    "work-available",
    when=[immediate.is_(True)],
    then=Verdict(Status.ACTIONABLE),
    because="a Route can be taken now",
)
USER_NEEDED = Rule(
    "user-needed",
    when=[offered.is_(True)],
    then=Verdict(Status.WAITING_USER),
    because="every Route needs a user",
)


@dataclass(frozen=True)
class VerdictTable:
    family: ClassVar[str] = "verdicts"
    terms: ClassVar[tuple[Term, ...]] = (entered, ended, ambiguous, immediate, offered, diagnosed)

    def rules(self) -> Iterator[Rule[Verdict]]:
        yield ENTRY_MISSING
        yield Rule(
            "terminals-disagree",
            when=[ambiguous.is_(True)],
            then=Verdict(Status.ERROR, "terminal-outcome-ambiguous"),
            because="the terminals reached in {graph} disagree: {endings}",
        )
        yield Rule(
            "terminal-reached",
            when=[ended.is_(True)],
            then=Verdict(Status.COMPLETE),
            because="a terminal of {graph} is reached",
        )
        yield WORK_AVAILABLE
        yield USER_NEEDED
        yield Rule(
            "blocked",
            when=[diagnosed.is_(True)],
            then=Verdict(Status.BLOCKED),
            because="nothing in {graph} is offered, and no terminal is reached",
        )
        yield Rule(
            "no-route",
            when=[],
            then=Verdict(Status.BLOCKED, "no-route"),
            because="nothing in {graph} is offered, and no terminal is reached",
        )

    def __str__(self) -> str:
        return "a frame"
