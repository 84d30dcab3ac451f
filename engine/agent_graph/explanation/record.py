"""The Explanation record."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Record
from agent_graph.evaluator.session.trace import Input
from agent_graph.explanation.story import Story
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.remedy import Remedy


@dataclass(frozen=True, slots=True)
class Step(Record):
    """One firing. `node` is a state key, or None for the verdict on the whole Graph."""

    rule: str
    node: str | None = field(metadata=NULLABLE)
    conclusion: str
    because: str
    inputs: tuple[Input, ...]
    source: str


@dataclass(frozen=True)
class Explanation(Record):
    """Why the Evaluation is what it is. `str` gives it in words."""

    SCHEMA = "agent-graph.explanation.v1"

    evaluation: Evaluation
    node: str | None = field(metadata=NULLABLE)
    offered: bool
    steps: tuple[Step, ...]
    decided_by: str | None = field(metadata=NULLABLE)
    blockers: tuple[str, ...]
    remedy: Remedy | None = field(metadata=NULLABLE)
    _narrate: Callable[[bool], Story] = field(metadata=INTERNAL, compare=False, repr=False)

    def story(self, *, unfold: bool = False) -> Story:
        """The explanation laid out for people. Long runs of finished nodes are folded."""
        return self._narrate(unfold)

    def __str__(self) -> str:
        return str(self.story())
