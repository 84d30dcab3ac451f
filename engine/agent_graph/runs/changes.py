"""Carrying out on one Run what the rules decide of a change: laps, resets and their events."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime

from agent_graph.core.errors import AgentGraphError, Diagnostic
from agent_graph.core.keys import is_within, short_name
from agent_graph.core.serialisation import Json, without_empty
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import require_key
from agent_graph.evaluator.session.sets import EVERY, StateSet, every_if
from agent_graph.records.state import LAPS, outcome_word
from agent_graph.runs.deltas import fingerprint, has_value, merge_patched, value_at, without
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph.runs.log import (
    AnyRun,
    RunLog,
    memory_of,
    own_copy,
    state_of,
    timestamp,
    with_event,
)
from agent_graph.runs.memory import RECORDED, RESET, Event, Facts
from agent_graph.runs.rules import Effects, TakenStep, effects_of, evidence_to_set_aside, recoveries
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.laps import Lap


def stored_graph(run: RunLog) -> RunGraph | None:
    """The Graph that the Run last stepped on. None if it has never stepped or claimed."""
    memory = memory_of(run)
    if memory.version is None:
        return None
    return RunGraph.from_text(memory.version, memory.graphs.get(memory.version, ""))


def with_facts(
    run: AnyRun, facts: Facts, event: Event, now: datetime | None, today: RunGraph | None = None
) -> AnyRun:
    """The Run after a host changes its facts. Laps go by `today`'s Graph, or the stored one."""
    if memory_of(run).version and (graph := today or stored_graph(run)):
        return with_change(run, graph, facts, event, now)
    return _logged_change(run, replace(run, facts=facts), event, {}, now)


def with_authorities(run: AnyRun, held: tuple[str, ...], now: datetime | None) -> AnyRun:
    event = {"type": "authorities.updated", "detail": {"authorities": list(held)}}
    return with_event(run, replace(run, authorities=held), now, event)


def with_record(run: AnyRun, key: str, outcome: str, detail: Json, now: datetime | None) -> AnyRun:
    graph = stored_graph(run)
    if graph and key in graph.nodes and graph.nodes[key].definition.terminal_outcome:
        message = f"{key} is a terminal: a Run that takes steps ends only by reaching one"
        raise AgentGraphError("node-not-recordable", message)
    word = outcome_word(key, outcome).value
    extra = {} if detail is ABSENT else {"detail": own_copy(detail)}
    outcomes = {**run.outcomes, key: {"outcome": word, "recordedAt": timestamp(now), **extra}}
    event = {"type": RECORDED, "node": key, "outcome": word, **extra}
    return with_event(run, replace(run, outcomes=outcomes), now, event)


def with_change(
    run: AnyRun,
    graph: RunGraph,
    facts: Facts,
    event: Event,
    now: datetime | None,
    step: TakenStep | None = None,
    patch: Facts | None = None,
) -> AnyRun:
    """The Run with these facts and the step's outcome, less whatever their laps make stale.

    The step's `patch` is applied again after the laps, so that what it sets stays.
    """
    memory = memory_of(run)
    last = _fingerprints(graph.watching, run.facts) | memory.watched
    present = _fingerprints(graph.watching, facts)
    new_values = {path: EVERY for path in present if path in last and last[path] != present[path]}

    def renewed(path: str) -> StateSet:
        digests = _fingerprints([path], facts)
        return every_if(digests and digests != _fingerprints([path], run.facts))

    effects = effects_of(graph, SingleState(state_of(run)), step, new_values, renewed)
    reasons = _lap_reasons(run, graph, effects, step, new_values)
    stale = {each: reasons[node] for node, by in effects.stale_by_lap.items() for each in by}
    after, detail = _without_stale_work(run, graph, facts, stale, effects.set_aside, patch)
    if step:
        record = {"outcome": step.outcome.value, "recordedAt": timestamp(now)}
        if "detail" in event["detail"]:
            record["detail"] = event["detail"]["detail"]
        after = replace(after, outcomes={**after.outcomes, step.node.key: record})
    if counts := {node.key: memory.attempts.get(node.key, 0) + 1 for node in effects.attempts}:
        detail["attempts"] = counts
    if laps := [node.key for node in effects.stale_by_lap]:
        detail |= {"laps": laps, "lap": _lap_count(run) + len(laps)}
    remembered = {p: last[p] for p in graph.watching if p in last and p not in effects.set_aside}
    detail |= _watched_detail(run, remembered | _fingerprints(graph.watching, after.facts))
    if memory.graphs.get(graph.version) != graph.text:
        detail["graph"] = {"version": graph.version, "text": graph.text}
    elif memory.version != graph.version:
        detail["graph"] = {"version": graph.version}
    return _logged_change(run, after, event, detail, now)


