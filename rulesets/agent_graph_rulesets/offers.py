"""Offers: which reached actions and Gates are candidates, and who may take them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import UNDECIDED, Availability, Outcome, Resolution, Rule, Term

outcome = Term("outcome", tuple(Outcome))
authority_held = Term("authority-held")


@dataclass(frozen=True)
class Offer:
    """How a node is offered. With no `availability`, it is not a candidate."""

    availability: Availability | None
    resolution: Resolution | None = None

    def __str__(self) -> str:
        return f"offered ({self.availability})" if self.availability else "not offered"


NOTHING_TO_DO = Rule(
    "nothing-to-do",
    when=[],
    then=Offer(None),
    because="only a node that is still to be done is offered",
)


@dataclass(frozen=True)
class ActionTable:
    family: ClassVar[str] = "actions"
    terms: ClassVar[tuple[Term, ...]] = (outcome, authority_held)

    def rules(self) -> Iterator[Rule[Offer]]:
        yield Rule(
            "action-offered",
            when=[outcome.is_(Outcome.PENDING)],
            then=Offer(Availability.IMMEDIATE),
            because="it is pending, so the host may do it now",
        )
        yield NOTHING_TO_DO

    def __str__(self) -> str:
        return "an action"


@dataclass(frozen=True)
class GateTable:
    """Whether a Gate is offered, and to whom. It is `delegatable` only if it names an authority."""

    family: ClassVar[str] = "gates"
    terms: ClassVar[tuple[Term, ...]] = (outcome, authority_held)

    delegatable: bool

    def rules(self) -> Iterator[Rule[Offer]]:
        obstacle = "this Gate cannot be delegated"
        for undecided in UNDECIDED:
            if self.delegatable:
                obstacle = "authority {authority} is not held"
                yield Rule(
                    "gate-delegated",
                    when=[outcome.is_(undecided), authority_held.is_(True)],
                    then=Offer(Availability.IMMEDIATE, Resolution.SESSION_AUTHORITY),
                    because="the host may decide: authority {authority} is held",
                )
            yield Rule(
                "gate-needs-user",
                when=[outcome.is_(undecided)],
                then=Offer(Availability.REQUIRES_USER, Resolution.USER),
                because=f"a user must decide: {obstacle}",
            )
        yield NOTHING_TO_DO

    def __str__(self) -> str:
        return "a delegatable Gate" if self.delegatable else "a Gate that only a user decides"
