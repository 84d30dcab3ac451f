"""Proving properties over every Run, or finding the shortest Run that breaks one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agent_graph.analysis.properties import Property
from agent_graph.analysis.run_stories import story_of, why_violated
from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.core.text import counted
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.records.verification import PropertyResult
from agent_graph.runs.moves import RunState
from agent_graph.search import goals
from agent_graph.search.runs.diagrams import bounded
from agent_graph.search.runs.explorer import Explorer, RunModel
from agent_graph.search.runs.replay import ReplayedRun, UnconfirmedError, replayed
from agent_graph.search.runs.space import RunSpace

Result = TypeVar("Result")

_WHY_UNKNOWN = {
    OutOfBudgetError: "the search ran out of budget",
    MemoryError: "the decision diagrams grew past their limit",
    UnconfirmedError: "a real Run did not confirm what was found: it may need null as evidence",
}


@dataclass(frozen=True)
class _EntryResult:
    """What the Runs from one entry say. `found` is a counterexample, or a witness of `possible`."""

    program: AgentGraphProgram
    unknown: str | None = None
    found: ReplayedRun | None = None
    unmet: str | None = None  # the premise that no point meets: `assume` or `when`
    longest: int = 0
    loop: tuple[str, ...] = ()


def verify_runs(properties: list[Property], budget: Budget) -> list[PropertyResult]:
    """Prove the properties of one file, which share the diagrams of each entry."""
    programs = properties[0].programs
    entries = [
        _entry_results(properties, each, _budget_for(budget, each, programs)) for each in programs
    ]
    return [_result(*each) for each in zip(properties, *entries, strict=True)]


def _budget_for(budget: Budget, task: object, tasks: list[Any]) -> Budget:
    return budget if task is tasks[-1] else budget.half()


def _entry_results(
    properties: list[Property], program: AgentGraphProgram, budget: Budget
) -> list[_EntryResult]:
    def attempt(work: Callable[[], Result], within: Budget) -> Result | _EntryResult:
        try:
            return bounded(work, within)
        except tuple(_WHY_UNKNOWN) as error:
            why = next(text for kind, text in _WHY_UNKNOWN.items() if isinstance(error, kind))
            return _EntryResult(program, unknown=why)

    def build() -> RunModel:
        assert properties[0].host
        asked = [each.conditions for each in properties]
        return RunModel(RunSpace(program, properties[0].host, asked))

    if isinstance(model := attempt(build, budget), _EntryResult):
        return [model] * len(properties)
    return [
        attempt(partial(_entry_result, model, each), _budget_for(budget, each, properties))
        for each in properties
    ]


def _entry_result(model: RunModel, prop: Property) -> _EntryResult:
    explorer, wanted = model.explorer(prop.conditions.done), prop.goals
    program, top = model.space.program, model.space.top
    if not explorer.start:
        return _EntryResult(program, unmet="assume")
    if "mostSteps" in prop.written:
        return _step_count(explorer, int(prop.written["mostSteps"]))
    if "alwaysPossible" in wanted:
        path = explorer.shortest_path(~explorer.able_to_reach(wanted["alwaysPossible"](top)))
        return _EntryResult(program, found=path and replayed(explorer, path))
    if "when" not in wanted:
        goal = wanted.get("never") or wanted["possible"]
    elif explorer.reachable & wanted["when"](top):
        goal = goals.every(wanted["when"], goals.negated(wanted["then"]))
    else:
        return _EntryResult(program, unmet="when")
    if not (path := explorer.shortest_path(goal(top))):
        return _EntryResult(program)
    if not goal(program.run(RunState((replay := replayed(explorer, path)).run))):
        raise UnconfirmedError
    return _EntryResult(program, found=replay)


def _step_count(explorer: Explorer, most: int) -> _EntryResult:
    program, longest = explorer.space.program, explorer.longest()
    if isinstance(longest, int) and longest <= most:
        return _EntryResult(program, longest=longest)
    found = replayed(explorer, explorer.path_of_length(most + 1))
    if isinstance(longest, int):
        return _EntryResult(program, found=found, longest=longest)
    loop = tuple(f"{move.node.name} {move.outcome}" for move in longest)
    return _EntryResult(program, found=found, loop=loop)


def _result(prop: Property, *by_entry: _EntryResult) -> PropertyResult:
    """One entry is enough to violate a property or to show it possible. A proof takes them all."""
    unknown = next((each.unknown for each in by_entry if each.unknown), None)
    loop = next((each.loop for each in by_entry if each.loop), ())
    fields: dict[str, Any] = {}
    if "mostSteps" in prop.written and (loop or not unknown):
        longest = None if loop else max(each.longest for each in by_entry)
        fields = {"longest": longest, "is_endless": bool(loop)}
    if finds := [(each.found, each.program) for each in by_entry if each.found]:
        replay, program = min(finds, key=lambda each: sum("step" in move for move in each[0].moves))
        fields |= {"moves": tuple(replay.moves), "entry": program.entry}
        if "possible" in prop.written:
            return prop.result(**fields)
        if "mostSteps" not in prop.written:
            reason = why_violated(prop.written, program, replay.run)
        elif loop:
            reason = f"a Run can repeat this for ever: {', '.join(loop)}; limit it with attempts"
        else:
            steps = fields.get("longest") or int(prop.written["mostSteps"]) + 1
            reason = f"a Run can take {counted(steps, 'step')}"
        return prop.result("violated", reason=reason, explanation=story_of(*replay), **fields)
    if unknown:
        return prop.result("unknown", reason=unknown)
    if all(each.unmet for each in by_entry):
        reason = f'no point of any Run meets "{by_entry[0].unmet}", so the property says nothing'
        return prop.result("vacuous", reason=reason)
    if "possible" in prop.written:
        return prop.result("violated", reason="no Run comes to meet the condition")
    return prop.result(**fields)
