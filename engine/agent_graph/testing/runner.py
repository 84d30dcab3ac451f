"""Running test cases."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agent_graph.api.graph import Graph
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import INTERNAL, Record
from agent_graph.testing.cases import Case
from agent_graph.testing.expectations import Mismatch, compare, observe

if TYPE_CHECKING:
    from agent_graph.analysis.coverage import Coverage


@dataclass(frozen=True)
class CaseResult(Record):
    """If it failed, `explanation` tells what happened instead."""

    name: str
    path: Path
    passed: bool
    failures: tuple[str, ...]
    graph: str = field(metadata=INTERNAL)
    mismatches: tuple[Mismatch, ...] = field(default=(), metadata=INTERNAL)
    explanation: str = field(default="", metadata=INTERNAL)


@dataclass(frozen=True)
class TestReport(Record):
    __test__ = False  # pytest would take it for a test, where a user imports it

    state: str
    total: int
    failed: int
    results: tuple[CaseResult, ...]
    coverage: "Coverage | None" = None
    generated: tuple[Path, ...] | None = None

    @property
    def passed(self) -> bool:
        return not self.failed

    def to_junit(self) -> str:
        """The report as JUnit XML."""
        from agent_graph.testing.junit import junit_xml

        return junit_xml(self.results)


def run_cases(cases: list[Case], graph_of: Callable[[str, str], Graph]) -> TestReport:
    results = tuple(_run(case, graph_of) for case in cases)
    failed = sum(not result.passed for result in results)
    return TestReport("failed" if failed else "passed", len(results), failed, results)


def _run(case: Case, graph_of: Callable[[str, str], Graph]) -> CaseResult:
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
    )
