"""The Explanation record: the firings behind an answer, a remedy, and the story told from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Json, Record
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.definitions import FactCheck
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, Operator
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.ranking import DecidedBy

ANY_VALUE, ANOTHER_VALUE = "<any value>", "<another value>"
"""What a remedy gives to a fact that must exist, when no check says with which value."""


@dataclass(frozen=True)
class Change(Record):
    """One change of a remedy. `name` is a fact's path, an outcome's state key or an authority.

    `other_than` are the values that `"<another value>"` in the `value` must not be.
    """

    op: Literal["set", "remove"]
    part: Literal["fact", "outcome", "authority"]
    name: str
    value: Json = None
    other_than: tuple[Json, ...] = field(default=(), metadata=INTERNAL, compare=False)

    def to_dict(self) -> dict[str, Json]:
        has_value = self.op == "set" and self.part != "authority"
        return {"op": self.op, self.part: self.name, **({"value": self.value} if has_value else {})}

    def __str__(self) -> str:
        if self.part == "authority":
            return f"{'grant' if self.op == 'set' else 'withdraw'} authority {self.name}"
        if self.part == "outcome":
            if self.op == "set":
                return f"record {self.name} as {self.value}"
            return f"remove the recorded outcome of {self.name}"
        if self.op == "set":
            barred = " or ".join(compact_json(each) for each in self.other_than)
            note = f" (anything but {barred})" if barred else ""
            return f"set {self.name} = {compact_json(self.value)}{note}"
        return f"remove the fact {self.name}"


@dataclass(frozen=True)
class Remedy(Record):
    """Changes that get a node offered, none of them needless. `state` has them all made."""

    changes: tuple[Change, ...]
    state: State


_WIDEST_NAME = 40


@dataclass(frozen=True)
class Row:
    """One node in a Story. A `routine` row is a finished node that is only on the way.

    A row that `blocks` is in the way of the answer. A row with `folded` rows stands for them.
    """

    name: str
    word: str
    notes: tuple[str, ...]
    routine: bool = False
    blocks: bool = False
    folded: tuple["Row", ...] = ()


@dataclass(frozen=True)
class Story:
    """An explanation laid out for people. The rows that block come first."""

    headline: str
    intro: tuple[str, ...]
    rows: tuple[Row, ...]
    closing: tuple[str, ...]

    def sections(self) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
        """The lines of the `table`, under their headings. If no row blocks, there is none."""
        names = min(max((len(row.name) for row in self.rows), default=0), _WIDEST_NAME)
        words = max((len(row.word) for row in self.rows), default=0)
        for blocks, rows in groupby(self.rows, lambda row: row.blocks):
            heading = "In the way:" if blocks else "On the way:" if self.rows[0].blocks else ""
            lines = []
            for row in rows:
                lines.append((row.name.ljust(names), row.word.ljust(words), row.notes[0]))
                lines += [(" " * names, " " * words, note) for note in row.notes[1:]]
            yield heading, lines

    def table(self) -> Iterator[tuple[str, str, str]]:
        """Name, word and note of each line, with the first two padded to their columns."""
        return (line for _, lines in self.sections() for line in lines)

    def __str__(self) -> str:
        text = [self.headline, *self.intro]
        for heading, lines in self.sections():
            text += [*filter(None, [heading]), *("  " + "  ".join(line) for line in lines)]
        return "\n".join([*text, *self.closing])


@dataclass(frozen=True, slots=True)
class FactInput(Record):
    """A fact check that a rule read, as it is written. `found` is the fact's value, or `ABSENT`."""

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
        """A copy keeps the folded and the unfolded story, and not the trace behind them."""
        stories = {unfold: self._narrate(unfold) for unfold in (False, True)}
        return {**vars(self), "_narrate": stories.__getitem__}

    def __str__(self) -> str:
        return str(self.story())
