"""Execution graphs: what happens when a walk over the ledger meets each kind of node."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Availability, Rule, Status, Term
from agent_graph_rulesets.verdicts import (
    ENTRY_MISSING,
    USER_NEEDED,
    WORK_AVAILABLE,
    Verdict,
    entered,
    immediate,
    offered,
)

# Whether a work node has an unused result in the ledger, and whether that result is well formed.
result = Term("result", (None, "valid", "invalid"))
resolves = Term("resolves")  # an agent's result says that the task is resolved
declared = Term("declared")  # an edge has the label that the result names

again = Term("again")  # this walk met the control node before, and has taken no result since
resolved = Term("resolved")
exhausted = Term("exhausted")  # iterations has reached maxIterations
# How far the branches of the open parallel have come. None if no parallel is open.
branches = Term("branches", (None, "walking", "stopped", "arrived"))

failed = Term("failed")
responded = Term("responded")


class Heading(StrEnum):
    """Where a walk goes from a node."""

    ON = "completed"  # along the node's one edge
    CHOSEN = "decided"  # along the edge that the result names
    LOOP = "looped"
    LEAVE = "left"
    FORK = "forked"
    ARRIVE = "arrived"  # a branch's walk ends at its join
    WAIT = "waiting"
    MERGE = "joined"
    STOP = "pending"
    FINISH = "responded"
    FAIL = "failed"


@dataclass(frozen=True)
class Advance:
    heading: Heading
    availability: Availability | None = None
    diagnostic: str | None = None
    iterates: bool = False
    resolves: bool = False

    def __str__(self) -> str:
        return self.heading


@dataclass(frozen=True)
class WorkTable:
    """An agent, a tool, a supervisor or an approval: it takes a result from the ledger."""

    family: ClassVar[str] = "execution"
    terms: ClassVar[tuple[Term, ...]] = (result, resolves, declared)

    kind: str

    def rules(self) -> Iterator[Rule[Advance]]:
        yield Rule(
            "visit-invalid",
            when=[result.is_("invalid")],
            then=Advance(Heading.FAIL, diagnostic="visit-invalid"),
            because="{problem}",
        )
        if self.kind == "approval":
            yield Rule(
                "approval-needed",
                when=[result.is_(None)],
                then=Advance(Heading.STOP, Availability.REQUIRES_USER),
                because="a user must decide: the ledger has no result for visit {visit}",
            )
        else:
            yield Rule(
                "result-needed",
                when=[result.is_(None)],
                then=Advance(Heading.STOP, Availability.IMMEDIATE),
                because="the ledger has no result for visit {visit}, so the host may run it",
            )
        yield from self._on_a_result()

    def _on_a_result(self) -> Iterator[Rule[Advance]]:
        if self.kind == "agent":
            yield Rule(
                "agent-resolved",
                when=[resolves.is_(True)],
                then=Advance(Heading.ON, iterates=True, resolves=True),
                because="visit {visit} resolved the task",
            )
            yield Rule(
                "agent-ran",
                when=[],
                then=Advance(Heading.ON, iterates=True),
                because="visit {visit} did not resolve the task",
            )
        elif self.kind == "tool":
            yield Rule(
                "tool-ran", when=[], then=Advance(Heading.ON), because="visit {visit} has a result"
            )
        else:
            yield Rule(
                "branch-chosen",
                when=[declared.is_(True)],
                then=Advance(Heading.CHOSEN),
                because='visit {visit} chose "{label}"',
            )
            yield Rule(
                "branch-undeclared",
                when=[],
                then=Advance(Heading.FAIL, diagnostic="branch-undeclared"),
                because='visit {visit} chose "{label}", but its edges have only {labels}',
            )

    def __str__(self) -> str:
        return f"a node of kind {self.kind}"


_ROUTER = (
    Rule(
        "router-resolved",
        when=[resolved.is_(True)],
        then=Advance(Heading.LEAVE),
        because="{iterations} of {most} iterations used, resolved",
    ),
    Rule(
        "router-exhausted",
        when=[exhausted.is_(True)],
        then=Advance(Heading.LEAVE),
        because="{iterations} of {most} iterations used, not resolved",
    ),
    Rule(
        "router-loops",
        when=[],
        then=Advance(Heading.LOOP),
        because="{iterations} of {most} iterations used, not resolved",
    ),
)
_PARALLEL = (
    Rule("parallel-forks", when=[], then=Advance(Heading.FORK), because="it starts {labels}"),
)
_JOIN = (
    Rule(
        "branch-arrives",
        when=[branches.is_("walking")],
        then=Advance(Heading.ARRIVE),
        because="branch {labels} has arrived",
    ),
    Rule(
        "join-waits",
        when=[branches.is_("stopped")],
        then=Advance(Heading.WAIT),
        because="it waits for branch {labels}",
    ),
    Rule(
        "join-merges",
        when=[branches.is_("arrived")],
        then=Advance(Heading.MERGE),
        because="every branch has arrived",
    ),
    Rule("join-passes", when=[], then=Advance(Heading.ON), because="no parallel is open"),
)
_RESPOND = (Rule("respond", when=[], then=Advance(Heading.FINISH), because="the walk ends here"),)
_CONTROL_RULES = {"router": _ROUTER, "parallel": _PARALLEL, "join": _JOIN, "respond": _RESPOND}


@dataclass(frozen=True)
class ControlTable:
    """A router, a parallel, a join or a respond: it takes no result."""

    family: ClassVar[str] = "execution"
    terms: ClassVar[tuple[Term, ...]] = (again, resolved, exhausted, branches)

    kind: str

    def rules(self) -> Iterator[Rule[Advance]]:
        if self.kind != "respond":
            yield Rule(
                "control-cycle",
                when=[again.is_(True)],
                then=Advance(Heading.FAIL, diagnostic="control-cycle"),
                because="the walk came back to it without taking a result, and would never end",
            )
        yield from _CONTROL_RULES[self.kind]

    def __str__(self) -> str:
        return f"a node of kind {self.kind}"


@dataclass(frozen=True)
class ReplayTable:
    family: ClassVar[str] = "execution"
    terms: ClassVar[tuple[Term, ...]] = (entered, failed, responded, immediate, offered)

    def rules(self) -> Iterator[Rule[Verdict]]:
        yield ENTRY_MISSING
        yield Rule(
            "replay-failed",
            when=[failed.is_(True)],
            then=Verdict(Status.ERROR),
            because="the ledger cannot be replayed",
        )
        yield Rule(
            "responded",
            when=[responded.is_(True)],
            then=Verdict(Status.COMPLETE),
            because="the walk reached a respond node",
        )
        yield WORK_AVAILABLE
        yield USER_NEEDED

    def __str__(self) -> str:
        return "a whole replay"
