"""A late answer is not taken for a new question, and a repeated one is taken once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.steps import TAKEN, Admission, offered

# About a change:
outdated = Term("outdated")  # the Run has moved on from the facts that it says it is about
says_what_about = Term("says-what-about")  # by `about`, a revision or a claim, or by being whole
for_stale_node = Term("for-stale-node")  # evidence from outside for a node that a lap made stale
old_digest = Term("old-digest")  # a digest from outside returns to a value that was left behind
interrupted = Term("interrupted")  # it is the first step of a node since a lap interrupted it

# About a node that a lap makes stale:
gate = Term("gate")
from_outside = Term("from-outside")  # no step started the lap

_ADVICE = "say which work it is about, with --about"


@dataclass(frozen=True)
class AnswerTable:
    """Whether it is certain that a change is about the present work."""

    family: ClassVar[str] = "answers"
    terms: ClassVar[tuple[Term, ...]] = (
        outdated,
        says_what_about,
        for_stale_node,
        old_digest,
        interrupted,
    )

    def rules(self) -> Iterator[Rule[Admission]]:
        ambiguous = Admission("answer-ambiguous")
        yield Rule(
            "about-other-work",
            when=[outdated.is_(True)],
            then=Admission("about-stale"),
            because="the change is about other work: {differences}",
        )
        yield Rule("about-this-work", [says_what_about.is_(True)], Admission(), "it says so")
        yield Rule(
            "late-evidence",
            when=[for_stale_node.is_(True)],
            then=ambiguous,
            because=f"{{late}} may be about the work from before a lap; {_ADVICE}",
        )
        yield Rule(
            "late-digest",
            when=[old_digest.is_(True)],
            then=ambiguous,
            because=f"{{returning}} had this value earlier, so it may be old news; {_ADVICE}",
        )
        yield Rule(
            "late-step",
            when=[interrupted.is_(True)],
            then=ambiguous,
            because="a lap began while {node} was offered, so this step may be about the earlier"
            f" work; {_ADVICE}, --revision or --claim",
        )
        yield TAKEN


@dataclass(frozen=True)
class InterruptionTable:
    """Whether someone may still be answering for the old work, when a lap makes a node stale."""

    family: ClassVar[str] = "interruptions"
    terms: ClassVar[tuple[Term, ...]] = (offered, gate, from_outside)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("never-asked", [offered.is_(False)], False, because="nobody was asked")
        yield Rule("open-question", [gate.is_(True)], True, because="a person may be deciding")
        yield Rule("unannounced", [from_outside.is_(True)], True, "its worker was not told")
        yield Rule("announced", [], False, because="the host that stepped knows of the lap")
