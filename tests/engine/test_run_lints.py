"""What `check` finds of Runs."""

import pytest

from tests.support.providers import action, call, edge, equals, exists, graph, repeat, terminal
from tests.support.random_graphs import seeds
from tests.support.random_loops import policy_file, random_plan, verified
from tests.support.shipping import shipping


def found(loaded, code):
    return [each.node for each in loaded.check().findings if each.code == code]


@pytest.mark.parametrize(
    ("policy", "nodes"),
    [
        ({}, ["main/check"]),
        ({"main/fix": {"attempts": 2}}, []),
        ({"main/check": {"attempts": 2, "then": "blocked"}}, []),
        (
            {"main/check": {"attempts": 2}},
            ["main/check"],
        ),  # to give up as failed leads to fix again
    ],
)
def test_a_loop_is_unbounded_until_a_limit_really_ends_it(provider, policy, nodes):
    edges = [edge("check", "fix", "failed"), edge("check", "done"), repeat("fix", "check")]
    loaded = provider(
        graph([action("check"), action("fix"), terminal()], edges), files=policy_file(policy)
    )
    assert found(loaded, "loop-unbounded") == nodes


@pytest.mark.parametrize("seed", seeds(60))
def test_every_endless_run_has_its_finding(provider, seed):
    plan = random_plan(seed)
    loaded = provider(*plan.graphs.values(), files=policy_file(plan.policy))
    is_endless = verified(loaded, {"mostSteps": 0})[0].longest is None
    assert is_endless == bool(found(loaded, "loop-unbounded"))


@pytest.mark.parametrize(
    ("checks", "policy", "nodes"),
    [
        (equals("linted"), {}, []),
        (exists("errors", False), {}, ["main/lint"]),
        (exists("errors", False), {"main/lint": {"keep": True}}, []),
        (exists("change.sha"), {}, ["main/lint"]),
        (exists("change"), {}, ["main/lint"]),
        (exists("change.sha") + equals("linted"), {}, []),
        (exists("errors", False), {"main/write": {"evidenceMayChange": True}}, []),
    ],
)
def test_evidence_that_a_lap_cannot_set_aside(provider, checks, policy, nodes):
    chain = [
        action("write", satisfiedBy=exists("change.sha")),
        action("lint", satisfiedBy=checks),
        terminal(),
    ]
    assert (
        found(provider(graph(chain), files=policy_file(policy)), "evidence-outlives-rework")
        == nodes
    )


def test_a_second_call_lives_on_the_evidence_of_the_first(provider):
    nodes = [call("before", "scan"), action("write"), call("after", "scan"), terminal()]
    edges = [
        edge("before", "write"),
        edge("write", "after"),
        edge("after", "done"),
        repeat("after", "write", "failed"),
    ]
    scan = graph([action("scan", satisfiedBy=equals("clean")), terminal()], id="scan")
    assert found(provider(graph(nodes, edges), scan), "evidence-outlives-rework") == [
        "main/after>scan/scan"
    ]
    assert found(shipping(provider), "evidence-outlives-rework") == []
