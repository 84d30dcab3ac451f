"""Settling: which outcome a node has, once it is reached."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Outcome, Rule, Status, Term

ready = Term("ready")  # its requiresFacts hold
satisfied = Term("satisfied")  # its satisfiedBy holds
recorded = Term("recorded", (None, *Outcome))
child_status = Term("child-status", (None, *Status))
child_outcome = Term("child-outcome", (None, *Outcome))


@dataclass(frozen=True)
class Settled:
    outcome: Outcome
    diagnostic: str | None = None

    def __str__(self) -> str:
        return self.outcome


SUBGRAPH_COMPLETE = "subgraph-complete"
REQUIRED_FACTS_MISSING = Rule(
    "required-facts-missing",
    when=[ready.is_(False)],
    then=Settled(Outcome.BLOCKED, "required-fact-missing"),
    because="the facts that it requires do not hold",
)
PROVEN_BY_FACTS = Rule(
    "proven-by-facts",
    when=[satisfied.is_(True)],
    then=Settled(Outcome.COMPLETED),
    because="the facts show that it is done",
)
UNPROVEN_CLAIM = Rule(
    "unproven-claim",
    when=[satisfied.is_(False), recorded.is_(Outcome.COMPLETED)],
    then=Settled(Outcome.UNVERIFIED),
    because="it was recorded as completed, but the facts do not show it",
)
NOT_DONE_YET = Rule(
    "not-done-yet",
    when=[],
    then=Settled(Outcome.PENDING),
    because="no outcome is recorded for it",
)


@dataclass(frozen=True)
class NodeTable:
    """An action, a gate or a terminal."""

    family: ClassVar[str] = "settling"
    terms: ClassVar[tuple[Term, ...]] = (ready, satisfied, recorded)

    requires_facts: bool
    satisfied_by_facts: bool
    terminal_outcome: Outcome | None

    def rules(self) -> Iterator[Rule[Settled]]:
        if self.requires_facts:
            yield REQUIRED_FACTS_MISSING
        if self.satisfied_by_facts:
            yield PROVEN_BY_FACTS
            yield UNPROVEN_CLAIM
        for outcome in Outcome:
            if not (self.satisfied_by_facts and outcome is Outcome.COMPLETED):
                yield Rule(
                    "recorded-outcome",
                    when=[recorded.is_(outcome)],
                    then=Settled(outcome),
                    because=f"it was recorded as {outcome}",
                )
        if self.terminal_outcome:
            yield Rule(
                "terminal-outcome",
                when=[],
                then=Settled(self.terminal_outcome),
                because=f"it is a terminal, whose outcome is {self.terminal_outcome}",
            )
        else:
            yield NOT_DONE_YET

    def __str__(self) -> str:
        subject = f"a {self.terminal_outcome} terminal" if self.terminal_outcome else "a node"
        fields = {"requiresFacts": self.requires_facts, "satisfiedBy": self.satisfied_by_facts}
        present = " and ".join(name for name, given in fields.items() if given)
        return f"{subject} with {present or 'no fact checks'}"


@dataclass(frozen=True)
class SubgraphTable:
    """A node that calls another Graph. What is recorded for the node itself plays no part."""

    family: ClassVar[str] = "subgraphs"
    terms: ClassVar[tuple[Term, ...]] = (ready, child_status, child_outcome)

    requires_facts: bool

    def rules(self) -> Iterator[Rule[Settled]]:
        if self.requires_facts:
            yield REQUIRED_FACTS_MISSING
        for outcome in Outcome:
            yield Rule(
                SUBGRAPH_COMPLETE,
                when=[child_status.is_(Status.COMPLETE), child_outcome.is_(outcome)],
                then=Settled(outcome),
                because=f"its Subgraph ended as {outcome}",
            )
        yield Rule(
            "subgraph-error",
            when=[child_status.is_(Status.ERROR)],
            then=Settled(Outcome.FAILED),
            because="its Subgraph ended in an error",
        )
        yield Rule(
            "subgraph-waiting",
            when=[child_status.is_(Status.WAITING_USER)],
            then=Settled(Outcome.WAITING_USER),
            because="its Subgraph waits for a user",
        )
        yield Rule(
            "subgraph-unfinished",
            when=[],
            then=Settled(Outcome.PENDING),
            because="its Subgraph has not ended",
        )

    def __str__(self) -> str:
        return "a subgraph node" + (" with requiresFacts" if self.requires_facts else "")
