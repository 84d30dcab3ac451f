"""`check`"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain

from agent_graph import CheckReport, Finding
from agent_graph.core.text import counted
from agent_graph_cli.options import add_budget, budget_of, provider_of
from agent_graph_cli.output import Line, coloured, emit, nearby
from agent_graph_cli.parser import Commands
from agent_graph_cli.reports import add_reports, errors_reported, save_sarif
from agent_graph_cli.views import state_text

_MOST_UNFOLDED = 3
_MOST_NAMED = 20


def declare(commands: Commands) -> None:
    parser = commands.add("check", "find flaws that validation cannot see", _check)
    add = parser.add_argument
    add("graph", nargs="?", metavar="GRAPH", help="default: every Graph")
    add("--strict", action="store_true", help="fail on a warning too")
    add("--release", action="store_true", help="also look for what must not be shipped")
    codes = partial(add, nargs="+", action="extend", default=[])
    codes("--deny", metavar="CODE", help="fail on findings with these codes too")
    codes(
        "--allow", metavar="CODE[@KEY]", help="drop these findings, everywhere or at a node or file"
    )
    add_reports(parser)
    add_budget(parser)


def _check(options: Namespace) -> int:
    with errors_reported(options, "check"):
        CheckReport(()).allowing(*options.allow).passes(deny=options.deny)  # refuses a wrong code
        report = provider_of(options).check(
            options.graph, release=options.release, allow=options.allow, **budget_of(options)
        )
    save_sarif(options, report.to_sarif)
    emit(options, report, lambda: _lines(report, options.deny))
    return int(not report.passes(strict=options.strict, deny=options.deny))


def _lines(report: CheckReport, denied: list[str]) -> Iterator[Line]:
    by_code: dict[str, list[Finding]] = {}
    for finding in report.findings:
        by_code.setdefault(finding.code, []).append(finding)
    for findings in by_code.values():
        # Each error must be put right, so each is given with its line.
        if len(findings) <= (_MOST_NAMED if findings[0].severity == "error" else _MOST_UNFOLDED):
            yield from chain.from_iterable(map(_finding_lines, findings))
            continue
        first, *others = findings
        yield from _finding_lines(first)
        keys = ", ".join(finding.node for finding in others[:_MOST_NAMED])
        rest = ", ...; --format json lists them all" if len(others) > _MOST_NAMED else ""
        yield f"  and {len(others):,} more like it, at {keys}{rest}"
    counts = Counter(finding.severity for finding in report.findings)
    tally = ", ".join(counted(n, "note" if each == "info" else each) for each, n in counts.items())
    yield [(tally or "no findings", "bold")]
    if "analysis-incomplete" in by_code:
        yield [("not passed: a search ran out of time; --budget gives it longer", "bold red")]
    if found := [code for code in by_code if code in denied]:
        yield [(f"denied: {', '.join(found)}", "bold red")]


def _finding_lines(finding: Finding) -> Iterator[Line]:
    yield [coloured(finding.severity), f"[{finding.code}]: ", (finding.message, "bold")]
    yield f"  {nearby(finding.source)}"
    if finding.state:
        entry = "" if finding.entry == "default" else f"from entry {finding.entry}, "
        yield f"  {entry}in the state {state_text(finding.state)}"
