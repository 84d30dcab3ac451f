"""A Graph that has changed under a Run: when the Run may go on under today's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.steps import TAKEN, Admission

other_ending = Term("other-ending")  # the Run is complete, and today's Graph would not end it so
left_behind = Term("left-behind")  # the Run has left today's Graph for another
loses_work = Term("loses-work")  # it lacks, or does not reach, a node whose work stands
stricter_gate = Term("stricter-gate")  # a Gate was passed by an authority that it would not accept
migrating = Term("migrating")


@dataclass(frozen=True)
class VersionTable:
    family: ClassVar[str] = "versions"
    terms: ClassVar[tuple[Term, ...]] = (
        migrating,
        other_ending,
        left_behind,
        loses_work,
        stricter_gate,
    )

    def rules(self) -> Iterator[Rule[Admission]]:
        changed = Admission("run-graph-changed")
        ended = "this Run has ended as {ending}, and today's Graph would not end it so"
        yield Rule(
            "migration-reopens",
            when=[migrating.is_(True), other_ending.is_(True)],
            then=Admission("run-finished"),
            because=f"{ended}; leave it on its own Graph, or reopen it with run reset",
        )
        yield Rule("migration", [migrating.is_(True)], Admission(), "the operator accepts it")
        yield Rule(
            "work-lost",
            when=[loses_work.is_(True)],
            then=changed,
            because="the Graph has changed since this Run stepped, and {losses}, so finished work"
            " could be offered again or forgotten; run migrate [--rename OLD=NEW] accepts it",
        )
        yield Rule(
            "other-ending",
            when=[other_ending.is_(True)],
            then=changed,
            because=f"{ended}; give the Provider that it ended with",
        )
        yield Rule(
            "no-way-back",
            when=[left_behind.is_(True)],
            then=changed,
            because="this Run has left this version of the Graph for another; upgrade this worker,"
            " or go back with run migrate",
        )
        yield Rule(
            "stricter-gate",
            when=[stricter_gate.is_(True)],
            then=changed,
            because="today's Graph would not accept the authority that passed {gates}; run migrate"
            " has it decided again",
        )
        yield TAKEN
