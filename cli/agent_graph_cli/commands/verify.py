"""`verify`"""

from argparse import Namespace
from collections.abc import Iterator
from itertools import chain, groupby

from agent_graph import PropertyResult, VerifyReport
from agent_graph.core.text import counted, listed
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.options import add_budget, budget_of, provider_of
from agent_graph_cli.output import Line, emit, nearby, wrote
from agent_graph_cli.parser import Commands
from agent_graph_cli.reports import add_reports, errors_reported, save, save_sarif
from agent_graph_cli.views import state_text


def declare(commands: Commands) -> None:
    parser = commands.add("verify", "prove properties over every state, or every Run", _verify)
    add, paths = parser.add_argument, "a file or a folder (default: properties)"
    add("path", nargs="?", default="properties", metavar="PATH", help=paths)
    add("--as-test", metavar="DIR", help="save each violating Run as a scenario")
    add("--html", metavar="FILE", help="a page that steps through the first one")
    add_reports(parser, junit=True)
    add_budget(parser)


def _verify(options: Namespace) -> int:
    with errors_reported(options, "verify"):
        report = provider_of(options).verify(
            options.path, as_test=options.as_test, html=options.html, **budget_of(options)
        )
    save(options.junit, report.to_junit)
    save_sarif(options, report.to_sarif)
    emit(options, report, lambda: _lines(report))
    return int(not report.passed)


def _lines(report: VerifyReport) -> Iterator[Line]:
    for scope, results in groupby(report.results, _scope):
        yield from ([(line, "dim")] for line in scope)
        yield from chain.from_iterable(map(_result_lines, results))
    proved = sum(each.result == "proved" for each in report.results)
    noun = "property" if len(report.results) == 1 else "properties"
    style = "bold green" if report.passed else "bold red"
    yield [(f"{proved:,} of {len(report.results):,} {noun} proved", style)]
    if report.written:
        yield from map(wrote, report.written)
    elif report.written is not None:
        yield "no Run violates a property, so nothing was written"


def _scope(result: PropertyResult) -> list[str]:
    """The lines that say what was covered and assumed, since a proof holds only within that."""
    entries = f"{'entry' if len(result.entries) == 1 else 'entries'} {listed(result.entries)}"
    assumed = f" that meets {compact_json(result.assumed)}" if result.assumed else ""
    if result.over == "states":
        return [f"{result.graph}, from {entries}, in every state{assumed}:"]
    lines = [f"{result.graph}, from {entries}, in every Run{assumed and f'{assumed} throughout'}:"]
    if not result.assumptions:
        return [*lines, "(assumes a start with no evidence, and no record, reset or migrate)"]
    kinds = [each for each in result.assumptions if not each.startswith("changing")]
    said = [f"without: [{', '.join(kinds)}]"] * bool(kinds) + list(result.assumptions[len(kinds) :])
    return [
        *lines,
        f"(assumes {' and '.join(said)}, which nothing enforces; the enforced form is observed, in"
        " the policy)",
    ]


def _result_lines(result: PropertyResult) -> Iterator[Line]:
    if result.result == "proved":
        longest = "" if result.longest is None else f" (at most {counted(result.longest, 'step')})"
        yield [("proved    ", "green"), result.name, (longest, "dim")]
        return
    verdict = result.result.upper().ljust(10)
    yield [(verdict, "bold red"), (result.name, "bold"), f" ({nearby(result.source)})"]
    if result.moves is not None:
        yield from [f"  from entry {result.entry}:"] if len(result.entries) > 1 else []
        yield from (f"  {line}" for line in result.explanation.splitlines())
        yield ["  ", (result.reason or "", "bold")]
        yield from [f"  this Run needs {listed(result.needs)}"] if result.needs else []
        yield from (f"  {advice}" for advice in result.advice or ())
        return
    yield f"  {result.reason}"
    if result.state:
        entry = f"from entry {result.entry}, " if len(result.entries) > 1 else ""
        yield f"  {entry}in the state {state_text(result.state)}"
    yield from (f"    {line}" for line in result.explanation.splitlines())
