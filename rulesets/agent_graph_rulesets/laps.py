"""Laps: when work is done again, what rested on the earlier work becomes stale."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term

# About the node that may start a lap:
redone = Term("redone")  # it is stepped after other nodes' repeat edges re-armed it
evidence_changed = Term("evidence-changed")  # a fact that it checks by `exists: true` changed
may_change = Term("may-change")  # the policy's evidenceMayChange

# About a node that a lap may make stale:
asked = Term("asked")  # its repeat edge re-armed the node of the lap
judged_old_evidence = Term("judged-old-evidence")  # its repeat edge leads to changed evidence
unfinished = Term("unfinished")  # it started the lap, and its new step did not complete it
downstream = Term("downstream")
kept = Term("kept")  # the policy's keep

# About a path of evidence:
of_fresh_node = Term("of-fresh-node")  # the satisfiedBy of a node that is not stale names it
renewed = Term("renewed")  # the same change gives it a new value, or its own node's step repeats it


class Lap(StrEnum):
    NONE = "no lap"
    REDONE = "a lap"
    NEW_EVIDENCE = "a lap, on new evidence"


@dataclass(frozen=True)
class LapTable:
    family: ClassVar[str] = "laps"
    terms: ClassVar[tuple[Term, ...]] = (redone, evidence_changed, may_change)

    def rules(self) -> Iterator[Rule[Lap]]:
        changed = [evidence_changed.is_(True), may_change.is_(False)]
        yield Rule("new-evidence", when=changed, then=Lap.NEW_EVIDENCE, because="{paths} changed")
        yield Rule(
            "redone",
            when=[redone.is_(True)],
            then=Lap.REDONE,
            because="{askers} asked for {node} again, and it was stepped",
        )
        yield Rule("no-lap", when=[], then=Lap.NONE, because="no work was done again")


@dataclass(frozen=True)
class StalenessTable:
    """Whether a lap makes a node stale."""

    family: ClassVar[str] = "staleness"
    terms: ClassVar[tuple[Term, ...]] = (asked, judged_old_evidence, unfinished, downstream, kept)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("asked", [asked.is_(True)], True, because="it got the rework that it asked for")
        yield Rule(
            "judged-old-evidence",
            [judged_old_evidence.is_(True)],
            True,
            because="it judged work that has been replaced",
        )
        yield Rule(
            "retry-unfinished",
            [unfinished.is_(True)],
            True,
            because="its earlier evidence must not complete a retry that did not complete",
        )
        yield Rule("kept", [kept.is_(True)], False, because="the policy keeps it")
        yield Rule("downstream", [downstream.is_(True)], True, because="it rests on the old work")
        yield Rule("untouched", [], False, because="it does not rest on the old work")


@dataclass(frozen=True)
class EvidenceTable:
    """Whether a stale node's evidence is set aside, or that of a node whose evidence is early."""

    family: ClassVar[str] = "evidence"
    terms: ClassVar[tuple[Term, ...]] = (of_fresh_node, renewed)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("shared", [of_fresh_node.is_(True)], False, because="a fresh node needs it")
        yield Rule("renewed", [renewed.is_(True)], False, because="it came with the new work")
        yield Rule("set-aside", [], True, because="it is about other work")
