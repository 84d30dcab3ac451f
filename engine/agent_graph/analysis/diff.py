"""What another version of a Provider would do differently, for the same states."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from agent_graph.analysis.coverage import CoverageMeter
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.diff import Behaviour, Difference, DiffReport, Leader
from agent_graph.records.state import State


def diff(
    before: AgentGraphProgram, after: AgentGraphProgram, states: Iterable[State] | None
) -> DiffReport:
    if before.entry not in before.entries and after.entry not in after.entries:
        message = f'neither version of {before.graph} has the entry "{before.entry}"'
        raise AgentGraphError("entry-missing", f"{message}; it has {', '.join(before.entries)}")
    behaviour = lru_cache(maxsize=4096)(_behaviour)
    groups: dict[tuple[Behaviour, Behaviour], Difference] = {}
    total = 0
    for state in _generated(before, after) if states is None else states:
        total += 1
        old, new = (behaviour(each, each.decide(state)) for each in (before, after))
        if old != new:
            group = groups.get((old, new)) or Difference(old, new, 0, state)
            groups[old, new] = replace(group, count=group.count + 1)
    changes = tuple(sorted(groups.values(), key=lambda change: -change.count))
    return DiffReport(total, sum(change.count for change in changes), changes)


def _generated(*programs: AgentGraphProgram) -> Iterator[State]:
    states = (
        witness.state
        for program in programs
        if program.entry in program.entries
        for witness in CoverageMeter([program]).witnesses()
    )
    yield from {canonical_json(state.to_dict()): state for state in states}.values()


def _behaviour(program: AgentGraphProgram, decision: Decision) -> Behaviour:
    leaders = sorted(decision.leaders, key=lambda candidate: candidate.key)
    definitions = program.definitions
    return Behaviour(
        decision.status,
        decision.outcome,
        tuple(sorted(candidate.key for candidate in decision.candidates)),
        tuple(
            Leader(each.key, each.reason_code, each.availability, _action_texts(definitions, each))
            for each in leaders
        ),
    )


def _action_texts(definitions: Definitions, candidate: Candidate) -> tuple[str, ...]:
    work = definitions.graphs[candidate.graph].nodes[candidate.node].work_for(candidate.resolution)
    return tuple(
        f"{action.id} ({action.effect}): "
        + " ".join(
            [action.command or action.handler or action.entry or action.skill or "", *action.args]
        )
        for action in map(definitions.actions.__getitem__, work.actions)
    )
