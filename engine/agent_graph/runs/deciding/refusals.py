"""Holding a step or an observation to the rules, and wording a refusal."""

from collections.abc import Iterable, Iterator

from agent_graph.core.errors import AgentGraphError, Diagnostic
from agent_graph.core.keys import is_within
from agent_graph.core.text import listed, shortened
from agent_graph.formats.files.json_text import compact_json
from agent_graph.runs.commands import Facts
from agent_graph.runs.deciding.draft import Draft, OneHead, OneState
from agent_graph.runs.deciding.proposal import Proposal
from agent_graph.runs.deltas import fingerprint, is_same, leaves, value_at
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.receipts import of_person, of_value
from agent_graph.runs.rules import admission, signatures
from agent_graph.runs.rules.hazards import Hazards, Rollback, reopens
from agent_graph.runs.rules.tables import Verdicts, fired, refusal_of
from agent_graph_rulesets.answers import AnswerTable
from agent_graph_rulesets.checks import ABSENT, find
from agent_graph_rulesets.guarantees import GuaranteeTable
from agent_graph_rulesets.language import Outcome, Rule
from agent_graph_rulesets.people import PersonTable
from agent_graph_rulesets.steps import Admission

_LONGEST_VALUE = 80


def require_up_to_date(facts: Facts, about: Facts) -> None:
    """Raise `about-stale` if the Run's facts are no longer those that the sender saw."""
    differences = list(_differences(facts, about))
    rule = fired(AnswerTable, bool(differences), True, False, False, False)
    if rule.then.refusal:
        raise refusal_of(rule, differences=listed(differences))


def require_acceptable(
    draft: Draft, proposal: Proposal, *, says_what_about: bool, by_agent: bool = False
) -> None:
    """Raise the first refusal of a step that is admitted, or of an observation."""
    if proposal.before.is_cancelled:
        require_same_ending(proposal.before, proposal.after)
    _require_own_evidence(proposal, by_agent)
    if proposal.graph.signed:
        require_signed(signatures.of_change(proposal.effects, proposal.after))
    if schema := proposal.graph.policy.facts:
        schema.require_fit(proposal.patched)
    _require_guarantees(proposal)
    _require_unambiguous(draft, proposal, says_what_about)
    if schema and proposal.effects.set_aside:
        schema.require_fit(proposal.after.state.facts)


def require_same_ending(before: OneHead, after: OneState) -> None:
    """The first of the guarantees alone. A cancelled Run's ending is all that it had to offer."""
    ending: str | None = before.ending
    is_altered = bool(reopens(before, after))
    if before.is_cancelled:
        ending = "cancelled"
        is_altered = _answer(OneState(before.graph, before.head.entry, before.state)) != _answer(
            after
        )
    rule = fired(GuaranteeTable, is_altered, *[False] * 5)
    if rule.then.refusal:
        raise refusal_of(rule, ending=ending)


def require_signed(verdicts: Iterable[tuple[RunNode, Verdicts]]) -> None:
    for node, (rule,) in verdicts:
        if rule.then.refusal:
            raise refusal_of(rule, node=node.key)


def person_refusal(draft: Draft, node: RunNode, name: str | None) -> AgentGraphError | None:
    """Why this person may not complete the node, if its `notBy` forbids that."""
    if not node.policy.not_by:
        return None
    name = (name or "").strip()
    own = [
        key
        for key, logged_as in draft.head.stepped_as.items()
        if any(is_within(key, other) for other in node.policy.not_by)
        if any(draft.receipts.get(of_person(each, name)) for each in logged_as)
    ]
    rule = fired(PersonTable, not name, bool(own))
    if not rule.then.refusal:
        return None
    return refusal_of(rule, node=node.key, person=name, others=listed(own or node.policy.not_by))


def failures_in_words(rollbacks: Iterable[Rollback]) -> str:
    return listed(f"{node.key} failed and {rollback.key} is due" for node, rollback in rollbacks)


def admission_refusal(
    rule: Rule[Admission],
    run: OneHead,
    node: RunNode,
    outcome: Outcome | None = None,
    claim: int | None = None,
) -> AgentGraphError:
    """The error for a step or a claim that is not admitted."""
    lease = run.head.leases.get(node.key)
    offered = listed(run.prospects.offered)
    (status,) = run.prospects.status
    return refusal_of(
        rule,
        node=node.key,
        outcome=outcome,
        claim=claim,
        accepted=" or ".join(node.reportable_outcomes),
        instead=f"offered now: {offered}" if offered else f"the status is {status}",
        holder=lease and f"{lease.holder} until {lease.claim.expires_at}",
        then=node.policy.then,
        not_before=run.head.not_before.get(node.key),
    )


