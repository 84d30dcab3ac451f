"""Explanations, as people read them."""

import pytest

from agent_graph import State
from tests.support.providers import (
    action,
    call,
    edge,
    exists,
    gate,
    graph,
    proven_chain,
    refused,
    repeat,
    terminal,
)


def drafted(**more):
    return State({"report": {"digest": "d", **more}})


def test_a_node_that_waits(report):
    assert str(report.explain(drafted(approved="true"), "report/publish")).splitlines() == [
        "publish is not offered: it waits for approve (graphs/report.yaml:16)",
        "publish: Publish the report",
        "  draft    completed    report.digest exists",
        '  approve  pending      report.approved is "true" (text), and must be true',
        "                        a user must decide: authority report.publish is not held",
        "  publish  not reached  no open edge leads to it (graphs/report.yaml:28)",
        "To get there: set report.approved = true",
    ]


@pytest.mark.parametrize(
    ("facts", "words", "found"),
    [
        ({}, "is absent,", {}),
        ({"approved": None}, "is null,", {"found": None}),
        ({"approved": 1}, "is 1,", {"found": 1}),
    ],
)
def test_absent_null_and_different_facts_read_differently(report, facts, words, found):
    explanation = report.explain(drafted(**facts))
    inputs = [each for step in explanation.to_dict()["steps"] for each in step["inputs"]]
    assert f"report.approved {words} and must be true" in str(explanation)
    assert {"fact": "report.approved", "holds": False, "equals": True, **found} in inputs


def test_a_skipped_node_reads_differently_from_one_never_reached(report):
    state = State(outcomes={"report/draft": "skipped"})
    assert "draft is not offered: it is skipped" in str(report.explain(state, "report/draft"))
    assert "it was never reached" in str(report.explain(state, "report/approve"))


def test_a_claim_without_proof_names_the_fact_and_the_remedy_supplies_it(report):
    explanation = report.explain(State(outcomes={"report/draft": "completed"}))
    assert "report.digest is absent" in str(explanation)
    assert (explanation.node, explanation.blockers) == (None, ("report/draft",))
    assert [change.name for change in explanation.remedy.changes] == ["report.digest"]


def test_in_a_long_chain_one_false_fact_is_the_only_blocker(provider):
    main = provider(proven_chain(50)).graph("main")
    explanation = main.explain(State({"ok": {f"n{i}": i != 30 for i in range(49)}}), "main/n49")
    assert explanation.blockers == ("main/n30",)
    assert list(map(str, explanation.remedy.changes)) == ["set ok.n30 = true"]
    assert len(str(explanation).splitlines()) < 8 < 30 < len(explanation.story(unfold=True).rows)


@pytest.mark.parametrize(
    ("rival", "decided_by", "words"),
    [
        (action("b"), "route-id", "Only the Route id"),
        (action("b", priority=-1), "priority", "by priority"),
        (gate("b", priority=1), "availability", "needs a user"),
    ],
)
def test_what_decided_the_ranking_is_told_and_the_other_branch_is_not(
    provider, rival, decided_by, words
):
    edges = [edge("start", "a"), edge("start", "b")]
    main = provider(graph([action("start"), action("a"), rival, terminal()], edges)).graph("main")
    explanation = main.explain(State(outcomes={"main/start": "completed"}))
    assert explanation.decided_by == decided_by
    assert words in str(explanation)
    assert {step.node for step in explanation.steps} == {"main/start", explanation.node, None}


def test_a_remedy_finishes_a_step_before_it_records_a_failure(provider):
    nodes = [action("a"), action("b"), action("goal", join="any"), terminal()]
    edges = [edge("a", "goal", "failed"), edge("a", "b"), edge("b", "goal")]
    remedy = provider(graph(nodes, edges)).graph("main").explain(node="main/goal").remedy
    assert set(remedy.state.outcomes.values()) == {"completed"}


def test_an_explanation_goes_through_subgraphs(provider):
    child = graph([action("lint"), action("pack"), terminal()], id="checks")
    main = provider(graph([call("quality", "checks"), action("ship"), terminal()]), child).graph(
        "main"
    )
    explanation = main.explain(State(outcomes={"main/quality>checks/lint": "failed"}), "main/ship")
    assert explanation.blockers == ("main/quality",)
    assert "quality>checks/lint  failed" in str(explanation)
    assert any("checks.graph.json:" in step.source for step in explanation.steps)


def test_an_offer_that_a_terminal_withdrew(provider):
    edges = [edge("start", "late"), edge("start", "done")]
    main = provider(graph([action("start"), action("late"), terminal()], edges)).graph("main")
    explanation = main.explain(State(outcomes={"main/start": "completed"}), "main/late")
    assert "late is not offered: a terminal of main is reached" in str(explanation)
    assert explanation.remedy is None


@pytest.mark.parametrize("wrong", ["publish", "report/publsh"])
def test_an_unknown_key_offers_the_nearest(report, wrong):
    with refused("node-missing") as caught:
        report.explain(node=wrong)
    assert 'did you mean "report/publish"?' in caught.value.message


@pytest.mark.parametrize(
    "edges",
    [
        [edge("a", "done"), edge("orphan", "done")],
        [repeat("a", "orphan"), repeat("orphan", "orphan", "blocked")],
    ],
)
def test_a_stuck_graph_has_a_blocker_even_if_every_edge_that_was_tried_is_open(provider, edges):
    nodes = [action("a"), action("orphan", requiresFacts=exists("key")), terminal()]
    main = provider(graph(nodes, edges)).graph("main")
    assert "main/a" in main.explain(State(outcomes={"main/a": "completed"})).blockers
