"""Counts over a whole batch."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_graph.core.serialisation import Record


@dataclass(frozen=True)
class BatchSummary(Record):
    """`states` were evaluated and `errors` were bad lines. Each map has its largest count first."""

    states: int
    errors: int
    by_status: Mapping[str, int]
    by_node: Mapping[str, int]
    by_diagnostic: Mapping[str, int]
    by_error: Mapping[str, int]
