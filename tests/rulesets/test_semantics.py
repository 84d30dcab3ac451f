"""Cases that users of other graph runtimes have hit, and the corners of timing."""

import pytest

from agent_graph import State
from tests.support.providers import (
    action,
    call,
    edge,
    equals,
    exists,
    gate,
    graph,
    repeat,
    terminal,
)


def recorded(**outcomes):
    return State(outcomes={f"main/{node}": outcome for node, outcome in outcomes.items()})


def offered(evaluation):
    routes = filter(None, [evaluation.primary_route, *evaluation.alternative_routes])
    return [route.node for route in routes]


def codes(evaluation):
    return [diagnostic.code for diagnostic in evaluation.diagnostics]


@pytest.mark.parametrize(("join", "early"), [("all", {"long2"}), ("any", {"long2", "merge"})])
def test_a_join_of_branches_of_unequal_length_is_offered_once(provider, join, early):
    nodes = [*map(action, ["start", "short", "long1", "long2"]), action("merge", join=join)]
    pairs = "start short, start long1, long1 long2, short merge, long2 merge, merge done"
    edges = [edge(*pair.split()) for pair in pairs.split(", ")]
    main = provider(graph([*nodes, terminal()], edges)).graph("main")
    done = dict.fromkeys(["start", "short", "long1"], "completed")
    assert set(offered(main.evaluate(recorded(**done)))) == early
    assert offered(main.evaluate(recorded(**done, long2="completed"))) == ["merge"]


def test_skipped_does_not_pass_for_completed(provider):
    main = provider(graph([action("a"), terminal()])).graph("main")
    evaluation = main.evaluate(recorded(a="skipped"))
    assert (evaluation.status_code, codes(evaluation)) == ("blocked", ["no-route"])


def test_a_failure_with_a_recovery_edge_can_still_complete(provider):
    nodes = [action("try"), action("mend"), terminal(join="any")]
    edges = [edge("try", "done"), edge("try", "mend", "failed"), edge("mend", "done")]
    main = provider(graph(nodes, edges)).graph("main")
    assert main.evaluate(recorded(**{"try": "failed", "mend": "completed"})).outcome == "completed"


@pytest.mark.parametrize(
    ("check", "facts", "holds"),
    [
        (equals("a", 1), {"a": True}, False),
        (equals("a", True), {"a": 1}, False),
        (equals("a", False), {"a": 0}, False),
        (equals("a", 1), {"a": "1"}, False),
        (equals("a", 1), {"a": 1.0}, True),
        (equals("a", 0), {"a": -0.0}, True),
        (equals("a", 2**53), {"a": 2**53 + 1}, True),
        (equals("a", None), {}, False),
        (equals("a", None), {"a": None}, True),
        (equals("a", None), {"a": {}}, False),
        (exists("a"), {"a": None}, True),
        (exists("constructor"), {}, False),
        (exists("a.1"), {"a": [0, 0]}, True),
        (exists("a.01"), {"a": [0, 0]}, False),
        (exists("a.-1"), {"a": [0, 0]}, False),
        (exists("a.0"), {"a": "text"}, False),
        (exists("a.b", False), {"a": None}, True),
    ],
)
def test_fact_checks(provider, check, facts, holds):
    main = provider(graph([action("a", satisfiedBy=check), terminal()])).graph("main")
    assert main.evaluate(State(facts)).status_code == ("complete" if holds else "actionable")


def test_a_node_reset_in_its_own_round_never_lets_work_through(provider):
    edges = [repeat("a", "a"), edge("a", "done")]
    main = provider(graph([action("a"), terminal()], edges)).graph("main")
    assert offered(main.evaluate(recorded(a="completed"))) == ["a"]


def test_a_node_reset_in_a_later_round_has_already_let_work_through(provider):
    edges = [edge("a", "b"), repeat("b", "a"), edge("b", "c"), edge("c", "done")]
    main = provider(graph([*map(action, "abc"), terminal()], edges)).graph("main")
    assert set(offered(main.evaluate(recorded(a="completed", b="completed")))) == {"a", "c"}


def test_a_repeat_does_not_offer_a_node_whose_facts_fail(provider):
    nodes = [action("a"), action("b", requiresFacts=exists("key")), terminal()]
    main = provider(graph(nodes, [repeat("a", "b"), edge("b", "done")])).graph("main")
    assert codes(main.evaluate(recorded(a="completed"))) == ["required-fact-missing"]


def test_a_subgraph_in_error_has_failed(provider):
    ends = [action("a"), terminal("good"), terminal("bad", "failed")]
    child = graph(ends, [edge("a", "good"), edge("a", "bad")], "child")
    nodes = [call("in", "child"), action("mend"), terminal()]
    main = provider(graph(nodes, [edge("in", "mend", "failed")]), child).graph("main")
    evaluation = main.evaluate(State(outcomes={"main/in>child/a": "completed"}))
    assert (offered(evaluation), codes(evaluation)) == (["mend"], ["terminal-outcome-ambiguous"])


def test_ranking_is_by_availability_then_priority_and_lists_three_alternatives(provider):
    branches = [gate("ask", priority=9), *(action(f"p{n}", priority=n) for n in range(4))]
    edges = [edge("start", node["id"]) for node in branches]
    main = provider(graph([action("start"), *branches, terminal()], edges)).graph("main")
    evaluation = main.evaluate(recorded(start="completed"))
    assert offered(evaluation) == ["p3", "p2", "p1", "p0"]
    assert evaluation.diagnostics[-1].detail == {"available": 4, "returned": 3}


def test_an_unknown_entry_is_an_evaluation_in_error(provider):
    evaluation = provider(graph([terminal()])).graph("main", "elsewhere").evaluate()
    assert (evaluation.status_code, codes(evaluation)) == ("error", ["entry-missing"])
