"""Counts over a whole batch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from agent_graph.core.serialisation import Record

Tally = Counter[tuple[str, str | None, tuple[str, ...]]]
"""States by status, primary node and diagnostic codes."""


@dataclass(frozen=True)
class BatchSummary(Record):
    """`states` were evaluated and `errors` were bad lines. Each map has its largest count first."""

    states: int
    errors: int
    by_status: Mapping[str, int]
    by_node: Mapping[str, int]
    by_diagnostic: Mapping[str, int]
    by_error: Mapping[str, int]


def summarise(tally: Tally, errors: Counter[str]) -> BatchSummary:
    statuses, nodes, diagnostics = Counter[str](), Counter[str](), Counter[str]()
    for (status, node, codes), count in tally.items():
        statuses[status] += count
        nodes.update({node: count} if node else {})
        diagnostics.update(dict.fromkeys(codes, count))
    counts = (
        dict(sorted(each.items(), key=lambda item: (-item[1], item[0])))
        for each in (statuses, nodes, diagnostics, errors)
    )
    return BatchSummary(tally.total(), errors.total(), *counts)
