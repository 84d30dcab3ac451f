"""`check` finds each flaw and is silent on its sound twin. `diff` finds what changes."""

import pytest

import agent_graph
from agent_graph import State
from tests.support.providers import (
    action,
    call,
    edge,
    edit,
    equals,
    exists,
    gate,
    graph,
    refused,
    repeat,
    terminal,
)


def either_or(flawed):
    nodes = [*map(action, ["try", "good", "bad"]), terminal(join="all" if flawed else "any")]
    forks = [edge("try", "good"), edge("try", "bad", "failed")]
    return graph(nodes, [*forks, edge("good", "done"), edge("bad", "done")])


def exclusive_facts(flawed):
    second = action("b", requiresFacts=equals("mode", "slow" if flawed else "fast"))
    return graph([action("a", requiresFacts=equals("mode", "fast")), second, terminal()])


def self_repeat(flawed):
    edges = [repeat("a", "a", "completed" if flawed else "partial"), edge("a", "done")]
    return graph([action("a"), terminal()], edges)


def way_round(flawed):
    written = graph([action("a"), gate("ok"), action("send", "external", join="any"), terminal()])
    written["edges"] += [edge("a", "send", "skipped")] * flawed
    return written


def two_ends(flawed):
    edges = [edge("a", "good"), edge("a", "bad", "completed" if flawed else "failed")]
    return graph([action("a"), terminal("good"), terminal("bad", "failed")], edges)


def equal_ends(flawed):
    nodes = [action("a"), terminal("one"), terminal("two", "partial" if flawed else "completed")]
    return graph(nodes, [edge("a", "one"), edge("a", "two")])


def tie(flawed):
    nodes = [action("start"), action("a"), action("b", priority=int(not flawed)), terminal()]
    return graph(
        nodes, [edge("start", "a"), edge("start", "b"), edge("a", "done"), edge("b", "done")]
    )


def guarded_end(flawed):
    end = terminal(requiresFacts=exists("url" if flawed else "page"))
    return graph([action("a", satisfiedBy=exists("page.title")), end])


@pytest.mark.parametrize(
    ("make", "code", "node", "shown"),
    [
        (either_or, "node-unreachable", "done", None),
        (exclusive_facts, "node-unreachable", "done", None),
        (self_repeat, "repeat-never-exits", "a", "actionable"),
        (way_round, "external-effect-ungated", "send", "actionable"),
        (two_ends, "terminal-ambiguous", "good", "error"),
        (equal_ends, "terminal-ambiguous", "one", "error"),
        (tie, "route-tie", "a", "actionable"),
        (guarded_end, "terminal-requires-facts", "done", "complete"),
    ],
)
def test_a_flaw_and_its_sound_twin(provider, make, code, node, shown):
    flawed = provider(make(True))
    (finding,) = [each for each in flawed.check().findings if each.code == code]
    assert finding.node == f"main/{node}"
    assert (finding.state and flawed.graph("main").evaluate(finding.state).status_code) == shown
    assert provider(make(False)).check().findings == ()


def test_edges_that_exclude_each_other_suggest_join_any(provider):
    assert "join: any" in provider(either_or(True)).check().findings[0].message


def test_a_gate_counts_across_subgraph_calls(provider):
    sending = graph([action("send", "external"), terminal()], id="sending")
    asking = graph([gate("ok"), terminal()], id="asking")
    gated = graph([call("ask", "asking"), call("go", "sending"), terminal()])
    assert provider(gated, sending, asking).check().findings == ()
    (finding,) = provider(graph([call("go", "sending"), terminal()]), sending).check().findings
    assert finding.node == "main/go>sending/send"


def test_a_node_that_only_another_entry_reaches_is_sound(provider):
    nodes, edges = (
        [action("a"), action("b"), terminal(join="any")],
        [edge("a", "done"), edge("b", "done")],
    )
    assert provider(graph(nodes, edges, side="b")).check().findings == ()


def test_a_new_version_number_changes_nothing_even_where_routes_tie(provider):
    before, after = (provider(tie(True), version=v).graph("main") for v in ("1.0.0", "1.0.1"))
    states = [State({"n": n}, {"main/start": "completed"}) for n in range(20)]
    assert before.diff(after, states).changed == before.diff(after).changed == 0


def test_removing_a_gate_shows_the_states_that_waited_there(weekly, report):
    edit(weekly / "graphs/report.yaml", "{from: draft, to: approve}", "{from: draft, to: publish}")
    edit(weekly / "graphs/report.yaml", "  - {from: approve, to: publish, kind: gatedBy}\n", "")
    after = agent_graph.load().graph("report")
    replayed = report.diff(after, "states.jsonl")
    assert (replayed.states, replayed.changed) == (7, 2)
    moves = {(c.before.candidates, c.after.candidates) for c in replayed.changes}
    assert moves == {(("report/approve",), ("report/publish",))}
    assert "waiting-user" in {change.before.status_code for change in report.diff(after).changes}


def test_a_route_that_does_something_else_is_a_change(weekly, report):
    edit(weekly / "actions/publish.yaml", "wiki.publish", "mail.send")
    (change,) = report.diff(agent_graph.load().graph("report")).changes
    assert change.after.primary[0].does == ("report.publish (external): mail.send",)


def test_a_bad_line_stops_a_diff_and_is_named(weekly, report):
    (weekly / "bad.jsonl").write_text("{}\n\n{")
    with refused("json-invalid") as caught:
        report.diff(report, "bad.jsonl")
    assert caught.value.message.startswith("line 3:")
