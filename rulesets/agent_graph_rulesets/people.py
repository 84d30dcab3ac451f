"""Separation of duties: the policy's `notBy` keeps people from passing their own work."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.steps import TAKEN, Admission

# About whoever claims a node that has `notBy`, or steps it as completed:
anonymous = Term("anonymous")  # they give no name
took_part = Term("took-part")  # they have taken a step of a node that `notBy` lists

# About such a node, in a change that is not its own step as completed:
proved = Term("proved")  # the change makes its satisfiedBy hold
unlisted = Term("unlisted")  # that rests on evidence that the policy's `observed` does not list
vouched = Term("vouched")  # it is recorded as completed, so somebody who may has passed it


@dataclass(frozen=True)
class PersonTable:
    """Whether this person may complete the node."""

    family: ClassVar[str] = "people"
    terms: ClassVar[tuple[Term, ...]] = (anonymous, took_part)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "nameless",
            when=[anonymous.is_(True)],
            then=Admission("same-person"),
            because="{node} may not be completed by whoever stepped {others}, so say who this is,"
            " with --by",
        )
        yield Rule(
            "own-work",
            when=[took_part.is_(True)],
            then=Admission("same-person"),
            because="{person} has stepped {others} in this Run, so somebody else must complete"
            " {node}",
        )
        yield TAKEN


@dataclass(frozen=True)
class UnsignedEvidenceTable:
    """Whether facts may complete the node, with nobody's name on them."""

    family: ClassVar[str] = "unsigned evidence"
    terms: ClassVar[tuple[Term, ...]] = (proved, unlisted, vouched)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "passed-by-nobody",
            when=[proved.is_(True), unlisted.is_(True), vouched.is_(False)],
            then=Admission("same-person"),
            because="these facts would complete {node}, and nothing shows that they come from"
            " somebody whom its notBy allows; step it with --by, or list its evidence in the"
            " policy's observed",
        )
        yield TAKEN
