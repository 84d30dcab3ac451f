"""Proving a file's properties over every Run, or finding the shortest Run that breaks one."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agent_graph.analysis.properties import Property
from agent_graph.analysis.run_advice import advice_on
from agent_graph.analysis.run_proofs import verdict_on
from agent_graph.analysis.run_stories import story_of, why_violated
from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.core.text import counted
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.records.verification import PropertyResult
from agent_graph.search.runs.diagrams import bounded
from agent_graph.search.runs.explorer import RunModel
from agent_graph.search.runs.replay import ReplayedRun, UnconfirmedError
from agent_graph.search.runs.space import RunSpace

Result = TypeVar("Result")

_ADVICE_SECONDS = 10
_WHY_UNKNOWN = {
    OutOfBudgetError: "the search ran out of budget",
    MemoryError: "the decision diagrams grew past their limit",
    UnconfirmedError: "it turns on facts that no real Run was found to take, such as null as"
    " evidence, or values that the schema of the facts refuses",
}


@dataclass(frozen=True)
class _EntryResult:
    """What the Runs from one entry say. `found` is a counterexample, or a witness of `possible`."""

    unknown: str | None = None
    found: ReplayedRun | None = None
    unmet: str | None = None
    longest: int | None = 0


def verify_runs(properties: list[Property], budget: Budget) -> list[PropertyResult]:
    """The properties of one file share the diagrams of each entry."""
    programs = properties[0].programs
    started = time.monotonic()
    entries = [
        _entry_results(properties, each, _budget_for(budget, each, programs)) for each in programs
    ]
    # Each piece of advice is a proof of its own, and the verdicts should not wait long for them.
    for_advice = budget.at_most(_ADVICE_SECONDS + 4 * (time.monotonic() - started))
    return [
        _result(prop, by_entry, for_advice)
        for prop, *by_entry in zip(properties, *entries, strict=True)
    ]


def _budget_for(budget: Budget, task: object, tasks: list[Any]) -> Budget:
    return budget if task is tasks[-1] else budget.half()


def _entry_results(
    properties: list[Property], program: AgentGraphProgram, budget: Budget
) -> list[_EntryResult]:
    def attempt(work: Callable[[], Result], within: Budget) -> Result | _EntryResult:
        try:
            return bounded(work, within)
        except tuple(_WHY_UNKNOWN) as error:
            return _EntryResult(next(_WHY_UNKNOWN[k] for k in _WHY_UNKNOWN if isinstance(error, k)))

    def build() -> RunModel:
        assert properties[0].host
        asked = [each.conditions for each in properties]
        return RunModel(RunSpace(program, properties[0].host, asked))

    if isinstance(model := attempt(build, budget), _EntryResult):
        return [model] * len(properties)
    results = []
    for prop in properties:
        result = attempt(partial(_entry_result, model, prop), _budget_for(budget, prop, properties))
        if result.unknown and "mostSteps" in prop.written and (steps := model.longest_row_found):
            result = _EntryResult(f"{result.unknown}; it found Runs of {steps:,} steps in a row")
        results.append(result)
    return results


def _entry_result(model: RunModel, prop: Property) -> _EntryResult:
    verdict = verdict_on(model, prop)
    found = verdict.find() if verdict.find else None
    return _EntryResult(found=found, unmet=verdict.unmet, longest=verdict.longest)


def _result(prop: Property, by_entry: list[_EntryResult], budget: Budget) -> PropertyResult:
    """One entry is enough to violate a property or to show it possible. A proof takes them all."""
    unknown = next((each.unknown for each in by_entry if each.unknown), None)
    is_endless = any(each.longest is None for each in by_entry)
    fields: dict[str, Any] = {"is_endless": is_endless}
    if "mostSteps" in prop.written and not (is_endless or unknown):
        fields["longest"] = max(each.longest or 0 for each in by_entry)
    if finds := [each.found for each in by_entry if each.found]:
        found = min(finds, key=lambda each: (each.steps, not each.lasso))
        entry = found.playing.program.entry
        needs = tuple(kind.value for kind in found.needs)
        fields |= {"moves": tuple(found.moves), "entry": entry, "needs": needs}
        if "possible" in prop.written:
            return prop.result(**fields)
        told = found.lasso or found
        return prop.result(
            "violated",
            reason=_reason(prop, found, fields.get("longest")),
            explanation=story_of(told.playing.program, told.moves),
            told_moves=tuple(told.moves),
            advice=tuple(advice_on(prop, found, budget)),
            **fields,
        )
    if unknown:
        return prop.result("unknown", reason=unknown)
    if all(each.unmet for each in by_entry):
        reason = f'no point of any Run meets "{by_entry[0].unmet}", so the property says nothing'
        return prop.result("vacuous", reason=reason)
    if "possible" in prop.written:
        return prop.result("violated", reason="no Run comes to meet the condition")
    return prop.result(**fields)


def _reason(prop: Property, found: ReplayedRun, longest: int | None) -> str:
    if "mostSteps" not in prop.written:
        return why_violated(prop.written, found.playing)
    limit = f"the limit is {counted(int(prop.written['mostSteps']), 'step')}"
    if not (lasso := found.lasso):
        return f"{limit}, and a Run can take {longest or found.steps:,} in a row"
    return f"{limit}, and a Run can repeat this for ever: {', '.join(lasso.loop)}"
