"""`check` finds each flaw and is silent on its sound twin."""

import pytest

from tests.support.providers import (
    action,
    call,
    edge,
    equals,
    exists,
    gate,
    graph,
    proven_chain,
    repeat,
    terminal,
)


def flaws(provider):
    return provider.check().allowing("outcome-unhandled").findings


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
    report = loaded.check()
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


def test_a_long_chain_has_every_finding(provider):
    findings = provider(proven_chain(300)).check().findings
    assert [each.node for each in findings] == [f"main/n{i}" for i in range(300)]


@pytest.mark.parametrize("allowed", ["main/y>child/a", "child/a", "main/y"])
def test_calls_that_share_their_evidence(provider, allowed):
    child = graph([action("a", satisfiedBy=exists("url")), terminal()], id="child")
    assert flaws(provider(graph([call("x", "child"), terminal()]), child)) == ()
    twice = provider(graph([call("x", "child"), call("y", "child"), terminal()]), child)
    (finding,) = flaws(twice)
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
