"""`check`"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from agent_graph import CheckReport
from agent_graph.core.text import counted
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import provider_of
from agent_graph_cli.output import Line, emit, nearby, word
from agent_graph_cli.views import state_text


def declare(commands: Commands) -> None:
    parser = commands.add("check", "find flaws that validation cannot see", _check)
    parser.add_argument("graph", nargs="?", metavar="GRAPH", help="default: every Graph")
    parser.add_argument("--strict", action="store_true", help="fail on a warning too")


def _check(options: Namespace) -> int:
    report = provider_of(options).check(options.graph)
    emit(options, report, lambda: _lines(report))
    return int(not report.passes(strict=options.strict))


def _lines(report: CheckReport) -> Iterator[Line]:
    for finding in report.findings:
        yield [word(finding.severity), f"[{finding.code}]: ", (finding.message, "bold")]
        yield f"  {nearby(finding.source)}"
        if finding.state:
            entry = "" if finding.entry == "default" else f"from entry {finding.entry}, "
            yield f"  {entry}in the state {state_text(finding.state)}"
    counts = Counter(finding.severity for finding in report.findings)
    tally = ", ".join(counted(n, "note" if each == "info" else each) for each, n in counts.items())
    yield [(tally or "no findings", "bold")]
