"""`check` finds each flaw and is silent on its sound twin."""

import pytest

import agent_graph
from tests.support.providers import (
    action,
    call,
    edge,
    equals,
    exists,
    gate,
    graph,
    lanes,
    proven_chain,
    repeat,
    terminal,
)


def flaws(provider):
    return provider.check(allow=["outcome-unhandled", "loop-unbounded"]).findings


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


def dead_end(flawed):
    nodes = [action("a"), action("b"), terminal(join="any")]
    edges = [edge("a", "done"), edge("a", "b", "failed"), edge("b", "done")]
    return graph(nodes, edges[: 3 - flawed], side="b")


def escalation(flawed):
    nodes = [action("a", satisfiedBy=exists("url")), action("b"), terminal(join="any")]
    edges = [
        edge("a", "b"),
        edge("b", "done"),
        edge("a", "done", "completed" if flawed else "failed"),
    ]
    return graph(nodes, edges)


def contrary_guard(flawed):
    nodes = [action("a", requiresFacts=equals("spent", False)), action("b"), terminal(join="any")]
    nodes[1]["requiresFacts"] = equals("spent" if flawed else "other")
    return graph(nodes, [edge("a", "done"), edge("a", "b", "failed"), edge("b", "done")])


@pytest.mark.parametrize(
    ("make", "code", "node", "shown"),
    [
        (either_or, "node-unreachable", "done", None),
        (exclusive_facts, "node-unreachable", "done", None),
        (self_repeat, "repeat-never-exits", "a", "actionable"),
        (way_round, "external-effect-ungated", "send", "actionable"),
        (two_ends, "terminal-ambiguous", "good", "error"),
        (equal_ends, "terminal-ambiguous", "one", "error"),
        (dead_end, "entry-never-ends", "b", None),
        (escalation, "node-never-offered", "b", "complete"),
        (contrary_guard, "node-never-offered", "b", "blocked"),
        (tie, "route-tie", "a", "actionable"),
        (guarded_end, "terminal-requires-facts", "done", "complete"),
    ],
)
def test_a_flaw_and_its_sound_twin(provider, make, code, node, shown):
    flawed = provider(make(True))
    (finding,) = [each for each in flawed.check().findings if each.code == code]
    assert finding.node == f"main/{node}"
    assert (finding.state and flawed.graph("main").evaluate(finding.state).status_code) == shown
    assert flaws(provider(make(False))) == ()


def test_edges_that_exclude_each_other_suggest_join_any(provider):
    assert "join: any" in provider(either_or(True)).check().findings[0].message


def test_a_gate_counts_across_subgraph_calls(provider):
    sending = graph([action("send", "external"), terminal()], id="sending")
    asking = graph([gate("ok"), terminal()], id="asking")
    gated = graph([call("ask", "asking"), call("go", "sending"), terminal()])
    assert flaws(provider(gated, sending, asking)) == ()
    (finding,) = flaws(provider(graph([call("go", "sending"), terminal()]), sending))
    assert finding.node == "main/go>sending/send"


def test_a_node_that_only_another_entry_reaches_is_sound(provider):
    nodes, edges = (
        [action("a"), action("b"), terminal(join="any")],
        [edge("a", "done"), edge("b", "done")],
    )
    assert flaws(provider(graph(nodes, edges, side="b"))) == ()


def test_a_branch_that_only_a_forged_terminal_opens_is_dead(provider):
    nodes = [call("try", "child"), action("mend"), terminal(join="any")]
    edges = [edge("try", "done"), edge("try", "mend", "failed"), edge("mend", "done")]
    (finding,) = flaws(provider(graph(nodes, edges), graph([action("a"), terminal()], id="child")))
    assert (finding.code, finding.node) == ("node-unreachable", "main/mend")


