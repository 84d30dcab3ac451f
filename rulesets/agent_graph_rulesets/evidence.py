"""Evidence proves one piece of work: who may give it, and which of it does not count."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.steps import TAKEN, Admission, external

# About a change:
of_another_node = Term("of-another-node")  # a step alters evidence that only other nodes name
unobserved = Term("unobserved")  # it alters, from outside, evidence that `observed` does not list
never_observed = Term("never-observed")  # `completed` lacks evidence that `observed` does not list
agent_lacks_proof = Term("agent-lacks-proof")  # an agent's `completed` fails the satisfiedBy
handles_unverified = Term("handles-unverified")  # an edge of the node lists unverified

# About a path of a node's evidence, where a step that is not `completed` would leave it satisfied:
in_patch = Term("in-patch")  # the step gives it a new value
others_in_patch = Term("others-in-patch")  # the step gives a new value to some of that evidence
shared = Term("shared")  # another node names it too

# About a node downstream of a digest that gets its first value:
reached = Term("reached")
recorded = Term("recorded")  # it has a recorded outcome


@dataclass(frozen=True)
class SourceTable:
    """Whether a change gives the evidence that it should, and no other."""

    family: ClassVar[str] = "sources of evidence"
    terms: ClassVar[tuple[Term, ...]] = (
        of_another_node,
        unobserved,
        never_observed,
        agent_lacks_proof,
        handles_unverified,
    )

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule(
            "evidence-of-another-node",
            when=[of_another_node.is_(True)],
            then=Admission("evidence-foreign"),
            because="a step of {node} may not alter {foreign}, the evidence of {owners}; leave it"
            " out of the patch",
        )
        yield Rule(
            "evidence-not-observed",
            when=[unobserved.is_(True)],
            then=Admission("evidence-foreign"),
            because="the policy's observed does not list {foreign}, so it comes only with a step of"
            " {owners}",
        )
        yield Rule(
            "evidence-will-not-come",
            when=[never_observed.is_(True)],
            then=Admission("evidence-missing"),
            because="{node} is completed only if {lacking}, and the policy's observed lets that"
            " come only with this step; put it in the patch, or report {otherwise}",
        )
        yield Rule(
            "agent-waits-for-evidence",
            when=[agent_lacks_proof.is_(True), handles_unverified.is_(False)],
            then=Admission("evidence-missing"),
            because="{node} is completed only once the host observes that {lacking}; report it"
            " then, or report {otherwise}",
        )
        yield TAKEN


@dataclass(frozen=True)
class ContraryEvidenceTable:
    """Whether evidence is set aside, so that a reported outcome other than `completed` stands."""

    family: ClassVar[str] = "contrary evidence"
    terms: ClassVar[tuple[Term, ...]] = (in_patch, others_in_patch, shared)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("contrary-patch", [in_patch.is_(True)], True, "it would overrule the report")
        yield Rule("not-needed", [others_in_patch.is_(True)], False, "the rest is not enough")
        yield Rule("shared", [shared.is_(True)], False, because="another node needs it")
        yield Rule("contrary-fact", [], True, because="it came before the report that overrules it")


@dataclass(frozen=True)
class EarlyEvidenceTable:
    """Whether a node's evidence is older than the work that it is about."""

    family: ClassVar[str] = "early evidence"
    terms: ClassVar[tuple[Term, ...]] = (reached, recorded, external)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("reached", [reached.is_(True)], False, because="it did not wait for that work")
        yield Rule("recorded", [recorded.is_(True)], False, because="its outcome vouches for it")
        yield Rule("external", [external.is_(True)], False, because="what was done stays done")
        yield Rule("too-early", [], True, because="it came before the work")
