"""Repeats: what a matching repeat edge does to its target, which it always reaches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.settling import ready
from agent_graph_rulesets.words import Outcome


@dataclass(frozen=True)
class Repeated:
    """`outcome` replaces the target's own. None leaves the target to settle as usual."""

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
