"""Steps: which ones a Run takes, which count as attempts, and when a Run gives up on a node."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term


class ClaimState(StrEnum):
    """What has become of a claim."""

    OPEN = "open"  # its lease stands
    EXPIRED = "expired"  # its lease has ended, and nothing has happened to the node since
    SUPERSEDED = "superseded"  # the node has since become stale, or been claimed or stepped


class Cause(StrEnum):
    """Why a change is about one node's work."""

    STEP = "step"
    LATE_STEP = "late step"  # a step under an expired claim
    EXPIRY = "expiry"
    GIVING_UP = "giving up"


REPORTS = Cause.STEP, Cause.LATE_STEP
"""The causes in which a worker says how the work went."""

claim = Term("claim", tuple(ClaimState))
offered = Term("offered")
finished = Term("finished")  # the Run is complete, or cancelled
cancelled = Term("cancelled")
external = Term("external")  # its Action's effect
in_doubt = Term("in-doubt")  # it is external and not repeatable, so a lease's end leaves a doubt
seen_first = Term("seen-first")  # an agent reports as completed what facts have completed already
needs_absent_user = Term("needs-absent-user")  # a Gate for a user, and the caller is not a user
spent = Term("spent")  # it has no attempts left
concedes = Term("concedes")  # the outcome is the policy's `then`
handled = Term("handled")  # the outcome is completed or failed, or an edge of the node lists it
held = Term("held")  # a lease on it stands
given_up = Term("given-up")  # the Run has given up on it in this change
cause = Term("cause", (None, *Cause))
retried = Term("retried")  # its failure is not recorded, since it is tried again
new_evidence = Term("new-evidence")  # its changed evidence starts a lap


@dataclass(frozen=True)
class Admission:
    """Whether a change is taken. If not, `refusal` is the code of the error.

    A step that `is_late` is logged, refused or not, and changes no outcome or fact.
    """

    refusal: str | None = None
    is_late: bool = False

    @property
    def is_taken(self) -> bool:
        return not (self.refusal or self.is_late)


TAKEN = Rule("taken", when=[], then=Admission(), because="nothing speaks against it")
CANCELLED = Rule(
    "cancelled",
    when=[cancelled.is_(True)],
    then=Admission("run-finished"),
    because="this Run was cancelled; start a new Run, or reopen this one with run reset",
)
NOT_OFFERED = "{node} is not offered; {instead}"
HELD = "{node} is held by {holder}"
_SUPERSEDED = (
    "claim {claim} does not stand for {node}: the node has become stale, has been stepped, released"
    " or claimed again, or was never the one claimed"
)


@dataclass(frozen=True)
class ClaimedStepTable:
    """Whether a step that brings a claim is taken."""

    family: ClassVar[str] = "claimed steps"
    terms: ClassVar[tuple[Term, ...]] = (claim, finished, external, in_doubt)

    def rules(self) -> Iterator[Rule[Admission]]:
        superseded = claim.is_(ClaimState.SUPERSEDED)
        yield Rule(
            "superseded-effect-is-logged",
            when=[superseded, external.is_(True)],
            then=Admission("claim-stale", is_late=True),
            because=f"{_SUPERSEDED}; the report is logged as step.late",
        )
        yield Rule("claim-superseded", [superseded], Admission("claim-stale"), _SUPERSEDED)
        yield Rule(
            "doubt-outlived-the-run",
            when=[finished.is_(True), claim.is_(ClaimState.EXPIRED), in_doubt.is_(True)],
            then=Admission("run-finished", is_late=True),
            because="the Run ended while {node} was in doubt; the report is logged as step.late,"
            " and only run reset reopens the Run",
        )
        yield Rule(
            "after-the-end",
            when=[finished.is_(True)],
            then=Admission(is_late=True),
            because="the work was done, but an ending is final",
        )
        yield Rule(
            "claimed-work-is-recorded",
            when=[],
            then=Admission(),
            because="the work was done, whatever has happened since",
        )


