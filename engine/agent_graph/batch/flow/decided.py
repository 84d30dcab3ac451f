"""What either kind of graph decides for a chunk."""

from dataclasses import dataclass, field
from typing import Any

from agent_graph.batch.census import Census
from agent_graph.batch.read.options import Warnings
from agent_graph.core.errors import Diagnostic
from agent_graph.evaluator.program.decision import Candidate
from agent_graph.records.explanation import DeadEnd
from agent_graph_rulesets.words import Outcome, Status

Mask = Any  # an int, which the flow knows only as a StateSet


@dataclass
class Decided:
    """The Decisions of the `selected` rows. No mask here has any other row.

    `offers` are in the order of their standing. `stuck_at` has each blocked row's first dead end.
    """

    selected: Mask
    verdicts: dict[tuple[Status, Outcome | None], Mask] = field(default_factory=dict)
    offers: list[tuple[Candidate, Mask]] = field(default_factory=list)
    diagnostics: list[tuple[Diagnostic, Mask]] = field(default_factory=list)
    stuck_at: dict[DeadEnd, Mask] = field(default_factory=dict)
    census: Census = field(default_factory=Census)
    warnings: Warnings = field(default_factory=dict)
