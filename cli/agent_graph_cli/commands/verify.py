"""`verify`"""

from argparse import Namespace
from collections.abc import Iterator

from agent_graph import VerifyReport
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import add_budget, budget_of, provider_of
from agent_graph_cli.output import Line, emit, nearby
from agent_graph_cli.reports import add_reports, errors_reported, save
from agent_graph_cli.views import state_text


def declare(commands: Commands) -> None:
    parser = commands.add("verify", "prove properties over every state", _verify)
    parser.add_argument(
        "path",
        nargs="?",
        default="properties",
        metavar="PATH",
        help="a file or a folder (default: properties)",
    )
    add_reports(parser, junit=True)
    add_budget(parser)


def _verify(options: Namespace) -> int:
    with errors_reported(options, "verify"):
        report = provider_of(options).verify(options.path, **budget_of(options))
    save(options.junit, report.to_junit)
    save(options.sarif, report.to_sarif)
    emit(options, report, lambda: _lines(report))
    return int(not report.passed)


def _lines(report: VerifyReport) -> Iterator[Line]:
    for each in report.results:
        if each.result == "proved":
            yield [("proved    ", "green"), each.name]
            continue
        verdict = each.result.upper().ljust(10)
        yield [(verdict, "bold red"), (each.name, "bold"), f" ({nearby(each.source)})"]
        yield f"  {each.reason}"
        if each.state:
            yield f"  in the state {state_text(each.state)}"
        yield from (f"    {line}" for line in each.explanation.splitlines())
    proved = sum(each.result == "proved" for each in report.results)
    noun = "property" if len(report.results) == 1 else "properties"
    style = "bold green" if report.passed else "bold red"
    yield [(f"{proved:,} of {len(report.results):,} {noun} proved", style)]
