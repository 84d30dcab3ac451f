"""Flow: from the masks of a chunk to what the rules decide, again as masks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agent_graph.batch.census import ChunkCounter, Mask, count_ledger
from agent_graph.batch.changed_runs import ChangedRuns
from agent_graph.batch.counts import Census
from agent_graph.batch.job import Job
from agent_graph.batch.lines import Warnings, null_warning, paths_that_must_exist, run_warning
from agent_graph.batch.read import ChunkRows
from agent_graph.core.errors import Diagnostic
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.decisions import diagnostics_of
from agent_graph.evaluator.agent_graphs.masks import first_row
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import Candidate
from agent_graph.evaluator.session.sets import NONE
from agent_graph.formats.schemas.properties import CONDITION
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.definitions import FactCheck
from agent_graph.records.explanation import DeadEnd
from agent_graph.search import goals
from agent_graph.search.conditions import Conditions
from agent_graph_rulesets.checks import ABSENT, Operator, find
from agent_graph_rulesets.language import Outcome, Status


@dataclass
class ChunkDecisions:
    """The Decisions of the `selected` rows. No mask here has any other row.

    `offers` are in the order of their standing. `stuck_at` has each blocked row's first dead end.
    `top` is the flow itself, which an execution graph does not have.
    """

    selected: Mask
    verdicts: dict[tuple[Status, Outcome | None], Mask] = field(default_factory=dict)
    offers: list[tuple[Candidate, Mask]] = field(default_factory=list)
    diagnostics: list[tuple[Diagnostic, Mask]] = field(default_factory=list)
    stuck_at: dict[DeadEnd, Mask] = field(default_factory=dict)
    census: Census = field(default_factory=Census)
    warnings: Warnings = field(default_factory=dict)
    top: Scope | None = None


class SetFlow:
    """Decides an Agent Graph's rows all at once, from masks for its `checks` and `authorities`."""

    def __init__(self, job: Job, program: AgentGraphProgram) -> None:
        self._job, self._program, self._selects = job, program, goals.every()
        own = program.compiled.checks.values()
        # The summary asks which checked facts exist, and a warning which required ones are null.
        self._exists = _checks_on((each.definition.path for each in own), Operator.EXISTS, True)
        self._is_null = _checks_on(paths_that_must_exist(program), Operator.EQUALS, None)
        self.checks = [*own, *self._exists.values(), *self._is_null.values()]
        self.authorities = list(program.compiled.authorities)
        self._changed_runs = ChangedRuns(program)
        if job.where:
            check_schema(job.where, CONDITION)
            self._selects = (conditions := Conditions(program, job.where)).goal(job.where.value, ())
            self.checks += conditions.checks
            self.authorities += conditions.authorities

    def decide(self, rows: ChunkRows) -> ChunkDecisions:
        top = self._program.run(rows.masks)
        selected: Mask = self._selects(top) & rows.states
        decided, result = ChunkDecisions(selected, top=top), top.frame.result
        for status, states in result.status.items():
            for outcome, ended in result.outcome.items():
                if both := selected & states & ended:
                    decided.verdicts[status, outcome] = both
        offers = self._program.decisions.offers(top)
        decided.offers = [(each, kept) for each, states in offers if (kept := states & selected)]
        decided.diagnostics = list(diagnostics_of(top.frame, selected))
        if self._job.table:
            decided.stuck_at = _first_dead_ends(top, selected)
        if self._job.counts:
            having = {path: rows.masks.passing(check) for path, check in self._exists.items()}
            decided.census = ChunkCounter(top, rows, having).census(selected, self._job.by)
        nulls: Any = ((rows.masks.passing(check), path) for path, check in self._is_null.items())
        lines = ((rows.chunk.first_line + first_row(mask), path) for mask, path in nulls if mask)
        if null := min(lines, default=None):
            decided.warnings |= null_warning(*null)
        if harm := self._changed_runs.first(rows, top):
            decided.warnings |= run_warning(*harm)
        return decided


def _checks_on(paths: Iterable[str], test: Operator, expected: Json) -> dict[str, CompiledCheck]:
    return {path: CompiledCheck(FactCheck(path, test, expected)) for path in paths}


def _first_dead_ends(top: Scope, selected: Mask) -> dict[DeadEnd, Mask]:
    first, left = {}, selected & top.frame.result.status.get(Status.BLOCKED, NONE)
    for end, states in dead_ends(top).items() if left else ():
        if here := states & left:
            first[end], left = here, left & ~here
    return first


class LedgerFlow:
    """Decides the rows of an execution graph, by replaying each ledger. It has no dead ends."""

    def __init__(self, job: Job) -> None:
        self._job, self._paths = job, job.checked_paths
        self.checks: list[CompiledCheck] = []
        self.authorities: list[str] = []

    def decide(self, rows: ChunkRows) -> ChunkDecisions:
        decided, program = ChunkDecisions(rows.states, defaultdict(int)), self._job.program
        offers: dict[object, tuple[Candidate, Mask]] = {}
        for row in rows.among(rows.states):
            state, bit = rows.state(row), 1 << row
            if self._job.counts:
                decision, trace = program.trace(state)
                count_ledger(decided.census, rows, row, self._job.by, decision, trace)
                found = {path: find(state.facts, path.split(".", 1)) for path in self._paths}
                decided.census.paths_seen.update(p for p in found if found[p] is not ABSENT)
            else:
                decision = program.decide(state)
            decided.verdicts[decision.status, decision.outcome] |= bit
            decided.diagnostics += [(each, bit) for each in decision.diagnostics]
            for each in decision.candidates:
                alike = each.key, each.standing
                offers[alike] = each, offers.get(alike, (each, 0))[1] | bit
        decided.offers = sorted(offers.values(), key=lambda offer: offer[0].standing)
        return decided
