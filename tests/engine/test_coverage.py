"""Coverage, generated cases and JUnit."""

import json
from xml.etree import ElementTree

import pytest

import agent_graph
from tests.support.providers import (
    action,
    call,
    edit,
    graph,
    proven_chain,
    refused,
    snapshot,
    terminal,
)
from tests.support.random_graphs import random_graphs, seeds


def test_missing_goals_are_named_with_their_lines(weekly):
    coverage = agent_graph.load().test(coverage=True).coverage
    assert (coverage.covered, coverage.total, coverage.percent) == (18, 21, 85.7)
    assert [(goal.description, goal.source.rpartition("/")[2]) for goal in coverage.missing] == [
        ("draft is claimed without proof", "report.yaml:6"),
        ("approve is claimed without proof", "report.yaml:16"),
        ("check-publication is completed, which opens the edge to done", "report.yaml:53"),
    ]
    assert [goal.goal for goal in coverage.impossible] == ["ranking"]


@pytest.mark.parametrize("folder", ["tests", "tests/made", "elsewhere"])
def test_generating_adds_only_what_is_missing_and_only_once(weekly, folder):
    before = snapshot(weekly)
    first, second = (agent_graph.load().test(generate=folder) for _ in range(2))
    assert (len(first.generated), first.coverage.percent, first.passed) == (3, 100, True)
    assert second.generated == ()
    assert snapshot(weekly).items() >= before.items()


def test_no_cases_is_an_error_unless_they_are_to_be_generated(weekly):
    with refused("test-path-missing"):
        agent_graph.load().test("none", coverage=True)
    assert agent_graph.load().test("none", generate="none").coverage.percent == 100


@pytest.mark.parametrize("seed", seeds(25))
def test_generated_cases_cover_all_and_outlive_a_change_of_route_ids(provider, tmp_path, seed):
    graphs, cases = random_graphs(seed).values(), tmp_path / "cases"
    report = provider(*graphs).test(cases, generate=cases)
    assert (report.passed, report.coverage.missing) == (True, ())
    assert all(provider(*graphs, version=f"2.0.{n}").test(cases).passed for n in range(2))


def test_generated_cases_catch_any_cut_edge_and_any_inverted_check(provider, tmp_path):
    cases = tmp_path / "cases"
    provider(proven_chain(6)).test(cases, generate=cases)
    for position in range(6):
        cut, inverted = proven_chain(6), proven_chain(6)
        del cut["edges"][position]
        inverted["nodes"][position]["satisfiedBy"][0]["equals"] = False
        assert not provider(cut).test(cases).passed
        assert not provider(inverted).test(cases).passed


def test_a_failure_is_explained_in_junit_and_coverage_is_still_given(weekly):
    name = '<b>"odd"</b> & \x01'
    edit(weekly / "tests/5-approved.yaml", "approved: true", "approved: yes")
    edit(weekly / "tests/5-approved.yaml", "an approved draft is published", json.dumps(name))
    report = agent_graph.load().test(coverage=True)
    suites = ElementTree.fromstring(report.to_junit())
    (case,) = suites.findall(".//testcase[failure]")
    assert (suites.get("tests"), suites.get("failures"), report.coverage.covered) == ("7", "1", 17)
    assert case.get("name") == '<b>"odd"</b> & \\x01'
    assert 'primaryNode: expected "publish", got "approve"' in case[0].text
    assert 'report.approved is "yes" (text), and must be true' in case[0].text


def test_goals_that_belong_to_another_entry_are_not_called_impossible(provider, tmp_path):
    written = proven_chain(4)
    written["entrypoints"] |= {"late": "n3", "last": "done"}
    coverage = provider(written).test(tmp_path / "cases", generate=tmp_path / "cases").coverage
    assert (coverage.percent, [goal.goal for goal in coverage.impossible]) == (100, ["ranking"])


def test_the_goals_of_nested_calls_do_not_grow_with_the_square_of_the_depth(provider, tmp_path):
    def total(depth):
        levels = [
            graph([action("a"), call("in", f"g{at + 1}"), terminal()], id=f"g{at}")
            for at in range(depth)
        ]
        loaded = provider(*levels, graph([action("a"), terminal()], id=f"g{depth}"))
        report = loaded.test(cases := tmp_path / f"cases{depth}", generate=cases)
        assert (report.passed, report.coverage.percent) == (True, 100)
        return report.coverage.total

    assert total(9) - total(6) == total(6) - total(3)
