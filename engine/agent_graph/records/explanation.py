"""The Explanation record."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Json, Record
from agent_graph.records.checks import FactCheck
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.remedy import Remedy
from agent_graph.records.story import Story
from agent_graph_rulesets.checks import ABSENT, Operator
from agent_graph_rulesets.ranking import DecidedBy
from agent_graph_rulesets.words import Outcome


@dataclass(frozen=True, slots=True)
class FactInput(Record):
    """`operator` and `expected` are the check as written. `found` is `ABSENT` or a value."""

    fact: str
    holds: bool
    found: Json = field(metadata=INTERNAL)
    operator: Operator = field(default=Operator.EXISTS, metadata=INTERNAL)
    expected: Json = field(default=True, metadata=INTERNAL)

    def to_dict(self) -> dict[str, Json]:
        found = {} if self.found is ABSENT else {"found": self.found}
        return {"fact": self.fact, "holds": self.holds, **found, self.operator.value: self.expected}


@dataclass(frozen=True, slots=True)
class OutcomeInput(Record):
    """The outcome that a rule read. `outcome` is the state key that it is recorded under."""

    outcome: str
    recorded: Outcome | None = field(metadata=NULLABLE)


@dataclass(frozen=True, slots=True)
class AuthorityInput(Record):
    """An authority that a rule asked about."""

    authority: str
    held: bool


Input = FactInput | OutcomeInput | AuthorityInput


@dataclass(frozen=True, slots=True)
class Step(Record):
    """One firing. `node` is a state key, or None for the verdict on the whole Graph."""

    rule: str
    node: str | None = field(metadata=NULLABLE)
    conclusion: str
    because: str
    inputs: tuple[Input, ...]
    source: str


@dataclass(frozen=True, slots=True)
class DeadEnd(Record):
    """A node from which nothing follows. `check` is the first that fails there.

    With no `outcome` it is a join that only some of its edges reach.
    """

    node: str
    outcome: Outcome | None
    check: FactCheck | None = None

    @property
    def fact(self) -> str | None:
        """The path of the check that fails."""
        return self.check.path if self.check else None

    def to_dict(self) -> dict[str, Json]:
        """The JSON form, as the command line prints it."""
        fact = {"fact": self.fact} if self.check else {}
        return {"node": self.node, "outcome": self.outcome and self.outcome.value, **fact}


@dataclass(frozen=True)
class Explanation(Record):
    """Why the Evaluation is what it is. `str` gives it in words.

    For a Run, `history` has what its events add, such as why a node is offered again.
    """

    SCHEMA = "agent-graph.explanation.v1"

    evaluation: Evaluation
    node: str | None = field(metadata=NULLABLE)
    offered: bool
    steps: tuple[Step, ...]
    decided_by: DecidedBy | None = field(metadata=NULLABLE)
    blockers: tuple[str, ...]
    dead_ends: tuple[DeadEnd, ...]
    remedy: Remedy | None = field(metadata=NULLABLE)
    _narrate: Callable[[bool], Story] = field(metadata=INTERNAL, compare=False, repr=False)
    history: tuple[str, ...] = ()

    def story(self, *, unfold: bool = False) -> Story:
        """The explanation laid out for people. Long runs of finished nodes are folded."""
        story = self._narrate(bool(unfold))
        return replace(story, intro=(*self.history, *story.intro))

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes the two stories, and not the whole trace that they are told from."""
        stories = {unfold: self._narrate(unfold) for unfold in (False, True)}
        return {**vars(self), "_narrate": stories.__getitem__}

    def __str__(self) -> str:
        return str(self.story())
