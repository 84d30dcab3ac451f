"""Edges: whether an edge lets the work through, and what a repeat edge does to its target."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Outcome, Rule, Term
from agent_graph_rulesets.settling import ready

source = Term("source", tuple(Outcome))


@dataclass(frozen=True)
class Passage:
    """An edge is open, by its source's `outcome`, or is shut, with None."""

    outcome: Outcome | None

    def __str__(self) -> str:
        return "open" if self.outcome else "shut"


@dataclass(frozen=True)
class EdgeTable:
    """An edge of any kind, repeat edges included."""

    family: ClassVar[str] = "edges"
    terms: ClassVar[tuple[Term, ...]] = (source,)

    outcomes: frozenset[Outcome]

    def rules(self) -> Iterator[Rule[Passage]]:
        for outcome in sorted(self.outcomes):
            yield Rule(
                "edge-matches",
                when=[source.is_(outcome)],
                then=Passage(outcome),
                because=f"{{source}} is {outcome}, which opens its edge to {{target}}",
            )
        yield Rule(
            "edge-shut",
            when=[],
            then=Passage(None),
            because=f"the edge to {{target}} needs {{source}} to be {self._wanted}",
        )

    @property
    def _wanted(self) -> str:
        return " or ".join(sorted(self.outcomes))

    def __str__(self) -> str:
        return f"an edge on {self._wanted}"


@dataclass(frozen=True)
class Repeated:
    """`outcome` overrides the target's own outcome. With None, the target settles as usual."""

    outcome: Outcome | None

    def __str__(self) -> str:
        return self.outcome or "reached"


@dataclass(frozen=True)
class RepeatTable:
    family: ClassVar[str] = "repeats"
    terms: ClassVar[tuple[Term, ...]] = (ready,)

    def rules(self) -> Iterator[Rule[Repeated]]:
        yield Rule(
            "repeat-rearms",
            when=[ready.is_(True)],
            then=Repeated(Outcome.PENDING),
            because="the repeat edge from {source} asks for it again",
        )
        yield Rule(
            "repeat-held-back",
            when=[ready.is_(False)],
            then=Repeated(None),
            because="the repeat edge from {source} leads here, but the facts it requires fail",
        )

    def __str__(self) -> str:
        return "the target of a matching repeat edge"