def only_rule(verdicts: Verdicts) -> Rule[Admission]:
    (rule,) = verdicts
    return rule


def _answer(run: OneState) -> object:
    """What an Evaluation says, whatever its revision."""
    prospects = run.prospects
    return {*prospects.status}, run.ending, {each for each, _ in prospects.offers}


def _require_own_evidence(proposal: Proposal, by_agent: bool) -> None:
    before = proposal.before
    edit = proposal.edit
    act = proposal.act
    rule = only_rule(admission.of_sources(before, edit, act, by_agent))
    if not rule.then.refusal:
        return
    foreign = admission.foreign_evidence(before, edit, act)
    owners = (node for path in foreign for node in proposal.graph.nodes_by_evidence_path[path])
    fields = {"foreign": listed(foreign), "owners": _keys(owners)}
    if act:
        failing = (check.definition for check in act.node.checks if not edit.facts.passing(check))
        fields["lacking"] = listed(f"{check.path} {check.wording}" for check in failing)
        fields["otherwise"] = " or ".join(act.node.reportable_outcomes[1:])
        fields["node"] = act.node.key
    raise refusal_of(rule, **fields)


def _require_guarantees(proposal: Proposal) -> None:
    hazards = Hazards(proposal.effects, proposal.after)
    rule = only_rule(hazards.verdicts)
    if not rule.then.refusal:
        return
    altered = {**proposal.edit.given, **proposal.edit.withdrawn}
    bases = (
        listed(path for path in node.evidence if path in altered) or f"the work of {node.key}"
        for node in hazards.undermining
    )
    error = refusal_of(
        rule,
        ending=proposal.before.ending,
        basis=listed(bases),
        claimed=_keys(hazards.claimed),
        done=_keys(hazards.done),
        unproved=_keys(hazards.unproved),
        failures=failures_in_words(hazards.cancelled),
        undone=listed(f"{b.key} has been taken up to undo {a.key}" for a, b in hazards.undone),
    )
    detail = {"paths": list(altered)}
    raise AgentGraphError.of(Diagnostic(error.code, "error", error.message, detail=detail))


def _require_unambiguous(draft: Draft, proposal: Proposal, says_what_about: bool) -> None:
    act = proposal.act
    late, returning = ([], []) if act else _doubtful_evidence(draft, proposal)
    is_interrupted = bool(act and act.node.key in proposal.head.interrupted)
    rule = fired(AnswerTable, False, says_what_about, bool(late), bool(returning), is_interrupted)
    if rule.then.refusal:
        node = act and act.node.key
        raise refusal_of(rule, late=listed(late), returning=listed(returning), node=node)


def _doubtful_evidence(draft: Draft, proposal: Proposal) -> tuple[list[str], list[str]]:
    """Of the paths that come from outside: those of outdated nodes, and digests that return."""
    graph = proposal.graph
    outdated = proposal.head.outdated
    late = [
        path
        for path in proposal.edit.given
        if any(node.key in outdated for node in graph.nodes_by_evidence_path.get(path, ()))
    ]
    returning = [
        path
        for path in proposal.edit.unlike_last
        if path in graph.nodes_by_digest_path
        if draft.receipts.get(of_value(path, fingerprint(value_at(proposal.patched, path))))
    ]
    return late, returning


def _differences(facts: Facts, about: Facts) -> Iterator[str]:
    """In `about`, as in a patch, null stands for a fact that is absent."""
    for keys, seen in leaves(about):
        found = find(facts, keys)
        is_as_seen = isinstance(found, dict) if seen == {} else is_same(found, seen)
        if not (is_as_seen or (seen is None and found is ABSENT)):
            yield f"{'.'.join(keys)} is now {_shown(found)}, not {_shown(seen)}"


def _shown(value: object) -> str:
    return "absent" if value is ABSENT else shortened(compact_json(value), _LONGEST_VALUE)


def _keys(nodes: Iterable[RunNode]) -> str:
    return listed(dict.fromkeys(node.key for node in nodes))
