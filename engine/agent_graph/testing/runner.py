"""Running test cases."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from agent_graph.core.errors import AgentGraphError
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation
from agent_graph.records.route import Route
from agent_graph.records.state import State
from agent_graph.records.testing import CaseResult, TestReport
from agent_graph.testing.cases import Case
from agent_graph.testing.expectations import compare, observe


class Evaluator(Protocol):
    """What a case needs of a Graph."""

    def evaluate(self, state: State) -> Evaluation: ...
    def route(self, state: State) -> Route: ...
    def explain(self, state: State) -> Explanation: ...


GraphOf = Callable[[str, str], Evaluator]  # by a Graph's id and an entry


def run_cases(cases: list[Case], graph_of: GraphOf) -> TestReport:
    results = tuple(_run(case, graph_of) for case in cases)
    failed = sum(not result.passed for result in results)
    return TestReport("failed" if failed else "passed", len(results), failed, results)


def _run(case: Case, graph_of: GraphOf) -> CaseResult:
    try:
        graph = graph_of(case.graph, case.entry)
    except AgentGraphError as error:
        fault = case.document.fault(error.code, error.message, ("graph",))
        raise AgentGraphError.of(fault) from error
    evaluation = graph.evaluate(case.state)
    route = graph.route(case.state) if evaluation.primary_route else None
    mismatches = tuple(compare(case.expect, observe(evaluation, route)))
    return CaseResult(
        name=case.name,
        path=Path(case.document.name),
        passed=not mismatches,
        failures=tuple(map(str, mismatches)),
        graph=case.graph,
        mismatches=mismatches,
        explanation=str(graph.explain(case.state)) if mismatches else "",
        source=case.document.source(("expect", mismatches[0].expectation)) if mismatches else "",
    )
