"""Taking a step, and giving up where attempts are spent."""

from agent_graph.core import durations
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.projection import require_revision
from agent_graph.evaluator.session.sets import EVERY, every_if
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.runs.commands import Step
from agent_graph.runs.deciding.draft import Draft, OneHead
from agent_graph.runs.deciding.proposal import Proposal
from agent_graph.runs.deciding.refusals import (
    admission_refusal,
    only_rule,
    person_refusal,
    require_acceptable,
    require_up_to_date,
)
from agent_graph.runs.deltas import fingerprint, merge_patched
from agent_graph.runs.events import GaveUp, Retried, Stepped, SteppedLate
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.receipts import Receipts, of_claim
from agent_graph.runs.rules import admission
from agent_graph.runs.rules.effects import Act
from agent_graph.runs.rules.heads import ByNode, satisfied
from agent_graph_rulesets.language import Outcome, Rule
from agent_graph_rulesets.steps import Admission, Cause, ClaimState


def was_taken(step: Step, head: Head, receipts: Receipts) -> bool:
    """Whether the Run has taken this very step under this claim."""
    # A step ends its claim, so one that is still open spares a store the lookup.
    if not step.claim or claim_state(_lease_brought(head, step)) is ClaimState.OPEN:
        return False
    earlier = receipts.get(of_claim(step.claim))
    match earlier and earlier.what:
        case Stepped(step.node, step.outcome, patch_digest=digest):
            return digest in (None, fingerprint(step.patch))
        case SteppedLate(step.node, step.outcome, patch) | Retried(step.node, step.outcome, patch):
            return fingerprint(patch) == fingerprint(step.patch)
    return False


def take_step(draft: Draft, graph: RunGraph, step: Step, revision: str) -> AgentGraphError | None:
    """`revision` is the Run's, if the step has one. A refusal that is logged is returned."""
    node = graph.node(step.node)
    run = draft.under(graph)
    lease = _lease_brought(draft.head, step)
    rule = _admission(run, node, step, lease)
    if rule.then.is_late:
        return _log_late(draft, run, node, step, rule)
    if step.claim is None:
        require_revision(revision, step.revision)
    if step.about:
        require_up_to_date(run.state.facts, step.about)
    if rule.then.is_taken:
        rule = only_rule(admission.of_outcome(run, node, step.outcome, step.for_user))
    if rule.then.refusal:
        raise admission_refusal(rule, run, node, step.outcome, step.claim)

    if lease and draft.by is None:
        draft.by = lease.holder
    if step.outcome is Outcome.COMPLETED and (refusal := person_refusal(draft, node, draft.by)):
        raise refusal

    cause = Cause.LATE_STEP if lease and lease.is_expired else Cause.STEP
    act = Act(node, step.outcome, cause, _askers(run, node, lease))
    proposal = Proposal(draft, graph, merge_patched(run.state.facts, step.patch), act, step.patch)
    says_what_about = bool(step.about or step.revision or lease)
    require_acceptable(draft, proposal, says_what_about=says_what_about, by_agent=step.by_agent)
    if admission.is_retried(run, node, step.outcome, cause):
        not_before = backoff_end(draft, node) if cause is Cause.STEP else None
        retried = Retried(node.key, step.outcome, step.patch, step.detail, step.claim, not_before)
        Proposal(draft, graph, act=admission.retrying(node, cause)).log(retried)
    else:
        stepped = Stepped(
            node.key,
            step.outcome,
            keys=in_code_unit_order(step.patch) or None,
            detail=step.detail,
            claim=step.claim,
            patch_digest=fingerprint(step.patch) if lease else None,
            authority=_authority_passing(run, node, step),
        )
        proposal.log(stepped)
    give_up(draft, graph)
    return None


def give_up(draft: Draft, graph: RunGraph) -> set[RunNode]:
    """Give up on each node for which that is due, in the order written. It returns those nodes."""
    given_up: set[RunNode] = set()
    while graph.limited and (node := _next_to_give_up(draft.under(graph), given_up)):
        given_up.add(node)
        proposal = Proposal(draft, graph, act=admission.giving_up(draft.under(graph), node))
        proposal.log(GaveUp(node.key, node.policy.then), is_own=False)
    return given_up


def backoff_end(draft: Draft, node: RunNode) -> str | None:
    """When the retry that is about to be counted may be claimed."""
    if not node.policy.backoff:
        return None
    doubled = node.policy.backoff * 2.0 ** draft.head.retries.get(node.key, 0)
    return draft.after(min(doubled, durations.LONGEST))


def claim_state(lease: Lease | None) -> ClaimState:
    if not lease:
        return ClaimState.SUPERSEDED
    return ClaimState.EXPIRED if lease.is_expired else ClaimState.OPEN


def _next_to_give_up(run: OneHead, given_up: set[RunNode]) -> RunNode | None:
    spent = filter(run.spent, run.graph.limited)  # so that most steps run the flow only once
    due = (node for node in spent if admission.gives_up(run, node, every_if(node in given_up)))
    return next(due, None)


def _lease_brought(head: Head, step: Step) -> Lease | None:
    lease = head.leases.get(step.node)
    return lease if lease and step.claim and lease.has_number(step.claim) else None


def _admission(run: OneHead, node: RunNode, step: Step, lease: Lease | None) -> Rule[Admission]:
    if step.claim is not None:
        return only_rule(admission.of_claimed_step(run, node, claim_state(lease)))
    seen_first = every_if(_was_seen_first(run, node, step))
    return only_rule(admission.of_unclaimed_step(run, node, step.outcome, seen_first))


def _was_seen_first(run: OneHead, node: RunNode, step: Step) -> bool:
    """Whether an agent reports work that facts completed while it was offered.

    Before its first step a Run does not note that, so there any node that facts complete counts.
    """
    if not (step.by_agent and step.outcome is Outcome.COMPLETED and satisfied(run, node)):
        return False
    return node.key in (run.head.seen_first if run.head.is_guarded else run.prospects.reached)


def _log_late(
    draft: Draft, run: OneHead, node: RunNode, step: Step, rule: Rule[Admission]
) -> AgentGraphError | None:
    refusal = None
    if rule.then.refusal:
        refusal = admission_refusal(rule, run, node, step.outcome, step.claim)
        draft.request = None  # a request that is refused has not been taken
    late = SteppedLate(
        node.key, step.outcome, step.patch, step.detail, step.claim, rule.then.refusal
    )
    Proposal(draft, run.graph).log(late)
    return refusal


def _askers(run: OneHead, node: RunNode, lease: Lease | None) -> ByNode:
    """A claim remembers which nodes sent the work back, even if facts have changed since."""
    askers = run.prospects.askers(node)
    if not (lease and lease.claim.askers):
        return askers
    return {**{judge: EVERY for judge in node.judges if judge.key in lease.claim.askers}, **askers}


def _authority_passing(run: OneHead, node: RunNode, step: Step) -> str | None:
    """The authority by which a Gate is passed, if it needs no user."""
    authority = node.definition.gate.delegated_by if node.definition.gate else None
    is_passed = step.outcome is Outcome.COMPLETED and authority in run.state.authorities
    return authority if is_passed else None
