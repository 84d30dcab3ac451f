"""Carrying out on one Run what the rules decide of a change: laps, resets and their events."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime

from agent_graph.core.errors import AgentGraphError, Diagnostic
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import require_key
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet
from agent_graph.records.state import LAPS, outcome_word
from agent_graph.runs.deltas import fingerprint, has_value, merge_patched, value_at, without
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph.runs.log import Log, RunLog, logged, memory_of, own_copy, state_of, timestamp
from agent_graph.runs.memory import RECORDED, RESET, Event, is_within
from agent_graph.runs.rules import Effects, Step, effects_of, evidence_to_set_aside, recoveries
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.laps import Lap

Facts = Mapping[str, Json]


def stored_graph(run: RunLog) -> RunGraph | None:
    """The Graph that it last stepped on. A Run that has never stepped or claimed has none."""
    memory = memory_of(run)
    if memory.version is None:
        return None
    return RunGraph.from_text(memory.version, memory.graphs.get(memory.version, ""))


def with_facts(
    run: Log, facts: Facts, event: Event, now: datetime | None, today: RunGraph | None = None
) -> Log:
    """The host's change of the facts, with its laps: by `today`'s Graph, or the stored one."""
    if memory_of(run).version and (graph := today or stored_graph(run)):
        return changed(run, graph, facts, event, now)
    return _logged_change(run, replace(run, facts=facts), event, {}, now)


def with_authorities(run: Log, held: tuple[str, ...], now: datetime | None) -> Log:
    event = {"type": "authorities.updated", "detail": {"authorities": list(held)}}
    return logged(run, replace(run, authorities=held), now, event)


def with_record(run: Log, key: str, outcome: str, detail: Json, now: datetime | None) -> Log:
    graph = stored_graph(run)
    if graph and key in graph.nodes and graph.nodes[key].definition.terminal_outcome:
        message = f"{key} is a terminal: a Run that takes steps ends only by reaching one"
        raise AgentGraphError("node-not-recordable", message)
    word = outcome_word(key, outcome).value
    extra = {} if detail is ABSENT else {"detail": own_copy(detail)}
    outcomes = {**run.outcomes, key: {"outcome": word, "recordedAt": timestamp(now), **extra}}
    event = {"type": RECORDED, "node": key, "outcome": word, **extra}
    return logged(run, replace(run, outcomes=outcomes), now, event)


def changed(
    run: Log,
    graph: RunGraph,
    facts: Facts,
    event: Event,
    now: datetime | None,
    step: Step | None = None,
    patch: Facts | None = None,
) -> Log:
    """The Run with these facts and the step's outcome, less what their laps make stale.

    The step's `patch` is applied again after the laps, so that what it sets stays.
    """
    memory = memory_of(run)
    last = _fingerprints(graph.watching, run.facts) | memory.watched
    present = _fingerprints(graph.watching, facts)
    new_values = {path: EVERY for path, mark in present.items() if last.get(path, mark) != mark}

    def renewed(path: str) -> StateSet:
        marks = _fingerprints([path], facts)
        return EVERY if marks and marks != _fingerprints([path], run.facts) else NONE

    effects = effects_of(graph, SingleState(state_of(run)), step, new_values, renewed)
    reasons = _reasons(run, graph, effects, step, new_values)
    stale = {each: reasons[node] for node, by in effects.stale_by_lap.items() for each in by}
    after, detail = _made_stale(run, graph, facts, stale, effects.set_aside, patch)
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
    detail |= _watch(run, remembered | _fingerprints(graph.watching, after.facts))
    if memory.graphs.get(graph.version) != graph.text:
        detail["graph"] = {"version": graph.version, "text": graph.text}
    elif memory.version != graph.version:
        detail["graph"] = {"version": graph.version}
    return _logged_change(run, after, event, detail, now)


def with_reset(
    run: Log, program: AgentGraphProgram, key: str, downstream: bool, now: datetime | None
) -> Log:
    graph, memory = RunGraph.of(program), memory_of(run)
    # What is stored under a key that names no node can be dropped too.
    stored = [each for each in {**memory.attempts, **run.outcomes} if is_within(each, key)]
    if not stored:
        require_key(program, key)
    node = graph.nodes.get(key)
    nodes = [*node.within(), *(node.downstream() if downstream else ())] if node else []
    set_aside = evidence_to_set_aside(graph, dict.fromkeys(nodes, EVERY))
    stale = dict.fromkeys(nodes, f"{local_name(graph, key)} was reset")
    after, detail = _made_stale(run, graph, run.facts, stale, set_aside)
    cleared = [each for each in run.outcomes if each in stored or each not in after.outcomes]
    after = replace(after, outcomes={k: v for k, v in after.outcomes.items() if k not in stored})
    # While what is downstream stands, a new value must still start a lap.
    forgotten = set_aside if downstream else {}
    remembered = {path: mark for path, mark in memory.watched.items() if path not in forgotten}
    detail |= _watch(run, remembered | _fingerprints(remembered, after.facts))
    detail |= {"cleared": cleared, "lap": _lap_count(run) + 1}
    return _logged_change(run, after, {"type": RESET, "node": key}, detail, now)


def without_evidence(facts: Facts, graph: RunGraph, path: str) -> Facts:
    checks = (check for node in graph.naming.get(path, ()) for check in node.checks)
    null_passes = any(check.holds(None) for check in checks if check.definition.path == path)
    return dict(without(facts, path.split("."), null_is_a_gap=not null_passes))


def local_name(graph: RunGraph, key: str) -> str:
    """A state key as sentences give it: without the Run's own Graph."""
    return key.removeprefix(f"{next(iter(graph.graphs))}/")


