"""`diff`"""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import islice

import agent_graph
from agent_graph import Behaviour, Difference, DiffReport, Json, Leader
from agent_graph.core.text import counted, listed
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.options import (
    add_budget,
    add_reading,
    budget_of,
    graph_of,
    provider_of,
    reading_of,
    states_of,
)
from agent_graph_cli.output import Line, emit, left_out
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import state_text

_MOST_SHOWN = 20
_MOST_NAMED = 6


def declare(commands: Commands) -> None:
    parser = commands.add("diff", "show what another version would do differently", _diff)
    add = parser.add_argument
    add("other", metavar="OTHER_MANIFEST", help="the later version")
    add("graph", nargs="?", metavar="GRAPH", help="default: every Graph")
    add("--entry", metavar="NAME", help="default: every entry; with --input, the one named default")
    add("--input", metavar="PATH", help="states to replay, or - (default: all)")
    add("--store", metavar="STORE", help="replay the live Runs of this store instead")
    add("--output", metavar="FILE", help="a JSON line for each state that changes")
    add_budget(parser)
    add_reading(parser)


def _diff(options: Namespace) -> int:
    common = {"output": options.output, **budget_of(options)}
    if options.input is None and options.store is None:
        # A Skill is bound to one Graph and entry, so only they are compared.
        bound = graph_of(options) if options.skill else None
        selected = (bound.id, bound.entry) if bound else (options.graph, options.entry)
        report = provider_of(options).diff(agent_graph.load(options.other), *selected, **common)
    else:
        before = graph_of(options)
        after = agent_graph.load(options.other).graph(before.id, before.entry)
        report = before.diff(after, states_of(options, before), **common, **reading_of(options))
    emit(options, report, lambda: _lines(report))
    return int(not report.passed)


def _lines(report: DiffReport) -> Iterator[Line]:
    yield [(_headline(report), "bold")]
    for entries, verb in ((report.entries_added, "new"), (report.entries_removed, "gone")):
        yield from (f"  the entry {each['entry']} of {each['graph']} is {verb}" for each in entries)
    if report.policy_changed:
        yield "  the policy differs"
    alike: dict[object, list[Difference]] = {}
    for each in report.changes:
        lines = _described(each.before, each.after), _described(each.after, each.before)
        key = (each.graph, each.entry, lines) if report.exhaustive else len(alike)
        alike.setdefault(key, []).append(each)
    for changes in islice(alike.values(), _MOST_SHOWN):
        yield from _change_lines(changes, is_search=report.exhaustive)
    yield from left_out(len(alike), _MOST_SHOWN, "\n")
    if report.equivalent is False and not report.complete:
        yield "The search ran out of time, so there may be more; --budget gives it longer."
    if report.changes:
        yield ""
    differ = " These differ:" if report.changed_files else ""
    yield f"The contents of scripts and Skills are not compared.{differ}"
    yield from (f"  {path}" for path in report.changed_files)


def _change_lines(changes: list[Difference], *, is_search: bool) -> Iterator[Line]:
    """One change, with all the causes that make it."""
    yield ""
    change, lead = changes[0], f"{counted(changes[0].count, 'state')}, such as"
    if is_search:
        causes = ", ".join(each.cause or "the status" for each in changes)
        yield [(causes, "bold"), f", from the entry {change.entry} of {change.graph}"]
        lead = "  in the state"
    yield f"{lead} {state_text(change.state)}"
    yield [("  before  ", "red"), _described(change.before, change.after)]
    yield [("  after   ", "green"), _described(change.after, change.before)]


def _headline(report: DiffReport) -> str:
    if not report.exhaustive:
        return f"{report.changed:,} of the {counted(report.states, 'state')} given would change"
    if report.equivalent is None:
        return "unknown: the search ran out of time; --budget gives it longer"
    if report.equivalent and report.changed_files:
        return "not passed: no state would change, but scripts or Skills differ"
    if report.equivalent:
        entries = listed(f"{each['graph']} ({each['entry']})" for each in report.entries)
        return f"proved equivalent: no state would change in {entries}"
    causes = f": {counted(len(report.changes), 'cause')} of change" if report.changes else ""
    return f"not equivalent{causes}"


def _described(behaviour: Behaviour, other: Behaviour) -> str:
    counterparts = {leader.node: leader for leader in other.primary}
    leaders = {
        each.node: _leader_text(each, counterparts.get(each.node)) for each in behaviour.primary
    }
    text = str(behaviour.status_code)
    if detail := _joined_nodes(leaders, " or ", counterparts) or behaviour.outcome:
        text += f": {detail}"
    if others := {key: key for key in behaviour.candidates if key not in leaders}:
        text += f", then {_joined_nodes(others, ', ', other.candidates)}"
    return text


def _joined_nodes(texts: dict[str, str], separator: str, shared: Iterable[str]) -> str:
    """Join the nodes' texts. Of many, those not `shared` with the other version come first."""
    if len(texts) <= _MOST_NAMED:
        return separator.join(texts.values())
    alike = set(shared)
    ranked = sorted(texts.values(), key=alike.__contains__)
    return separator.join([*ranked[:_MOST_NAMED], f"{len(texts) - _MOST_NAMED:,} more"])


def _leader_text(leader: Leader, counterpart: Leader | None) -> str:
    """A Route's node, with the fields in which the other version's Route for that node differs."""
    own, theirs = _fields(leader), _fields(counterpart or leader)
    changed = [f"{name} {compact_json(own[name])}" for name in own if own[name] != theirs.get(name)]
    return f"{leader.node} ({', '.join(changed)})" if changed else leader.node


def _fields(leader: Leader) -> dict[str, Json]:
    fields = {"reasonCode": leader.reason_code, "availability": leader.availability}
    for invocation in leader.runs:
        written = invocation.to_dict()
        role = written.pop("role")
        fields |= {f"{role}.{name}": value for name, value in written.items()}
    required = {f"resource {each.id}": each.to_dict() for each in leader.requires}
    names = [each.id for each in leader.requires]
    return {**fields, "prompt": leader.prompt, "requires": names, **required}
