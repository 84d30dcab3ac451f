"""A Graph that has changed under a Run: noticing when that does harm, and accepting it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from agent_graph.core.errors import AgentGraphError, Diagnostic, unknown_name
from agent_graph.core.keys import is_within
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.compiler import Compiled
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import require_entry, require_key
from agent_graph.runs.changes import stored_graph, with_change
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.log import AnyRun, RunLog, memory_of, state_of
from agent_graph.runs.memory import MIGRATED, renamed_key, with_keys_renamed


def require_same_work(run: RunLog, program: AgentGraphProgram) -> None:
    """Raise `run-graph-changed` if today's Graph lacks, or does not reach, a step that stands."""
    stepped, graph = _recorded_steps(run), RunGraph.of(program)
    if not stepped or memory_of(run).version == graph.version:
        return
    lost = {key: "has no node" for key in stepped if not _takes_steps(graph, key)}
    if earlier := stored_graph(run):
        states = SingleState(state_of(run))
        before = Scope.of(Flow(Compiled(earlier.graphs), states), run.entry).reached_by_key()
        dropped = before.keys() - program.run(states).reached_by_key()
        lost = {key: "no longer reaches" for key in stepped if key in dropped} | lost
    if lost:
        harm = [
            f"{how} {listed(key for key in lost if lost[key] == how)}"
            for how in dict.fromkeys(lost.values())
        ]
        message = (
            f"the Graph has changed since this Run stepped, and {' and '.join(harm)}, so finished"
            " work could be offered again or forgotten; run migrate [--rename OLD=NEW] accepts it"
        )
        fault = Diagnostic("run-graph-changed", "error", message, detail={"nodes": list(lost)})
        raise AgentGraphError.of(fault)


def with_migration(
    run: AnyRun, program: AgentGraphProgram, renames: Mapping[str, str], now: datetime | None
) -> AnyRun:
    require_entry(program)
    graph, memory = RunGraph.of(program), memory_of(run)
    stored = {**memory.leases, **memory.attempts, **run.outcomes}.keys()
    for old, new in renames.items():
        if not any(is_within(key, old) for key in stored):
            message = f'this Run stores nothing under "{old}"'
            raise unknown_name("node-missing", message, old, stored)
        require_key(program, new)
    arrivals = Counter(renamed_key(key, renames) for key in stored)
    if crowded := [key for key, count in arrivals.items() if count > 1]:
        message = f"two nodes' work would be stored under {listed(crowded)}; run reset drops one"
        raise AgentGraphError("run-rename-conflict", message)
    keys = (renamed_key(key, renames) for key in _recorded_steps(run))
    if lost := [key for key in keys if not _takes_steps(graph, key)]:
        message = (
            f"{listed(lost)}: stepped, but no action or Gate of today's Graph; give --rename"
            " OLD=NEW, or drop the outcome with run reset"
        )
        raise AgentGraphError("node-missing", message)
    event = {"type": MIGRATED, "detail": {"renamed": dict(renames)} if renames else {}}
    after = with_change(run, graph, run.facts, event, now)
    return replace(after, outcomes=with_keys_renamed(after.outcomes, renames))


def _recorded_steps(run: RunLog) -> list[str]:
    """The nodes whose outcome comes from a step, and is still recorded."""
    return [key for key in memory_of(run).stepped if key in run.outcomes]


def _takes_steps(graph: RunGraph, key: str) -> bool:
    return key in graph.nodes and graph.nodes[key].takes_steps