@dataclass(frozen=True)
class UnclaimedStepTable:
    """Whether a step that brings no claim is taken."""

    family: ClassVar[str] = "steps"
    terms: ClassVar[tuple[Term, ...]] = (cancelled, offered, held, seen_first, spent, concedes)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield CANCELLED
        yield Rule(
            "seen-first",
            when=[offered.is_(False), held.is_(False), seen_first.is_(True)],
            then=Admission(is_late=True),
            because="the facts have recorded this work already",
        )
        yield Rule("not-offered", [offered.is_(False)], Admission("route-stale"), NOT_OFFERED)
        yield Rule("held-by-another", [held.is_(True)], Admission("node-claimed"), HELD)
        yield Rule(
            "no-attempts-left",
            when=[spent.is_(True), concedes.is_(False)],
            then=Admission("attempts-exhausted"),
            because="{node} has no attempts left; step it as {then}, or reset it",
        )
        yield TAKEN


@dataclass(frozen=True)
class OutcomeTable:
    """Whether this caller may report this outcome. A slip must not leave the Run stuck."""

    family: ClassVar[str] = "outcomes"
    terms: ClassVar[tuple[Term, ...]] = (needs_absent_user, handled, spent, concedes)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "users-gate",
            when=[needs_absent_user.is_(True)],
            then=Admission("gate-requires-user"),
            because="{node} is a Gate that only a user may decide",
        )
        yield Rule(
            "concession",
            when=[spent.is_(True), concedes.is_(True)],
            then=Admission(),
            because="it is the outcome that the Run would give up with",
        )
        yield Rule(
            "outcome-leads-nowhere",
            when=[handled.is_(False)],
            then=Admission("outcome-unhandled"),
            because="no edge of {node} lists {outcome}; report {accepted}",
        )
        yield TAKEN


@dataclass(frozen=True)
class AttemptTable:
    """Whether a change uses up one of a node's attempts."""

    family: ClassVar[str] = "attempts"
    terms: ClassVar[tuple[Term, ...]] = (cause, retried, new_evidence)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("retry-is-free", [retried.is_(True)], False, because="the attempt goes on")
        yield Rule("step-attempts", [cause.is_(Cause.STEP)], True, because="it was tried")
        yield Rule("crash-attempts", [cause.is_(Cause.EXPIRY)], True, because="its worker is gone")
        yield Rule(
            "counted-at-expiry",
            when=[cause.is_(Cause.LATE_STEP)],
            then=False,
            because="the end of its lease was the attempt",
        )
        yield Rule(
            "observed-attempt",
            when=[new_evidence.is_(True)],
            then=True,
            because="its evidence changed, so it was done again outside the Run",
        )
        yield Rule("no-attempt", when=[], then=False, because="no work was done")


@dataclass(frozen=True)
class GivingUpTable:
    """Whether to give up on a node. It is asked after a step or a lease's end, and at a claim."""

    family: ClassVar[str] = "giving up"
    terms: ClassVar[tuple[Term, ...]] = (offered, spent, held, given_up)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule(
            "give-up",
            when=[offered.is_(True), spent.is_(True), held.is_(False), given_up.is_(False)],
            then=True,
            because="it is offered, has no attempts left, and nobody is at work on it",
        )
        yield Rule("go-on", when=[], then=False, because="it needs no attempt, or has one left")


@dataclass(frozen=True)
class DeadlineTable:
    """Whether the time of a node that has a deadline is running."""

    family: ClassVar[str] = "deadlines"
    terms: ClassVar[tuple[Term, ...]] = (offered, held)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule(
            "left-waiting",
            when=[offered.is_(True), held.is_(False)],
            then=True,
            because="it is offered, and nobody is at work on it",
        )
        yield Rule("not-waiting", when=[], then=False, because="nobody is kept waiting")
