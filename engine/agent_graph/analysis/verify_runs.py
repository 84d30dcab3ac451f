"""Proving properties over every Run, or finding the shortest Run that breaks one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agent_graph.analysis.properties import Property
from agent_graph.analysis.run_stories import how_it_stands, story_of
from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.core.text import counted
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.records.verification import PropertyResult
from agent_graph.runs.changes import local_name
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.moves import RunState
from agent_graph.search import goals
from agent_graph.search.runs.diagrams import bounded
from agent_graph.search.runs.explorer import Explorer, RunModel
from agent_graph.search.runs.replay import Replay, UnconfirmedError, replayed
from agent_graph.search.runs.space import RunSpace

Result = TypeVar("Result")

_DOUBTS = {
    OutOfBudgetError: "the search ran out of budget",
    MemoryError: "the decision diagrams grew past their limit",
    UnconfirmedError: "a real Run did not confirm what was found: it may need null as evidence",
}


@dataclass(frozen=True)
class _Verdict:
    """What the Runs from one entry say. `found` is a counterexample, or a witness of `possible`."""

    program: AgentGraphProgram
    doubt: str | None = None
    found: Replay | None = None
    unmet: str | None = None  # the premise that no point meets: `assume` or `when`
    longest: int = 0
    loop: tuple[str, ...] = ()


def verify_runs(claims: list[Property], budget: Budget) -> list[PropertyResult]:
    """The properties of one file. They share the diagrams of each entry."""
    programs = claims[0].programs
    by_entry = [_verdicts(claims, each, _share(budget, each, programs)) for each in programs]
    return [_result(claim, *verdicts) for claim, *verdicts in zip(claims, *by_entry, strict=True)]


def _share(budget: Budget, task: object, tasks: list[Any]) -> Budget:
    return budget if task is tasks[-1] else budget.half()


def _verdicts(claims: list[Property], program: AgentGraphProgram, budget: Budget) -> list[_Verdict]:
    def attempt(work: Callable[[], Result], within: Budget) -> Result | _Verdict:
        try:
            return bounded(work, within)
        except tuple(_DOUBTS) as error:
            return _Verdict(program, next(v for k, v in _DOUBTS.items() if isinstance(error, k)))

    def build() -> RunModel:
        assert claims[0].host
        return RunModel(RunSpace(program, claims[0].host, [each.conditions for each in claims]))

    if isinstance(model := attempt(build, budget), _Verdict):
        return [model] * len(claims)
    return [
        attempt(partial(_verdict, model, each), _share(budget, each, claims)) for each in claims
    ]


def _verdict(model: RunModel, claim: Property) -> _Verdict:
    explorer, wanted = model.explorer(claim.conditions.done), claim.goals
    program, top = model.space.program, model.space.top
    if not explorer.start:
        return _Verdict(program, unmet="assume")
    if "mostSteps" in claim.written:
        return _step_count(explorer, int(claim.written["mostSteps"]))
    if "alwaysPossible" in wanted:
        path = explorer.shortest_path(~explorer.able_to_reach(wanted["alwaysPossible"](top)))
        return _Verdict(program, found=path and replayed(explorer, path))
    if "when" not in wanted:
        goal = wanted.get("never") or wanted["possible"]
    elif explorer.reachable & wanted["when"](top):
        goal = goals.every(wanted["when"], goals.negated(wanted["then"]))
    else:
        return _Verdict(program, unmet="when")
    if not (path := explorer.shortest_path(goal(top))):
        return _Verdict(program)
    if not goal(program.run(RunState((replay := replayed(explorer, path)).run))):
        raise UnconfirmedError
    return _Verdict(program, found=replay)


def _step_count(explorer: Explorer, most: int) -> _Verdict:
    program, longest = explorer.space.program, explorer.longest()
    if isinstance(longest, int) and longest <= most:
        return _Verdict(program, longest=longest)
    found = replayed(explorer, explorer.path_of_length(most + 1))
    if isinstance(longest, int):
        return _Verdict(program, found=found, longest=longest)
    graph = RunGraph.of(program)
    loop = tuple(f"{local_name(graph, move.node.key)} {move.outcome}" for move in longest)
    return _Verdict(program, found=found, loop=loop)


def _result(claim: Property, *verdicts: _Verdict) -> PropertyResult:
    """One entry can violate a property or show it possible. It takes all of them to prove it."""
    doubt = next((each.doubt for each in verdicts if each.doubt), None)
    loop = next((each.loop for each in verdicts if each.loop), ())
    fields: dict[str, Any] = {}
    if "mostSteps" in claim.written and (loop or not doubt):
        longest = None if loop else max(each.longest for each in verdicts)
        fields = {"longest": longest, "is_endless": bool(loop)}
    if finds := [(each.found, each.program) for each in verdicts if each.found]:
        replay, program = min(finds, key=lambda each: sum("step" in move for move in each[0].moves))
        fields |= {"moves": tuple(replay.moves), "entry": program.entry}
        if "possible" in claim.written:
            return claim.result(**fields)
        reason = _reason(claim, program, replay, fields.get("longest"), loop)
        return claim.result("violated", reason=reason, explanation=story_of(*replay), **fields)
    if doubt:
        return claim.result("unknown", reason=doubt)
    if all(each.unmet for each in verdicts):
        reason = f'no point of any Run meets "{verdicts[0].unmet}", so the property says nothing'
        return claim.result("vacuous", reason=reason)
    if "possible" in claim.written:
        return claim.result("violated", reason="no Run comes to meet the condition")
    return claim.result(**fields)


def _reason(
    claim: Property,
    program: AgentGraphProgram,
    replay: Replay,
    longest: int | None,
    loop: tuple[str, ...],
) -> str:
    def stands(field: str) -> str:
        return how_it_stands(claim.written[field], program, replay.run)

    match claim.written:
        case {"when": _}:
            return f"{stands('when')}, but {stands('then')}"
        case {"never": _}:
            return stands("never")
        case {"alwaysPossible": _}:
            return f"{stands('alwaysPossible')}, and no further moves can meet the condition"
    if loop:
        return f"a Run can repeat this for ever: {', '.join(loop)}; limit it with attempts"
    return f"a Run can take {counted(longest or int(claim.written['mostSteps']) + 1, 'step')}"