def test_outcomes_that_nothing_handles(provider):
    nodes = [*map(action, "abc"), terminal()]
    edges = [edge("a", "b", "completed", "failed", "unverified"), edge("b", "c"), edge("c", "done")]
    loaded = provider(graph(nodes, [*edges, repeat("b", "b", "failed")]))
    report = loaded.check(allow="loop-unbounded")
    assert [(each.node, each.state.outcomes[each.node]) for each in report.findings[:1]] == [
        ("main/b", "unverified")
    ]
    assert [each.node for each in report.findings] == ["main/b", "main/c"]
    assert {loaded.graph("main").evaluate(f.state).status_code for f in report.findings} == {
        "blocked"
    }
    assert report.passes(strict=True)
    assert not report.allowing("outcome-unhandled@main/b").passes(deny=["outcome-unhandled"])
    assert report.allowing("outcome-unhandled@main/b", "outcome-unhandled@main/c").findings == ()


@pytest.mark.parametrize("written", [proven_chain(210), lanes(70)], ids=["chain", "lanes"])
def test_in_a_large_graph_the_findings_that_are_shown_have_states(provider, monkeypatch, written):
    monkeypatch.setattr("agent_graph.analysis.check._MOST_CELLS", 0)
    loaded, keys = provider(written), [f"main/{node['id']}" for node in written["nodes"][:-1]]
    allowed = ["route-tie", *(f"outcome-unhandled@{key}" for key in keys[:50])]
    findings = loaded.check(allow=allowed).findings
    assert [each.node for each in findings] == keys[50:]
    for each in findings[:20]:
        assert each.state.outcomes[each.node] == "failed"
        assert loaded.graph("main").evaluate(each.state).status_code == "blocked"


def test_a_node_that_its_own_graph_never_offers_is_reported_once(provider):
    child = {**escalation(True), "id": "child"}
    main = graph([call("x", "child"), action("next"), terminal()])
    (finding,) = flaws(provider(main, child))
    assert (finding.node, finding.state.facts) == ("child/b", {"url": "<any value>"})
    assert finding.message.endswith("the Graph has already ended")


def test_an_entry_that_no_graph_calls_is_judged_by_itself(provider):
    child = graph([gate("ok"), action("send", "external"), terminal()], id="child", hotfix="send")
    (finding,) = flaws(provider(graph([call("x", "child"), terminal()]), child))
    assert (finding.code, finding.entry) == ("external-effect-ungated", "hotfix")


@pytest.mark.parametrize("allowed", ["main/y>child/a", "child/a", "main/y"])
def test_calls_that_share_their_evidence(provider, allowed):
    child = graph([action("a", satisfiedBy=exists("url")), terminal()], id="child")
    assert flaws(provider(graph([call("x", "child"), terminal()]), child)) == ()
    twice = provider(graph([call("x", "child"), call("y", "child"), terminal()]), child)
    never_offered, _outlives_rework, finding = flaws(twice)
    assert (never_offered.code, never_offered.node) == ("node-never-offered", "main/y>child/a")
    assert (finding.code, finding.node) == ("subgraph-facts-shared", "main/y>child/a")
    assert twice.check().allowing(f"{finding.code}@{allowed}").passes(deny=[finding.code])
    assert not twice.check().allowing(f"{finding.code}@ild/a").passes(deny=[finding.code])


@pytest.mark.parametrize("option", ["--deny", "--allow"])
def test_a_misspelt_code_is_refused(weekly, command, option):
    error = command("check", option, "route-ties", "--format", "json").error
    assert (error["code"], '"route-tie"?' in error["message"]) == ("option-invalid", True)


def test_many_findings_of_one_code_are_folded(provider, command):
    printed = command(
        "-m", provider(proven_chain(6)).manifest, "check", "--deny", "outcome-unhandled"
    )
    assert (printed.status, printed.out.count("[outcome-unhandled]")) == (1, 1)
    assert "and 5 more like it, at main/n1, main/n2" in printed.out


def test_a_call_that_only_a_called_entry_reaches_is_not_judged_from_another(provider):
    inner = graph([action("a"), terminal()], id="inner")
    middle = graph([call("y", "inner"), action("b"), terminal()], id="middle", late="b")
    assert flaws(provider(graph([call("x", "middle"), terminal()]), middle, inner)) == ()


def test_a_check_that_runs_out_of_budget_does_not_pass(weekly, command):
    assert command("check").status == 0
    printed = command("check", "--budget", "1e-9")
    assert printed.status == 1
    assert "--budget gives it longer" in printed.out
    assert not agent_graph.load().check(budget=1e-9).passes()
