"""Running test cases and scenarios."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.records.state import State
from agent_graph.records.testing import CaseResult, TestReport
from agent_graph.search.budget import Budget
from agent_graph.testing.cases import Case
from agent_graph.testing.expectations import Evaluator, mismatches_in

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
        fault = case.document.fault(error.code, error.message, ("graph",))
        raise AgentGraphError.of(fault) from error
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
