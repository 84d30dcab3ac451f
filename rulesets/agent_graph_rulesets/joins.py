"""Joins: whether a node's incoming edges reach it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term

some_open = Term("some-open")
some_shut = Term("some-shut")


class Arrival(StrEnum):
    REACHED = "reached"
    WAITING = "not reached"


@dataclass(frozen=True)
class JoinTable:
    """A node with ordinary incoming edges. `join` is `all` or `any`."""

    family: ClassVar[str] = "joins"
    terms: ClassVar[tuple[Term, ...]] = (some_open, some_shut)

    join: str

    def rules(self) -> Iterator[Rule[Arrival]]:
        if self.join == "all":
            yield Rule(
                "join-all",
                when=[some_shut.is_(False)],
                then=Arrival.REACHED,
                because="every edge into it is open",
            )
        else:
            yield Rule(
                "join-any",
                when=[some_open.is_(True)],
                then=Arrival.REACHED,
                because="one open edge into it is enough",
            )
        yield Rule(
            "join-waits",
            when=[],
            then=Arrival.WAITING,
            because="an edge that it needs is not open",
        )

    def __str__(self) -> str:
        return f"a node with join: {self.join}"
