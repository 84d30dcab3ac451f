"""What the search finds is real, and what it calls impossible is impossible."""

from itertools import product

import pytest

from agent_graph import State
from agent_graph.analysis.coverage_goals import coverage_goals
from agent_graph.search import circuit, goals
from agent_graph.search.finder import Answer
from agent_graph.search.goals import Observation
from agent_graph_rulesets.words import Status
from tests.support.providers import action, call, equals, exists, graph, terminal
from tests.support.random_graphs import VALUES, random_graphs, random_states, state_keys

FEW_OUTCOMES = ["completed", "failed", "pending"]


def every_goal(program):
    yield from (goal.sought for goal in coverage_goals(program) if goal.sought)
    yield from map(goals.reached, program.outline.nodes)
    yield from map(goals.status_is, Status)


def every_state(graphs):
    """One of each kind: the Graph's edges tell only FEW_OUTCOMES from the rest."""
    nodes = graphs["main"]["nodes"]
    has_checks = any("satisfiedBy" in node or "requiresFacts" in node for node in nodes)
    facts = [{}, *({"a": value} for value in (*VALUES, "other") if has_checks)]
    choices = [
        [None, "failed"] if n["kind"] == "terminal" else [None, "completed", "failed", "skipped"]
        for n in nodes
    ]
    for given, words, held in product(facts, product(*choices), [[], ["ship"]]):
        recorded = dict(zip(state_keys(graphs), words, strict=True))
        yield State(given, {key: word for key, word in recorded.items() if word}, held)


def assert_exact(program, states):
    impossible = []
    for goal in every_goal(program):
        search = program.finder.find(goal)
        assert search.answer is not Answer.UNKNOWN
        if search.answer is Answer.FOUND:
            assert goal.met(Observation(*program.trace(search.state)))
        else:
            impossible.append(goal)
    for state in states:
        seen = Observation(*program.trace(state))
        assert not any(goal.met(seen) for goal in impossible), state


@pytest.mark.parametrize("seed", range(25))
def test_search_agrees_with_trying_every_state(provider, seed):
    graphs = random_graphs(seed, 3, subgraphs=False, paths=["a"], outcomes=FEW_OUTCOMES)
    assert_exact(provider(*graphs.values()).graph("main")._program, every_state(graphs))


@pytest.mark.parametrize("seed", range(60))
def test_search_is_exact_with_repeats_and_subgraphs(provider, seed):
    graphs = random_graphs(seed)
    states = (State(**state) for state in random_states(graphs, seed, 60))
    assert_exact(provider(*graphs.values()).graph("main")._program, states)


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        (equals("a", 1), equals("a", 1.0), Answer.FOUND),
        (equals("a", 1), equals("a", True), Answer.IMPOSSIBLE),
        (equals("a", None), exists("a", False), Answer.IMPOSSIBLE),
        (exists("a.b"), exists("a", False), Answer.IMPOSSIBLE),
        (exists("a.b.c"), equals("a", "text"), Answer.IMPOSSIBLE),
        (exists("a.b", False), equals("a", "text"), Answer.FOUND),
        (exists("a.1"), exists("a.0", False), Answer.FOUND),
    ],
)
def test_checks_on_a_path_and_its_parents_constrain_each_other(provider, first, second, answer):
    nodes = [action("a", requiresFacts=first), action("b", requiresFacts=second), terminal()]
    finder = provider(graph(nodes)).graph("main")._program.finder
    assert finder.find(goals.offered("main/b")).answer is answer


def test_a_search_out_of_budget_is_unknown_not_impossible(provider, monkeypatch, tmp_path):
    monkeypatch.setattr(circuit, "_MOST_GATES", 5)
    loaded = provider(graph([action("a"), action("b"), terminal()]))
    assert {finding.code for finding in loaded.check().findings} == {"analysis-incomplete"}
    coverage = loaded.test(tmp_path / "cases", generate=tmp_path / "cases").coverage
    assert coverage.unknown == coverage.missing != ()
    assert coverage.impossible == ()


def test_a_remedy_is_found_through_the_deepest_calls(provider):
    levels = [graph([call("in", f"g{i + 1}"), terminal()], id=f"g{i}") for i in range(100)]
    last = graph([action("a"), action("b"), terminal()], id="g100")
    key = "".join(f"g{i}/in>" for i in range(100)) + "g100/b"
    assert len(provider(*levels, last).graph("g0").explain(node=key).remedy.changes) == 1
