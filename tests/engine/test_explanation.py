"""Explanations, as people read them."""

import io
import json

import pytest

import agent_graph
from agent_graph import State
from tests.support.providers import (
    EXAMPLES,
    action,
    call,
    edge,
    equals,
    exists,
    gate,
    graph,
    lanes,
    proven_chain,
    refused,
    terminal,
)


def drafted(**more):
    return State({"report": {"digest": "d", **more}})


def test_a_node_that_waits(report):
    assert str(report.explain(drafted(approved="true"), "report/publish")).splitlines() == [
        "publish is not offered: it waits for approve (graphs/report.yaml:16)",
        "publish: Publish the report",
        "In the way:",
        '  approve  pending      report.approved is "true" (text), and must be true',
        "                        a user must decide: authority report.publish is not held",
        "                        it asks: May this draft go out to the whole team?",
        "On the way:",
        "  draft    completed    report.digest exists",
        "  publish  not reached  no open edge leads to it (graphs/report.yaml:28)",
        "Offered now: approve (needs a user)",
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
    assert len(str(explanation).splitlines()) < 11 < 30 < len(explanation.story(unfold=True).rows)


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


def test_a_join_whose_other_edge_nothing_leads_to_is_the_blocker(provider):
    nodes = [action("a"), action("orphan"), terminal()]
    main = provider(graph(nodes, [edge("a", "done"), edge("orphan", "done")])).graph("main")
    assert main.explain(State(outcomes={"main/a": "completed"})).blockers == ("main/done",)


def test_blockers_come_first_and_are_never_folded(provider):
    finished = [
        "start",
        *(f"s{lane}-{step}" for lane in range(20) for step in range(2 + (lane < 2))),
    ]
    outcomes = {f"main/{name}": "completed" for name in finished} | {"main/s19-2": "failed"}
    explanation = provider(lanes(20)).graph("main").explain(State({}, outcomes), "main/announce")
    story = explanation.story()
    assert story.headline.startswith("announce is not offered: s19-2 has failed, and it waits for")
    assert [f"main/{row.name}" for row in story.rows[:18]] == [
        explanation.blockers[-1],
        *explanation.blockers[:-1],
    ]
    assert story.rows[-1].notes[0].startswith("2 of 20 edges are open")
    assert story.closing[0].count(", ") == 16
    unfolded = [each.name for row in story.rows for each in row.folded or [row]]
    assert unfolded == [row.name for row in explanation.story(unfold=True).rows]


@pytest.fixture
def migrate():
    return agent_graph.load(EXAMPLES / "db-migration/provider.yaml").graph("migrate")


def fleet(name):
    states = map(json.loads, (EXAMPLES / "db-migration/fleet.jsonl").read_text().splitlines())
    return next(state for state in states if state["id"] == name)


def test_a_node_that_was_armed_again_is_told_as_it_ends(migrate):
    story = migrate.explain(fleet("sessions"), "migrate/rehearse").story(unfold=True)
    assert [(row.name, row.word) for row in story.rows] == [
        ("write", "pending"),
        ("rehearse", "pending"),
    ]
    assert story.rows[0].notes[0].startswith("the repeat edge from lint asks for it again")
    assert "Also offered: write" in story.closing


def test_the_headline_names_what_stopped_inside_a_subgraph(migrate):
    headline = migrate.explain(fleet("reports"), "migrate/approve").story().headline
    assert "staging>rollout/snapshot is partial" in headline


def test_a_gate_shows_its_prompt(migrate):
    assert (
        "It asks: Is this migration safe to run?" in migrate.explain(fleet("audit")).story().intro
    )


@pytest.mark.parametrize("node", [None, "migrate/production>rollout/apply"])
def test_a_graph_that_ended_as_failed_says_so(migrate, node):
    state = fleet("tickets")
    state["outcomes"]["migrate/approve"] = "failed"
    assert "migrate has ended as failed" in migrate.explain(state, node).story().headline


def test_a_remedy_that_undoes_finished_work_says_so(migrate):
    story = migrate.explain(fleet("audit"), "migrate/lint").story()
    assert story.closing[-1] == "That undoes finished work: lint."
    assert "undoes" not in str(migrate.explain(fleet("audit"), "migrate/approve"))


def test_another_value_says_other_than_what(provider):
    first = action("a", requiresFacts=exists("mode"), satisfiedBy=equals("mode", "fast"))
    explanation = provider(graph([first, terminal()])).graph("main").explain(node="main/a")
    assert str(explanation).endswith('set mode = "<another value>" (anything but "fast")')


def test_finished_work_is_not_undone_where_the_entry_cannot_end(provider):
    nodes = [action("a"), action("only", requiresFacts=equals("ready")), terminal()]
    solo = provider(graph(nodes, [edge("a", "done")], solo="only")).graph("main", "solo")
    finished = {"facts": {"ready": True}, "outcomes": {"main/only": "completed"}}
    assert "the entry solo cannot end" in str(solo.explain(finished))
    solo.batch(io.StringIO(json.dumps(finished)), (written := io.BytesIO()), explain=True)
    assert json.loads(written.getvalue())["explanation"]["remedy"] is None
    assert "set ready = true" in str(solo.explain({}))