def with_reset(
    run: AnyRun, program: AgentGraphProgram, key: str, downstream: bool, now: datetime | None
) -> AnyRun:
    graph, memory = RunGraph.of(program), memory_of(run)
    # The key of a node that is gone is allowed, so that its stored work can be dropped.
    stored = [each for each in {**memory.attempts, **run.outcomes} if is_within(each, key)]
    if not stored:
        require_key(program, key)
    node = graph.nodes.get(key)
    nodes = [*node.within(), *(node.downstream() if downstream else ())] if node else []
    set_aside = evidence_to_set_aside(graph, dict.fromkeys(nodes, EVERY))
    stale = dict.fromkeys(nodes, f"{short_name(key, graph.id)} was reset")
    after, detail = _without_stale_work(run, graph, run.facts, stale, set_aside)
    cleared = [each for each in run.outcomes if each in stored or each not in after.outcomes]
    after = replace(after, outcomes={k: v for k, v in after.outcomes.items() if k not in stored})
    # If the work downstream is kept, the old values stay watched, so a new one still starts a lap.
    forgotten = set_aside if downstream else {}
    remembered = {path: last for path, last in memory.watched.items() if path not in forgotten}
    detail |= _watched_detail(run, remembered | _fingerprints(remembered, after.facts))
    detail |= {"cleared": cleared, "lap": _lap_count(run) + 1}
    return _logged_change(run, after, {"type": RESET, "node": key}, detail, now)


def without_evidence(facts: Facts, graph: RunGraph, path: str) -> Facts:
    checks = (check for node in graph.naming.get(path, ()) for check in node.checks)
    null_passes = any(check.holds(None) for check in checks if check.definition.path == path)
    return dict(without(facts, path.split("."), null_is_a_gap=not null_passes))


def _lap_reasons(
    run: RunLog,
    graph: RunGraph,
    effects: Effects,
    step: TakenStep | None,
    new_values: Collection[str],
) -> dict[RunNode, str]:
    """Why each lap starts, in its rule's words. If the rules refuse a lap, it raises."""
    reasons, refusals = {}, []
    for node, (rule,) in effects.laps.items():
        paths = [path for path in new_values if node in graph.watching[path]]
        waiting = recoveries(node, SingleState(state_of(run))) if rule.then is Lap.REFUSED else ()
        reasons[node] = rule.because.format(
            node=node.name,
            paths=listed(paths),
            askers=listed(each.name for each in (step.askers if step else ())),
            failures=listed(f"{a.key} failed and {b.key} is due" for a, b, _ in waiting),
        )
        if rule.then is Lap.REFUSED:
            detail = {"paths": paths}
            refusals.append(Diagnostic("run-recovering", "error", reasons[node], detail=detail))
    if refusals:
        raise AgentGraphError.of(*refusals)
    return reasons


def _without_stale_work(
    run: AnyRun,
    graph: RunGraph,
    facts: Facts,
    stale: Mapping[RunNode, str],
    paths: Collection[str],
    patch: Facts | None = None,
) -> tuple[AnyRun, dict[str, Json]]:
    """The Run without the stale nodes' outcomes and the `paths`, and the event's detail."""
    left = facts
    for path in paths:
        left = without_evidence(left, graph, path)
    left = merge_patched(left, patch or {})
    had = {path: value for path in paths if (value := value_at(facts, path)) is not ABSENT}
    set_aside = {path: value for path, value in had.items() if not has_value(left, path)}
    keys, leases = {node.key for node in stale}, memory_of(run).leases
    detail: dict[str, Json] = {
        "stale": {  # only the nodes that had something to lose
            node.key: because
            for node, because in stale.items()
            if node.key in run.outcomes or node.key in leases or had.keys() & node.evidence
        },
        "cleared": [key for key in run.outcomes if key in keys],
        "setAside": set_aside,
    }
    outcomes = {key: record for key, record in run.outcomes.items() if key not in keys}
    after = replace(run, facts=left, outcomes=outcomes)
    return after, without_empty(detail)


def _logged_change(
    run: AnyRun, after: AnyRun, event: Event, detail: dict[str, Json], now: datetime | None
) -> AnyRun:
    memory = memory_of(run)
    if laps := detail.get("lap", memory.laps):  # the count wins over any edit of that fact
        after = replace(after, facts={**after.facts, LAPS: laps})
    if returned := [path for path in memory.set_aside if has_value(after.facts, path)]:
        detail["returned"] = returned
    return with_event(run, after, now, {**event, "detail": {**event.get("detail", {}), **detail}})


def _lap_count(run: RunLog) -> int:
    """The laps so far. A Run that started with another Run's facts continues that Run's count."""
    fact = run.facts.get(LAPS)
    return max(memory_of(run).laps, fact if type(fact) is int and fact < 2**50 else 0)


def _watched_detail(run: RunLog, watched: Mapping[str, str]) -> dict[str, Json]:
    """The event detail that makes `watched` the Run's memory of the watched values."""
    before = memory_of(run).watched
    paths = sorted(path for path in {**before, **watched} if before.get(path) != watched.get(path))
    return {"watched": {path: watched.get(path) for path in paths}} if paths else {}


def _fingerprints(paths: Collection[str], facts: Facts) -> dict[str, str]:
    values = ((path, value_at(facts, path)) for path in paths)
    return {path: fingerprint(value) for path, value in values if value is not ABSENT}
