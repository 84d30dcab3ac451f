"""What a batch asks of each chunk, and what it gets back. Both can be sent to another process."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agent_graph.evaluator.program.interface import Program
from agent_graph.records.batch import BatchSummary


@dataclass(frozen=True)
class Job:
    """All that a worker needs: it does not have to see the Provider's folder."""

    program: Program
    routes: bool
    explain: bool
    workspace: Path


Tally = Counter[tuple[str, str | None, tuple[str, ...]]]
"""States by status, primary node and diagnostic codes."""


class Answers:
    def __init__(self) -> None:
        self.output = b""
        self.tally = Tally()
        self.errors = Counter[str]()
        self.outcome_keys: dict[str, object] = {}  # those that the states used, in order


def summarise(tally: Tally, errors: Counter[str]) -> BatchSummary:
    statuses, nodes, diagnostics = Counter[str](), Counter[str](), Counter[str]()
    for (status, node, codes), count in tally.items():
        statuses[str(status)] += count
        nodes.update({node: count} if node else {})
        diagnostics.update(dict.fromkeys(codes, count))
    counts = (
        dict(sorted(each.items(), key=lambda item: (-item[1], item[0])))
        for each in (statuses, nodes, diagnostics, errors)
    )
    return BatchSummary(tally.total(), errors.total(), *counts)
