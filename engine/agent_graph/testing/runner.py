"""Running test cases and scenarios, and measuring their coverage."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agent_graph.analysis.coverage import CoverageMeter
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.limits import Budget
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.state import State
from agent_graph.records.testing import CaseResult, TestReport
from agent_graph.testing.cases import Case, Evaluator, mismatches_in, read_cases, select_cases
from agent_graph.testing.generation import generate_cases

GraphOf = Callable[[str, str], Evaluator]  # by a Graph's id and an entry


class Trial(NamedTuple):
    """A case that has been run, with every state that it went through."""

    case: Case
    result: CaseResult
    states: list[State]


def run_cases(cases: Iterable[Case], graph_of: GraphOf, budget: Budget) -> list[Trial]:
    return [_run(case, graph_of, budget) for case in cases]


def report_of(trials: list[Trial]) -> TestReport:
    results = tuple(trial.result for trial in trials)
    failed = sum(not result.passed for result in results)
    return TestReport("failed" if failed else "passed", len(results), failed, results)


def _run(case: Case, graph_of: GraphOf, budget: Budget) -> Trial:
    try:
        graph = graph_of(case.graph, case.entry)
    except AgentGraphError as error:
        raise case.document.error(error.code, error.message, ("graph",)) from error
    if case.expect is None:
        from agent_graph.testing.scenarios import Play

        mismatches, at = (play := Play(case, graph, budget)).first_failure()
        states = play.states
    else:
        states, mismatches = [case.state], list(mismatches_in(case.expect, graph, case.state))
        at = ("expect", mismatches[0].expectation) if mismatches else ()
    result = CaseResult(
        name=case.name,
        path=Path(case.document.name),
        passed=not mismatches,
        failures=tuple(map(str, mismatches)),
        graph=case.graph,
        mismatches=tuple(mismatches),
        explanation=str(graph.explain(states[-1])) if mismatches else "",
        source=case.document.source(at) if mismatches else "",
    )
    return Trial(case, result, states)


def run_with_coverage(
    definitions: Definitions,
    graph_of: GraphOf,
    paths: list[Path],
    matching: str | None,
    generate: Path | None,
    budget: Budget,
) -> TestReport:
    if generate is None:
        cases = select_cases(read_cases(*paths), matching)
    elif matching is None:  # read the folder's cases, or a rerun writes them again
        cases = read_cases(*paths, generate, allow_none=True)
    else:
        message = "cases cannot be generated from a selection: they would repeat those left out"
        raise AgentGraphError("option-invalid", message)
    meter = CoverageMeter(definitions, budget)
    _measure(meter, trials := run_cases(cases, graph_of, budget))
    written = None
    if generate:
        written = tuple(generate_cases(meter, generate))
        _measure(meter, new_trials := run_cases(read_cases(*written), graph_of, budget))
        trials += new_trials
    return replace(report_of(trials), coverage=meter.report(), generated=written)


def _measure(meter: CoverageMeter, trials: list[Trial]) -> None:
    for selection in meter.starts:
        own = (each for each in trials if (each.case.graph, each.case.entry) == selection)
        meter.add(selection, [state for trial in own for state in trial.states])
