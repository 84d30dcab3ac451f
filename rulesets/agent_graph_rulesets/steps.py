"""Steps: which ones a Run takes, which count as attempts, and when a Run gives up on a node."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term


class Hold(StrEnum):
    """Whether a step brings a claim, and whether its node is claimed."""

    NONE = "none"
    OWN = "own"  # the step brings a claim that still stands
    LAPSED = "lapsed"  # the step brings a claim that no longer stands
    ANOTHERS = "another's"  # the step brings no claim, and someone holds the node


class Cause(StrEnum):
    """Why a node gets an outcome."""

    STEP = "step"
    SEEN_FIRST = "seen first"  # a report of work that the facts already show
    GIVING_UP = "giving up"


hold = Term("hold", tuple(Hold))
offered = Term("offered")
needs_absent_user = Term("needs-absent-user")  # a Gate for a user, and the caller is not a user
spent = Term("spent")  # it has no attempts left
concedes = Term("concedes")  # the outcome is the policy's `then`
given_up = Term("given-up")  # the Run has given up on it since the last step
cause = Term("cause", (None, *Cause))
new_evidence = Term("new-evidence")  # its changed evidence starts a lap
ordinary = Term("ordinary")  # the outcome is completed or failed, or an edge of the node lists it
unproven = Term("unproven")  # it is reported as completed, and its satisfiedBy would fail
handles_unverified = Term("handles-unverified")  # an edge of the node lists unverified


@dataclass(frozen=True)
class Admission:
    """Whether a step is taken. If not, `refusal` is the code of the error."""

    refusal: str | None = None

    def __str__(self) -> str:
        return self.refusal or "taken"


TAKEN = Rule("step-taken", when=[], then=Admission(), because="nothing speaks against it")


@dataclass(frozen=True)
class AdmissionTable:
    family: ClassVar[str] = "steps"
    terms: ClassVar[tuple[Term, ...]] = (hold, offered, needs_absent_user, spent, concedes)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "claim-lapsed",
            when=[hold.is_(Hold.LAPSED)],
            then=Admission("claim-stale"),
            because="claim {claim} does not stand for {node}: the node has become stale, has been"
            " stepped or claimed by another, or was never the one claimed",
        )
        yield Rule(
            "users-gate",
            when=[needs_absent_user.is_(True)],
            then=Admission("gate-requires-user"),
            because="{node} is a Gate that only a user may decide",
        )
        yield Rule(
            "claimed-work-is-recorded",
            when=[hold.is_(Hold.OWN)],
            then=Admission(),
            because="the work was done, whatever has happened since",
        )
        yield Rule(
            "not-offered",
            when=[offered.is_(False)],
            then=Admission("route-stale"),
            because="{node} is not offered; {instead}",
        )
        yield Rule(
            "held-by-another",
            when=[hold.is_(Hold.ANOTHERS)],
            then=Admission("node-claimed"),
            because="{node} is held by {holder}",
        )
        yield Rule(
            "no-attempts-left",
            when=[spent.is_(True), concedes.is_(False)],
            then=Admission("attempts-exhausted"),
            because="{node} has no attempts left; step it as {then}, or reset it",
        )
        yield TAKEN


@dataclass(frozen=True)
class ReportTable:
    """Whether an agent's report is taken. A mistaken report must not leave the Run stuck."""

    family: ClassVar[str] = "reports"
    terms: ClassVar[tuple[Term, ...]] = (ordinary, unproven, handles_unverified)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "outcome-leads-nowhere",
            when=[ordinary.is_(False)],
            then=Admission("outcome-unhandled"),
            because="no edge of {node} lists {outcome}; report {accepted}",
        )
        yield Rule(
            "completed-without-evidence",
            when=[unproven.is_(True), handles_unverified.is_(False)],
            then=Admission("evidence-missing"),
            because="{node} is completed only once the host observes that {evidence}; report it"
            " then, or report {otherwise}",
        )
        yield TAKEN


@dataclass(frozen=True)
class AttemptTable:
    """Whether a change uses up one of a node's attempts."""

    family: ClassVar[str] = "attempts"
    terms: ClassVar[tuple[Term, ...]] = (cause, new_evidence)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("step-attempts", when=[cause.is_(Cause.STEP)], then=True, because="it was tried")
        yield Rule(
            "observed-attempt",
            when=[new_evidence.is_(True)],
            then=True,
            because="its evidence changed, so it was done again outside the Run",
        )
        yield Rule("no-attempt", when=[], then=False, because="no work was done")


@dataclass(frozen=True)
class GivingUpTable:
    """Whether to give up on a node. After a step, it is asked for each node that has a limit."""

    family: ClassVar[str] = "giving up"
    terms: ClassVar[tuple[Term, ...]] = (offered, spent, given_up)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule(
            "give-up",
            when=[offered.is_(True), spent.is_(True), given_up.is_(False)],
            then=True,
            because="it is offered, and has no attempts left",
        )
        yield Rule("go-on", when=[], then=False, because="it needs no attempt, or has one left")
