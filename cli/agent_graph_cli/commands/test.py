"""`test`"""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from agent_graph import AgentGraphError, CaseResult, Coverage, TestReport
from agent_graph.core.text import counted
from agent_graph_cli.options import add_budget, budget_of, provider_of
from agent_graph_cli.output import Line, columns, emit, left_out, nearby
from agent_graph_cli.parser import Commands
from agent_graph_cli.reports import add_reports, errors_reported, save, save_sarif

_MOST_SHOWN = 100


def declare(commands: Commands) -> None:
    parser = commands.add("test", "run test cases, measure their coverage, write more", _test)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="cases or folders (default: tests, scenarios)")
    add("-k", dest="matching", metavar="TEXT", help="only the cases with TEXT in the name or path")
    add("--coverage", action="store_true", help="list what no case makes happen")
    add("--fail-under", metavar="N", help="fail if coverage is below N percent")
    add("--generate", metavar="DIR", help="write cases for what is missing")
    add_reports(parser, junit=True)
    add_budget(parser)


def _test(options: Namespace) -> int:
    with errors_reported(options, "test"):
        least = None if options.fail_under is None else _percentage(options.fail_under)
        report = provider_of(options).test(
            *options.paths,
            matching=options.matching,
            coverage=options.coverage or least is not None,
            generate=options.generate,
            **budget_of(options),
        )
    save(options.junit, report.to_junit)
    save_sarif(options, report.to_sarif)
    falls_short = bool(least and report.coverage and not report.coverage.reaches(least))
    shortfall: Line = [(f"coverage is below {options.fail_under}%", "red")]
    emit(options, report, lambda: [*_lines(report), shortfall] if falls_short else _lines(report))
    return int(falls_short or not report.passed)


def _percentage(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 100:
            return float(text)
    raise AgentGraphError("option-invalid", f'--fail-under must be from 0 to 100, not "{text}"')


def _lines(report: TestReport) -> Iterator[Line]:
    for result in report.results:
        if result.passed:
            yield [("ok    ", "green"), result.name]
        else:
            yield from _failure_lines(result)
    verdict = f"{report.total - report.failed:,} of {counted(report.total, 'case')} passed"
    yield [(verdict, "bold green" if report.passed else "bold red")]
    if report.generated is not None:
        where = f" in {nearby(report.generated[0].parent)}; review them" if report.generated else ""
        yield f"wrote {counted(len(report.generated), 'case')}{where}"
    if report.coverage:
        yield from _coverage_lines(report.coverage)


def _failure_lines(result: CaseResult) -> Iterator[Line]:
    yield [("FAIL  ", "bold red"), (result.name, "bold"), f" ({nearby(result.path)})"]
    rows = ([m.expectation, m.shown[0], (m.shown[1], "red")] for m in result.mismatches)
    yield from columns([["", ("expected", "dim"), ("actual", "dim")], *rows], "      ")  # type: ignore[list-item]
    yield from (f"      {line}" for line in result.explanation.splitlines())


def _coverage_lines(coverage: Coverage) -> Iterator[Line]:
    count = len(coverage.impossible)
    impossible = f", leaving out {count:,} impossible" if count else ""
    figure = f"coverage {coverage.percent:g}%: {coverage.covered:,} of {coverage.total:,} goals"
    yield [(figure, "bold"), impossible]
    unknown = set(coverage.unknown)
    several_starts = len({(goal.graph, goal.entry) for goal in coverage.missing}) > 1
    yield from columns(
        [
            ("missing?" if goal in unknown else "missing", "yellow"),
            goal.goal,
            goal.description + (f", in {goal.graph} from {goal.entry}" if several_starts else ""),
            (nearby(goal.source), "dim"),
        ]
        for goal in coverage.missing[:_MOST_SHOWN]
    )
    yield from left_out(len(coverage.missing), _MOST_SHOWN)
    if coverage.unknown:
        yield "missing? means that the search ran out of time; --budget gives it more"
