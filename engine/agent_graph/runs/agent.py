"""A Run that an agent drives: the host's observations come from a file, and reports are checked."""

from collections.abc import Mapping
from dataclasses import replace

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.projection import revision_of
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.records.state import State
from agent_graph.runs.changes import with_facts, without_evidence
from agent_graph.runs.deltas import (
    fingerprint,
    has_value,
    merge_patched,
    patch_between,
    prefixes,
    value_at,
    with_value,
)
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph.runs.log import AnyRun, RunLog, memory_of, moment, state_of
from agent_graph.runs.memory import FACTS_UPDATED, detail_of
from agent_graph.runs.rules import REPORT, TakenStep
from agent_graph.runs.steps import StepReport, prospects_of, with_admitted_step, with_step
from agent_graph_rulesets.language import Availability, Outcome
from agent_graph_rulesets.steps import Cause

_BY_AGENT = {"by": "agent"}
_MOST_REVISIONS = 100

Patch = dict[str, Json]


def with_observations(run: AnyRun, graph: RunGraph, seen: Mapping[str, Json]) -> AnyRun:
    """Apply what has changed in the host's file since the Run last took from it.

    A value that would start a lap during a rollback is held back until the rollback is done.
    """
    patch, fingerprints = _observed_changes(memory_of(run).observed, seen)
    try:
        return _with_observed_patch(run, graph, patch, fingerprints)
    except AgentGraphError as error:
        if error.code != "run-recovering":
            raise
        for path in (path for each in error.diagnostics for path in (each.detail or {})["paths"]):
            patch, fingerprints = _held_back(patch, path), _held_back(fingerprints, path)
    after = _with_observed_patch(run, graph, patch, fingerprints)
    # The other observations may have shown that the rollback is done.
    return run if after is run else with_observations(after, graph, seen)


class Agent:
    """Takes one agent's reports. It remembers what was offered at each recent revision."""

    def __init__(self) -> None:
        self._offers: dict[str, tuple[int, set[str]]] = {}  # by revision: event count, and the keys

    def note(self, run: RunLog, program: AgentGraphProgram) -> None:
        """Remember what is offered. Call it both before and after observations are taken."""
        revision = revision_of(program, state := state_of(run))
        candidates = program.decide(state).candidates
        keys = {each.key for each in candidates if each.availability is Availability.IMMEDIATE}
        self._offers.pop(revision, None)
        self._offers[revision] = len(run.events), keys
        if len(self._offers) > _MOST_REVISIONS:
            del self._offers[next(iter(self._offers))]

    def report(
        self, run: AnyRun, program: AgentGraphProgram, report: StepReport, seen: Mapping[str, Json]
    ) -> AnyRun:
        report = replace(report, for_user=False, said=_BY_AGENT)
        node = RunGraph.of(program).nodes.get(report.key)
        if node and report.outcome is Outcome.COMPLETED:
            if self._was_seen_first(run, program, node, report.revision):
                step = TakenStep(node, report.outcome, Cause.SEEN_FIRST, {})
                return with_admitted_step(run, program, step, report, moment(None))
            report = replace(report, patch=_returning_evidence(run, node, seen))
        after = with_step(run, program, report)
        assert node, "the step would have been refused"
        _require_acceptable(node, report.outcome, state_of(after))
        return after

    def _was_seen_first(
        self, run: RunLog, program: AgentGraphProgram, node: RunNode, revision: str | None
    ) -> bool:
        """Whether facts alone have completed the node since the agent was offered it."""
        count, offered = self._offers.get(revision or "", (0, set()))
        since = run.events[count:]
        return (
            node.key in offered
            and node.key not in memory_of(run).leases
            and all(event["type"].startswith("facts.") for event in since)
            and not any(_is_upstream_lap(program, node, detail_of(event)) for event in since)
            and not _unproven(node, state_of(run))
            and bool(node.checks)
            and node.key not in prospects_of(run, program).offered
        )


def _is_upstream_lap(program: AgentGraphProgram, node: RunNode, detail: Mapping[str, Json]) -> bool:
    nodes = RunGraph.of(program).nodes
    return any(node in nodes[key].downstream() for key in nodes.keys() & detail.get("laps", ()))


def _require_acceptable(node: RunNode, outcome: Outcome, after: State) -> None:
    accepted = list(dict.fromkeys([Outcome.COMPLETED, Outcome.FAILED, *node.listed_outcomes]))
    lacking = _unproven(node, after) if outcome is Outcome.COMPLETED else []
    rule = REPORT.decide(outcome in accepted, bool(lacking), Outcome.UNVERIFIED in accepted)
    if rule.then.refusal:
        message = rule.because.format(
            node=node.key,
            outcome=outcome,
            accepted=" or ".join(accepted),
            evidence=listed(lacking),
            otherwise=" or ".join(accepted[1:]),
        )
        raise AgentGraphError(rule.then.refusal, message)


def _unproven(node: RunNode, state: State) -> list[str]:
    failing = (check.definition for check in node.checks if not check.holds_in(state))
    return [f"{check.path} {check.wording}" for check in failing]


def _returning_evidence(run: RunLog, node: RunNode, seen: Mapping[str, Json]) -> Patch:
    """The node's evidence that a lap set aside, and that the host's file still shows."""
    facts = run.facts
    for path in memory_of(run).set_aside.keys() & node.evidence:
        if has_value(seen, path):
            facts = with_value(facts, path.split("."), value_at(seen, path))
    return dict(patch_between(run.facts, facts))


def _with_observed_patch(run: AnyRun, graph: RunGraph, patch: Patch, fingerprints: Patch) -> AnyRun:
    if not fingerprints:
        return run
    facts = merge_patched(run.facts, patch)
    # A patch replaces an array as a whole. That must not bring back an item that a lap set aside.
    for path, value in memory_of(run).set_aside.items():
        is_in_array = any(isinstance(value_at(patch, above), list) for above in prefixes(path)[1:])
        is_back = is_in_array and has_value(facts, path)
        if is_back and fingerprint(value_at(facts, path)) == fingerprint(value):
            facts = without_evidence(facts, graph, path)
    detail = {"keys": in_code_unit_order(patch), "observed": fingerprints}
    event = {"type": FACTS_UPDATED, "detail": detail}
    return with_facts(run, facts, event, None, graph)


def _observed_changes(taken: Mapping[str, Json], seen: Mapping[str, Json]) -> tuple[Patch, Patch]:
    """Two merge patches from the last observations to the new: of values, and of fingerprints."""
    patch: Patch = {key: None for key in taken if seen.get(key) is None}
    fingerprints = dict(patch)
    for key, value in seen.items():
        if isinstance(value, dict):
            was_map = isinstance(taken.get(key), dict)
            inner = _observed_changes(taken[key] if was_map else {}, value)
            if inner[1] or not was_map:
                patch[key], fingerprints[key] = inner
        elif value is not None and taken.get(key) != (digest := fingerprint(value)):
            patch[key], fingerprints[key] = value, digest
    return patch, fingerprints


def _held_back(patch: Patch, path: str) -> Patch:
    """The patch without the part that affects the path."""
    first, _, rest = path.partition(".")
    inner = _held_back(patch[first], rest) if rest and isinstance(patch.get(first), dict) else {}
    others = {key: value for key, value in patch.items() if key != first}
    return {**others, first: inner} if inner else others
