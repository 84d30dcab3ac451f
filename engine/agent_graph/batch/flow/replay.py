"""The flow of an execution graph."""

from collections import defaultdict

from agent_graph.batch.flow.decided import Decided, Mask
from agent_graph.batch.job import Job
from agent_graph.batch.read.rows import Rows
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.program.decision import Candidate
from agent_graph_rulesets.checks import ABSENT, find


class Replay:
    """An execution graph replays each row's ledger in turn. It has no dead ends."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._paths = {path: path.split(".", 1) for path in job.checked_paths}
        self.checks: list[CompiledCheck] = []
        self.authorities: list[str] = []

    def decide(self, rows: Rows) -> Decided:
        decided, program = Decided(rows.states, defaultdict(int)), self._job.program
        offers: dict[object, tuple[Candidate, Mask]] = {}
        for row in rows.among(rows.states):
            state, bit = rows.state(row), 1 << row
            if self._job.counts:
                decision, trace = program.trace(state)
                decided.census.add_trace(decision, trace, rows.example(bit))
                decided.census.paths_seen.update(
                    path
                    for path, way in self._paths.items()
                    if find(state.facts, way) is not ABSENT
                )
            else:
                decision = program.decide(state)
            decided.verdicts[decision.status, decision.outcome] |= bit
            decided.diagnostics += [(each, bit) for each in decision.diagnostics]
            for each in decision.candidates:
                alike = each.key, each.standing
                offers[alike] = each, offers.get(alike, (each, 0))[1] | bit
        decided.offers = sorted(offers.values(), key=lambda offer: offer[0].standing)
        return decided
