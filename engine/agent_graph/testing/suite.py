"""One run of `test`: the cases, then their coverage, then the cases that it lacks."""

from dataclasses import replace
from pathlib import Path

from agent_graph.analysis.coverage import CoverageMeter
from agent_graph.core.errors import AgentGraphError
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.testing import TestReport
from agent_graph.search.budget import Budget
from agent_graph.testing.cases import read_cases, select_cases
from agent_graph.testing.generation import generate_cases
from agent_graph.testing.runner import GraphOf, Trial, report_of, run_cases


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
    elif matching is None:  # its own cases are read too, or a second run would write them again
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
