"""The counts of a chunk, which add up to those of a batch."""

from collections import Counter
from dataclasses import dataclass, field

from agent_graph.batch.lines import Warnings
from agent_graph.batch.piles import Piles
from agent_graph.core import limits
from agent_graph.evaluator.session.trace import EdgeKey


@dataclass
class Census:
    """Where a batch's states are. `gate_reasons` say why each Gate needs a user."""

    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    offered: Counter[str] = field(default_factory=Counter)
    taken: Counter[EdgeKey] = field(default_factory=Counter)
    piles: Piles = field(default_factory=Piles)
    groups: dict[str, Piles] = field(default_factory=dict)  # by the JSON of a field's value
    gate_reasons: dict[str, str] = field(default_factory=dict)
    paths_seen: set[str] = field(default_factory=set)

    def add(self, later: "Census") -> None:
        for name in ("outcomes", "offered", "taken", "paths_seen"):
            getattr(self, name).update(getattr(later, name))
        self.piles.add(later.piles)
        for value, piles in later.groups.items():
            self.groups.setdefault(value, Piles()).add(piles)
        if len(self.groups) > limits.GROUPS.most:
            raise limits.GROUPS.exceeded("the field to split by")
        self.gate_reasons = later.gate_reasons | self.gate_reasons


@dataclass
class ChunkResult:
    """The answers and counts of one chunk or, with no output, the counts of all chunks so far."""

    output: bytes = b""
    lines: int = 0
    by_status: Counter[str] = field(default_factory=Counter)
    by_node: Counter[str] = field(default_factory=Counter)
    by_diagnostic: Counter[str] = field(default_factory=Counter)
    by_error: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, str] = field(default_factory=dict)
    census: Census = field(default_factory=Census)
    outcome_keys: dict[str, object] = field(default_factory=dict)  # those that may name no node
    column_kinds: set[tuple[int, str]] = field(default_factory=set)  # what Parquet has to hold
    warnings: Warnings = field(default_factory=dict)

    def add(self, later: "ChunkResult") -> None:
        self.lines += later.lines
        self.by_status += later.by_status
        self.by_node += later.by_node
        self.by_diagnostic += later.by_diagnostic
        self.by_error += later.by_error
        self.first_errors = later.first_errors | self.first_errors
        self.census.add(later.census)
