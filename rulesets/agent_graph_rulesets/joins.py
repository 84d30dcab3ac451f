"""Joins: whether a node's incoming edges reach it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term


class Join(StrEnum):
    """How many of its incoming edges a node needs."""

    ALL = "all"
    ANY = "any"


class Arrival(StrEnum):
    REACHED = "reached"
    WAITING = "not reached"


@dataclass(frozen=True)
class Quorum(Term):
    """True if at least `fewest` of the node's incoming edges are open. None means all of them."""

    fewest: int | None = None


all_open = Quorum("all-open")
some_open = Quorum("some-open", fewest=1)


@dataclass(frozen=True)
class JoinTable:
    """A node with ordinary incoming edges."""

    family: ClassVar[str] = "joins"

    join: Join

    @property
    def terms(self) -> tuple[Quorum]:
        return (self._condition()[0],)

    def rules(self) -> Iterator[Rule[Arrival]]:
        quorum, because = self._condition()
        yield Rule(
            f"join-{self.join}", when=[quorum.is_(True)], then=Arrival.REACHED, because=because
        )
        yield Rule(
            "join-waits", when=[], then=Arrival.WAITING, because="an edge that it needs is not open"
        )

    def _condition(self) -> tuple[Quorum, str]:
        match self.join:
            case Join.ALL:
                return all_open, "every edge into it is open"
            case Join.ANY:
                return some_open, "one open edge into it is enough"

    def __str__(self) -> str:
        return f"a node with join: {self.join}"
