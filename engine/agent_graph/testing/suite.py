"""One run of `test`: the cases, then their coverage, then the cases that it lacks."""

from dataclasses import replace
from pathlib import Path

from agent_graph.analysis.coverage import CoverageMeter
from agent_graph.core.errors import AgentGraphError
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.testing import TestReport
from agent_graph.search.budget import Budget
from agent_graph.testing.cases import Case, read_cases, select_cases
from agent_graph.testing.generation import generate_cases
from agent_graph.testing.runner import GraphOf, run_cases


def run_with_coverage(
    definitions: Definitions,
    graph_of: GraphOf,
    paths: list[Path],
    matching: str | None,
    generate: Path | None,
    seconds: float,
) -> TestReport:
    if generate is None:
        cases = select_cases(read_cases(*paths), matching)
    elif matching is None:  # its own cases are read too, or a second run would write them again
        cases = read_cases(*paths, generate, allow_none=True)
    else:
        message = "cases cannot be generated from a selection: they would repeat those left out"
        raise AgentGraphError("option-invalid", message)
    meter = CoverageMeter(definitions, Budget.given(seconds))
    _measure(meter, cases)
    written = None
    if generate:
        written = tuple(generate_cases(meter, generate))
        new_cases = read_cases(*written)
        _measure(meter, new_cases)
        cases += new_cases
    return replace(run_cases(cases, graph_of), coverage=meter.report(), generated=written)


def _measure(meter: CoverageMeter, cases: list[Case]) -> None:
    for selection in meter.starts:
        meter.add(
            selection, [case.state for case in cases if (case.graph, case.entry) == selection]
        )
