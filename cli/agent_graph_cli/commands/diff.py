"""`diff`"""

from argparse import Namespace
from collections.abc import Iterator

import agent_graph
from agent_graph import Behaviour, DiffReport, Leader
from agent_graph.core.text import counted
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import add_selection, graph_of
from agent_graph_cli.output import Line, emit
from agent_graph_cli.views import state_text


def declare(commands: Commands) -> None:
    parser = commands.add("diff", "show what another version would do differently", _diff)
    parser.add_argument("other", metavar="OTHER_MANIFEST", help="the later version")
    add_selection(parser)
    parser.add_argument("--input", metavar="PATH", help="states to replay (default: generated)")


def _diff(options: Namespace) -> int:
    before = graph_of(options)
    other = agent_graph.load(options.other)
    report = before.diff(other.graph(before.id, before.entry), options.input)
    emit(options, report, lambda: _lines(report))
    return int(report.changed > 0)


def _lines(report: DiffReport) -> Iterator[Line]:
    yield [(f"{report.changed:,} of {counted(report.states, 'state')} would change", "bold")]
    for change in report.changes:
        before, after = _brief(change.before), _brief(change.after)
        if before == after:
            before += "; " + "; ".join(map(_in_full, change.before.primary))
            after += "; " + "; ".join(map(_in_full, change.after.primary))
        yield from ("", f"{counted(change.count, 'state')}, such as {state_text(change.state)}")
        yield [("  before  ", "red"), before]
        yield [("  after   ", "green"), after]


def _brief(behaviour: Behaviour) -> str:
    leaders = [leader.node for leader in behaviour.primary]
    others = ", ".join(key for key in behaviour.candidates if key not in leaders)
    detail = " or ".join(leaders) or behaviour.outcome
    return behaviour.status_code + f": {detail}" * bool(detail) + f", then {others}" * bool(others)


def _in_full(leader: Leader) -> str:
    return ", ".join([leader.reason_code, leader.availability, *leader.does])
