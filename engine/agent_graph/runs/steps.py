"""Taking a step or a claim on one Run, and giving up where attempts are spent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import require_key
from agent_graph.evaluator.projection import require_revision, revision_of
from agent_graph.evaluator.session.sets import EVERY, StateSet, every_if
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.runs.changes import with_change
from agent_graph.runs.deltas import merge_patched
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph.runs.log import AnyRun, RunLog, memory_of, moment, state_of, timestamp
from agent_graph.runs.memory import CLAIMED, GAVE_UP, STEPPED
from agent_graph.runs.migration import require_same_work
from agent_graph.runs.rules import ByNode, Prospects, TakenStep
from agent_graph_rulesets.language import Availability, Outcome, Resolution
from agent_graph_rulesets.ranking import rank
from agent_graph_rulesets.steps import Cause, Hold


@dataclass(frozen=True)
class StepReport:
    """What a host reports of a node's work. `said` has its `by` and `detail`, for the event."""

    key: str
    outcome: Outcome
    patch: Mapping[str, Json] = field(default_factory=dict)
    revision: str | None = None
    claim: int | None = None
    for_user: bool = True
    said: Mapping[str, Json] = field(default_factory=dict)


def with_step(
    run: AnyRun, program: AgentGraphProgram, report: StepReport, now: datetime | None = None
) -> AnyRun:
    now, memory = moment(now), memory_of(run)
    require_same_work(run, program)
    if report.claim and memory.settled_claims.get(report.claim) == (report.key, report.outcome):
        return run
    graph = RunGraph.of(program)
    node = graph.nodes[require_key(program, report.key)]
    lease = memory.leases.get(node.key)
    if report.claim is None:
        if report.revision is not None:
            require_revision(revision_of(program, state_of(run)), report.revision)
        hold = Hold.ANOTHERS if lease and now < lease.expires_at else Hold.NONE
    else:
        hold = Hold.OWN if lease and report.claim in lease.numbers else Hold.LAPSED
    prospects = prospects_of(run, program)
    _admit(run, prospects, node, hold, report)
    step = TakenStep(node, report.outcome, Cause.STEP, _askers(run, prospects, node, hold))
    return with_admitted_step(run, program, step, report, now)


def with_admitted_step(
    run: AnyRun, program: AgentGraphProgram, step: TakenStep, report: StepReport, now: datetime
) -> AnyRun:
    """The Run after a step that the rules allow, and after giving up on any spent node."""
    graph, detail = RunGraph.of(program), {**report.said, "attempts": {}}
    if report.patch:
        detail["keys"] = in_code_unit_order(report.patch)
    if report.claim:
        holder = memory_of(run).leases[report.key].holder
        detail = {"by": holder, **detail, "claim": report.claim}
    event = {"type": STEPPED, "node": report.key, "outcome": step.outcome.value, "detail": detail}
    facts = merge_patched(run.facts, report.patch)
    if schema := program.definitions.policy.facts:
        schema.require_fit(facts)
    run = with_change(run, graph, facts, event, now, step, report.patch)
    given_up: set[RunNode] = set()
    while giving_up := _next_to_give_up(run, program, given_up):
        given_up.add(node := giving_up.node)
        event = {"type": GAVE_UP, "node": node.key, "outcome": node.policy.then.value, "detail": {}}
        run = with_change(run, graph, run.facts, event, now, giving_up)
    return run


def with_claim(
    run: AnyRun,
    program: AgentGraphProgram,
    key: str | None,
    holder: str,
    seconds: float,
    now: datetime | None = None,
) -> AnyRun:
    """The Run after a claim. With no key and nothing to take, the Run is returned as it is."""
    now, memory, graph = moment(now), memory_of(run), RunGraph.of(program)
    require_same_work(run, program)
    prospects = prospects_of(run, program)
    held = {each for each, lease in memory.leases.items() if now < lease.expires_at}
    if key is None:
        free = [
            candidate
            for candidate, _ in prospects.offers
            if candidate.availability is Availability.IMMEDIATE
            and not (candidate.key in held or _if_spent(run, graph.nodes[candidate.key]))
        ]
        if not free:
            return run
        key = rank(free, revision_of(program, state_of(run)), 1)[0][1].key
    node, lease = graph.nodes[require_key(program, key)], memory.leases.get(key)
    is_renewal = lease and lease.holder == holder
    hold = (Hold.OWN if is_renewal else Hold.ANOTHERS) if key in held else Hold.NONE
    _admit(run, prospects, node, hold, None)
    detail: dict[str, Json] = {
        "by": holder,
        "attempt": memory.attempts.get(key, 0) + 1,
        "expiresAt": timestamp(now + timedelta(seconds=seconds)),
    }
    if askers := _askers(run, prospects, node, Hold.OWN if is_renewal else hold):
        detail["askers"] = [each.key for each in askers]
    return with_change(run, graph, run.facts, {"type": CLAIMED, "node": key, "detail": detail}, now)


def prospects_of(run: RunLog, program: AgentGraphProgram) -> Prospects:
    return Prospects(program, program.run(SingleState(state_of(run))))


def _admit(
    run: RunLog, prospects: Prospects, node: RunNode, hold: Hold, report: StepReport | None
) -> None:
    """Raise the rules' refusal of a step or, with no report, of a claim."""
    users = (each.key for each, _ in prospects.offers if each.resolution is Resolution.USER)
    needs_absent_user = bool(report and not report.for_user) and node.key in users
    outcome = report.outcome if report else None
    (rule,) = prospects.admission(node, outcome, _if_spent(run, node), hold, needs_absent_user)
    if rule.then.refusal:
        lease, (status,) = memory_of(run).leases.get(node.key), prospects.top.frame.result.status
        offered = listed(prospects.offered)
        message = rule.because.format(
            node=node.key,
            claim=report and report.claim,
            instead=f"offered now: {offered}" if offered else f"the status is {status}",
            holder=lease and f"{lease.holder} until {timestamp(lease.expires_at)}",
            then=node.policy.then,
        )
        raise AgentGraphError(rule.then.refusal, message)


def _askers(run: RunLog, prospects: Prospects, node: RunNode, hold: Hold) -> ByNode:
    """The nodes that sent this work back. Those of a claim count even if they no longer ask."""
    earlier = memory_of(run).leases[node.key].askers if hold is Hold.OWN else ()
    claimed = {source: EVERY for _, source in node.repeats_in if source.key in earlier}
    return {**claimed, **prospects.askers(node)}


def _next_to_give_up(
    run: RunLog, program: AgentGraphProgram, given_up: set[RunNode]
) -> TakenStep | None:
    if spent := [node for node in RunGraph.of(program).limited if _if_spent(run, node)]:
        prospects = prospects_of(run, program)
        for node in spent:
            if prospects.gives_up(node, EVERY, every_if(node in given_up)):
                return TakenStep(node, node.policy.then, Cause.GIVING_UP, prospects.askers(node))
    return None


def _if_spent(run: RunLog, node: RunNode) -> StateSet:
    limit = node.policy.attempts
    return every_if(limit and memory_of(run).attempts.get(node.key, 0) >= limit)
