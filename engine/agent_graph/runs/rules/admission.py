"""Which steps and claims a Run takes, and when it gives up on a node."""

from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    Partition,
    StateSet,
    every_if,
    grouped,
    union,
    union_by_key,
)
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Act, Edit
from agent_graph.runs.rules.heads import ByPath, Heads, offered, satisfied
from agent_graph.runs.rules.tables import Verdicts, split, where_true
from agent_graph_rulesets.claims import ClaimTable, Expiry, ExpiryTable
from agent_graph_rulesets.evidence import SourceTable
from agent_graph_rulesets.language import Outcome, Resolution
from agent_graph_rulesets.retries import RetryTable
from agent_graph_rulesets.steps import (
    Cause,
    ClaimedStepTable,
    ClaimState,
    DeadlineTable,
    GivingUpTable,
    OutcomeTable,
    UnclaimedStepTable,
)


def of_unclaimed_step(
    heads: Heads, node: RunNode, outcome: Outcome, seen_first: StateSet = NONE
) -> Verdicts:
    concedes = every_if(outcome is node.policy.then)
    terms = offered(heads, node), heads.held(node), seen_first, heads.spent(node), concedes
    return split(UnclaimedStepTable, heads.prospects.cancelled, *terms)


def of_claimed_step(heads: Heads, node: RunNode, claim: ClaimState) -> Verdicts:
    effect = every_if(node.is_external), every_if(node.leaves_doubt)
    return split(ClaimedStepTable, {claim: EVERY}, heads.prospects.finished, *effect)


def of_outcome(heads: Heads, node: RunNode, outcome: Outcome, for_user: bool = True) -> Verdicts:
    needs_user = NONE
    if not for_user:
        offers = heads.prospects.offers
        needs_user = union(
            s for c, s in offers if c.key == node.key and c.resolution is Resolution.USER
        )
    handled = every_if(outcome in node.reportable_outcomes)
    concedes = every_if(outcome is node.policy.then)
    return split(OutcomeTable, needs_user, handled, heads.spent(node), concedes)


def of_claim(
    heads: Heads, node: RunNode, own_lease: StateSet = NONE, backing_off: StateSet = NONE
) -> Verdicts:
    terms = offered(heads, node), heads.held(node), own_lease, backing_off
    return split(ClaimTable, heads.prospects.cancelled, *terms)


def of_sources(heads: Heads, edit: Edit, act: Act | None, by_agent: bool = False) -> Verdicts:
    """Whether the evidence of a step or, with no `act`, of an observation is in order."""
    foreign = union(foreign_evidence(heads, edit, act).values())
    if not act:
        return split(SourceTable, NONE, foreign, NONE, NONE, NONE)
    never_observed = agent_lacks_proof = NONE
    if act.outcome is Outcome.COMPLETED and act.node.checks:
        for check in act.node.checks:
            path = check.definition.path
            if not heads.graph.is_observed(path) and path in act.node.evidence:
                never_observed |= ~edit.facts.passing(check)
        agent_lacks_proof = ~satisfied(edit.facts, act.node) if by_agent else NONE
    handles_unverified = every_if(Outcome.UNVERIFIED in act.node.listed_outcomes)
    terms = foreign, NONE, never_observed, agent_lacks_proof, handles_unverified
    return split(SourceTable, *terms)


def foreign_evidence(heads: Heads, edit: Edit, act: Act | None) -> ByPath:
    """The evidence that the edit alters, and that its sender may not."""
    graph = heads.graph
    may_alter = act.node.own_paths.__contains__ if act else graph.is_observed
    return {
        path: states
        for path, states in union_by_key(edit.given, edit.withdrawn).items()
        if states and path in graph.nodes_by_evidence_path and not may_alter(path)
    }


def is_retried(heads: Heads, node: RunNode, outcome: Outcome, cause: Cause) -> StateSet:
    """Where a step is tried again, and not recorded."""
    if outcome is not Outcome.FAILED:
        return NONE
    return where_true(RetryTable, heads.retries(node), every_if(cause is Cause.LATE_STEP))


def retrying(node: RunNode, cause: Cause) -> Act:
    """It records nothing and starts no lap, so whatever had the node offered still does."""
    return Act(node, None, cause, is_retried=True)


def expiry_of(heads: Heads, node: RunNode) -> Partition[Expiry]:
    terms = heads.prospects.finished, every_if(node.leaves_doubt)
    rules = split(ExpiryTable, *terms, heads.retries(node))
    return grouped((rule.then, states) for rule, states in rules.items())


def expiring(heads: Heads, node: RunNode, expiry: Expiry) -> Act:
    """The end of a lease. To record an outcome starts a lap if one is due, as a step would."""
    if expiry in (Expiry.UNVERIFIED, Expiry.FAILED):
        return Act(node, Outcome(expiry), Cause.EXPIRY, heads.prospects.askers(node))
    return Act(node, None, Cause.EXPIRY, is_retried=expiry is Expiry.RETRIED)


def is_left_waiting(heads: Heads, node: RunNode) -> StateSet:
    """Where the time of a node that has a deadline is running."""
    return where_true(DeadlineTable, offered(heads, node), heads.held(node))


def gives_up(heads: Heads, node: RunNode, given_up: StateSet) -> StateSet:
    terms = offered(heads, node), heads.spent(node), heads.held(node), given_up
    return where_true(GivingUpTable, *terms)


def giving_up(heads: Heads, node: RunNode) -> Act:
    return Act(node, node.policy.then, Cause.GIVING_UP, heads.prospects.askers(node))