def _reasons(
    run: RunLog, graph: RunGraph, effects: Effects, step: Step | None, new_values: Collection[str]
) -> dict[RunNode, str]:
    """Why each lap starts, in its rule's words. A refusal is raised."""
    reasons, refusals = {}, []
    for node, (rule,) in effects.laps.items():
        paths = [path for path in new_values if node in graph.watching[path]]
        waiting = recoveries(node, SingleState(state_of(run))) if rule.then is Lap.REFUSED else ()
        reasons[node] = rule.because.format(
            node=local_name(graph, node.key),
            paths=listed(paths),
            askers=listed([local_name(graph, each.key) for each in (step.askers if step else ())]),
            failures=listed([f"{a.key} failed and {b.key} is due" for a, b, _ in waiting]),
        )
        if rule.then is Lap.REFUSED:
            detail = {"paths": paths}
            refusals.append(Diagnostic("run-recovering", "error", reasons[node], detail=detail))
    if refusals:
        raise AgentGraphError.of(*refusals)
    return reasons


def _made_stale(
    run: Log,
    graph: RunGraph,
    facts: Facts,
    stale: Mapping[RunNode, str],
    paths: Collection[str],
    patch: Facts | None = None,
) -> tuple[Log, dict[str, Json]]:
    """The Run without the stale nodes' outcomes and these paths, and the detail that keeps them."""
    left = facts
    for path in paths:
        left = without_evidence(left, graph, path)
    left = merge_patched(left, patch or {})
    had = {path: value for path in paths if (value := value_at(facts, path)) is not ABSENT}
    set_aside = {path: value for path, value in had.items() if not has_value(left, path)}
    keys, leases = {node.key for node in stale}, memory_of(run).leases
    detail: dict[str, Json] = {
        "stale": {  # those that had something to lose
            node.key: because
            for node, because in stale.items()
            if node.key in run.outcomes or node.key in leases or had.keys() & node.evidence
        },
        "cleared": [key for key in run.outcomes if key in keys],
        "setAside": set_aside,
    }
    outcomes = {key: record for key, record in run.outcomes.items() if key not in keys}
    after = replace(run, facts=left, outcomes=outcomes)
    return after, {name: value for name, value in detail.items() if value}


def _logged_change(
    run: Log, after: Log, event: Event, detail: dict[str, Json], now: datetime | None
) -> Log:
    memory = memory_of(run)
    if laps := detail.get("lap", memory.laps):  # whatever the change did to that fact
        after = replace(after, facts={**after.facts, LAPS: laps})
    if returned := [path for path in memory.set_aside if has_value(after.facts, path)]:
        detail["returned"] = returned
    return logged(run, after, now, {**event, "detail": {**event.get("detail", {}), **detail}})


def _lap_count(run: RunLog) -> int:
    """A Run that started on another's facts goes on from that one's count."""
    fact = run.facts.get(LAPS)
    return max(memory_of(run).laps, fact if type(fact) is int and fact < 2**50 else 0)


def _watch(run: RunLog, watched: Mapping[str, str]) -> dict[str, Json]:
    """The detail that brings the Run's memory of the watched values up to date."""
    before = memory_of(run).watched
    paths = sorted(path for path in {**before, **watched} if before.get(path) != watched.get(path))
    return {"watched": {path: watched.get(path) for path in paths}} if paths else {}


def _fingerprints(paths: Collection[str], facts: Facts) -> dict[str, str]:
    values = ((path, value_at(facts, path)) for path in paths)
    return {path: fingerprint(value) for path, value in values if value is not ABSENT}
