"""What a Run protects from every change: its ending, what was done outside, and its rollbacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.steps import TAKEN, Admission, finished

# About a node, whose change may undermine what is downstream of it:
asked_for = Term("asked-for")  # a repeat edge has re-armed it
laps = Term("laps")  # the change starts a lap of it
withdrawn = Term("withdrawn")  # the change takes away evidence that completed it

# About a rollback that is due:
lap_above = Term("lap-above")  # a digest above the failure gets another value
settled = Term("settled")  # the change is a step of it or of the failed node, or proves it done
by_evidence = Term("by-evidence")  # the change gives, changes or withdraws evidence
displaced = Term("displaced")  # it is no longer offered, or the failed node reads as completed

# About a change:
reopens = Term("reopens")  # a complete Run would have another status or outcome
undermines_claimed = Term("undermines-claimed")  # it undermines an external Action that is held
cancels_rollback = Term("cancels-rollback")
undermines_done = Term("undermines-done")  # it undermines a one-off Action that was done or tried
unproves_done = Term("unproves-done")  # it withdraws the only record that a one-off Action was done
completes_undone = Term("completes-undone")  # it completes a node whose rollback has been stepped

# About a Run that is to be cancelled:
forced = Term("forced")
effect_claimed = Term("effect-claimed")  # an external Action is held
rollback_due = Term("rollback-due")


@dataclass(frozen=True)
class UnderminingTable:
    """Whether what a change does to a node undermines the nodes that rest on it."""

    family: ClassVar[str] = "undermining"
    terms: ClassVar[tuple[Term, ...]] = (asked_for, laps, withdrawn)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("authors-wish", [asked_for.is_(True)], False, "the Graph asks for this rework")
        yield Rule("unasked-lap", [laps.is_(True)], True, because="nothing asked for new work")
        yield Rule("withdrawal", [withdrawn.is_(True)], True, because="its work no longer counts")
        yield Rule("harmless", [], False, because="its work stands")


@dataclass(frozen=True)
class RollbackTable:
    """Whether a change cancels a rollback that is due."""

    family: ClassVar[str] = "rollbacks"
    terms: ClassVar[tuple[Term, ...]] = (lap_above, settled, by_evidence, displaced)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("lap-forgets", [lap_above.is_(True)], True, "a lap would forget the failure")
        yield Rule("settled", [settled.is_(True)], False, because="the change is the recovery")
        yield Rule(
            "evidence-displaces",
            when=[by_evidence.is_(True), displaced.is_(True)],
            then=True,
            because="the evidence would hide the failure",
        )
        yield Rule("still-due", [], False, because="the failure and its rollback stand")


@dataclass(frozen=True)
class GuaranteeTable:
    """Whether a change keeps the Run's guarantees."""

    family: ClassVar[str] = "guarantees"
    terms: ClassVar[tuple[Term, ...]] = (
        reopens,
        undermines_claimed,
        cancels_rollback,
        undermines_done,
        unproves_done,
        completes_undone,
    )

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "ending-is-final",
            when=[reopens.is_(True)],
            then=Admission("run-finished"),
            because="this Run has ended as {ending}, and the change would alter that; start a new"
            " Run, or reopen this one with run reset",
        )
        yield Rule(
            "work-in-flight",
            when=[undermines_claimed.is_(True)],
            then=Admission("run-busy"),
            because="{claimed} is under way, and rests on {basis}; send the change again once it"
            " has been stepped",
        )
        yield Rule(
            "rollback-first",
            when=[cancels_rollback.is_(True)],
            then=Admission("run-recovering"),
            because="the change would forget that {failures}; send it again once that is done",
        )
        yield Rule(
            "done-stays-done",
            when=[undermines_done.is_(True)],
            then=Admission("run-committed"),
            because="{done} cannot be done twice, and rests on {basis}; start a new Run for new"
            " work, or use run reset --downstream if it is to be done again",
        )
        yield Rule(
            "proof-stays",
            when=[unproves_done.is_(True)],
            then=Admission("run-committed"),
            because="without its evidence {unproved} would be offered again, and it cannot be done"
            " twice; use run reset if it never happened",
        )
        yield Rule(
            "undone-stays-undone",
            when=[completes_undone.is_(True)],
            then=Admission("run-committed"),
            because="{undone}, so it can no longer count as completed; use run reset --downstream"
            " to have it done again",
        )
        yield TAKEN


@dataclass(frozen=True)
class CancelTable:
    """Whether a Run may be ended where it stands."""

    family: ClassVar[str] = "cancelling"
    terms: ClassVar[tuple[Term, ...]] = (finished, forced, effect_claimed, rollback_due)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "ended-already",
            when=[finished.is_(True)],
            then=Admission("run-finished"),
            because="this Run has ended as {ending}, so there is nothing to cancel",
        )
        yield Rule("forced", [forced.is_(True)], Admission(), because="the operator means it")
        yield Rule(
            "effect-in-flight",
            when=[effect_claimed.is_(True)],
            then=Admission("run-busy"),
            because="{claimed} is under way; cancel once it has been stepped, or give --force",
        )
        yield Rule(
            "rollback-pending",
            when=[rollback_due.is_(True)],
            then=Admission("run-recovering"),
            because="{failures}; cancel once that is done, or give --force",
        )
        yield TAKEN
