"""`diff`"""

from argparse import Namespace
from collections.abc import Iterator

import agent_graph
from agent_graph import Behaviour, DiffReport, Json, Leader
from agent_graph.core.text import counted
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import (
    add_budget,
    add_reading,
    add_selection,
    budget_of,
    graph_of,
    reading_of,
    source_of,
)
from agent_graph_cli.output import Line, emit
from agent_graph_cli.views import state_text

_MOST_SHOWN = 20


def declare(commands: Commands) -> None:
    parser = commands.add("diff", "show what another version would do differently", _diff)
    parser.add_argument("other", metavar="OTHER_MANIFEST", help="the later version")
    add_selection(parser)
    parser.add_argument("--input", metavar="PATH", help="states to replay, or - (default: all)")
    parser.add_argument("--output", metavar="FILE", help="a JSON line for each state that changes")
    add_budget(parser)
    add_reading(parser)


def _diff(options: Namespace) -> int:
    before = graph_of(options)
    after = agent_graph.load(options.other).graph(before.id, before.entry)
    states = None if options.input is None else source_of(options.input)
    report = before.diff(
        after, states, output=options.output, **budget_of(options), **reading_of(options)
    )
    emit(options, report, lambda: _lines(report))
    return int(not report.passed)


def _lines(report: DiffReport) -> Iterator[Line]:
    yield [(_headline(report), "bold")]
    for change in report.changes[:_MOST_SHOWN]:
        lead = "in the state" if report.exhaustive else f"{counted(change.count, 'state')}, such as"
        yield from ("", f"{lead} {state_text(change.state)}")
        yield [("  before  ", "red"), _described(change.before, change.after)]
        yield [("  after   ", "green"), _described(change.after, change.before)]
    if (hidden := len(report.changes) - _MOST_SHOWN) > 0:
        yield from ("", f"and {hidden:,} more; --format json lists them all")
    if report.changes and report.complete is False:
        yield "The search ran out of time, so there may be more; --budget gives it longer."
    if report.changes:
        yield ""
    differ = " These differ:" if report.changed_files else ""
    yield f"The contents of scripts and Skills are not compared.{differ}"
    yield from (f"  {path}" for path in report.changed_files)


def _headline(report: DiffReport) -> str:
    if not report.exhaustive:
        return f"{report.changed:,} of the {counted(report.states, 'state')} given would change"
    if report.equivalent is None:
        return "unknown: the search ran out of time; --budget gives it longer"
    if report.equivalent:
        return "proved equivalent: no state would change"
    return f"not equivalent: {counted(len(report.changes), 'kind')} of change"


def _described(behaviour: Behaviour, other: Behaviour) -> str:
    counterparts = {leader.node: leader for leader in other.primary}
    leaders = {
        each.node: _leader_text(each, counterparts.get(each.node)) for each in behaviour.primary
    }
    text = str(behaviour.status_code)
    if detail := " or ".join(leaders.values()) or behaviour.outcome:
        text += f": {detail}"
    if others := [key for key in behaviour.candidates if key not in leaders]:
        text += f", then {', '.join(others)}"
    return text


def _leader_text(leader: Leader, counterpart: Leader | None) -> str:
    """With the fields that the other version's Route for this node does not share."""
    own, theirs = _fields(leader), _fields(counterpart or leader)
    changed = [
        f"{name} {json_bytes(own[name]).decode()}" for name in own if own[name] != theirs.get(name)
    ]
    return f"{leader.node} ({', '.join(changed)})" if changed else leader.node


def _fields(leader: Leader) -> dict[str, Json]:
    fields = {"reasonCode": leader.reason_code, "availability": leader.availability}
    for invocation in leader.runs:
        written = invocation.to_dict()
        role = written.pop("role")
        fields |= {f"{role}.{name}": value for name, value in written.items()}
    return fields
