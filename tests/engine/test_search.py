"""What the search finds is real, and what it calls impossible is impossible."""

import copy
from itertools import product

import pytest

from agent_graph import State
from agent_graph.analysis.coverage_goals import coverage_targets
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.search import goals
from agent_graph.search.finder import Answer, find_state
from agent_graph_rulesets.checks import ABSENT, Operator, json_identity, predicate
from agent_graph_rulesets.words import Outcome, Status
from tests.support import model
from tests.support.providers import action, call, equals, exists, graph, terminal
from tests.support.random_graphs import VALUES, random_graphs, random_states, state_keys

FEW_OUTCOMES = ["completed", "failed", "pending"]


def every_goal(program):
    yield from (each.sought for each in coverage_targets(program) if each.sought)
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
        search = find_state(program, goal)
        assert search.answer is not Answer.UNKNOWN
        if search.answer is Answer.FOUND:
            assert goal(program.run(SingleState(search.state)))
        else:
            impossible.append(goal)
    seen = program.run(MaskReader(program.fact_paths, states))
    assert not any(goal(seen) for goal in impossible)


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
    program = provider(graph(nodes)).graph("main")._program
    assert find_state(program, goals.offered("main/b")).answer is answer


@pytest.mark.parametrize("budget", ["finder._MOST_FORMULAS", "solver._MOST_VARIABLES"])
def test_a_search_out_of_budget_is_unknown_not_impossible(provider, monkeypatch, tmp_path, budget):
    monkeypatch.setattr(f"agent_graph.search.{budget}", 2)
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


@pytest.mark.parametrize("seed", range(30))
def test_goals_say_what_the_trace_and_the_model_say(provider, seed):
    graphs = random_graphs(seed)
    program = provider(*graphs.values()).graph("main")._program
    for given in random_states(graphs, seed, 20):
        state, expected = State(**given), model.evaluate(graphs, given)
        seen, (_, trace) = program.run(SingleState(state)), program.trace(state)
        assert [each for each in Status if goals.status_is(each)(seen)] == [expected.status]
        for key in program.outline.nodes:
            assert bool(goals.offered(key)(seen)) == (key in expected.candidates)
            assert bool(goals.reached(key)(seen)) == (key in trace.outcomes)
            ends = [each for each in Outcome if goals.ends_as(key, each)(seen)]
            assert ends == list(filter(None, [trace.outcome(key)]))


@pytest.mark.parametrize("seed", range(15))
def test_a_remedy_does_not_depend_on_earlier_questions(provider, seed):
    graphs = random_graphs(seed)
    used = provider(*graphs.values()).graph("main")
    for state, key in product(random_states(graphs, seed, 3), state_keys(graphs)):
        assert used.explain(state, key).remedy == copy.deepcopy(used).explain(state, key).remedy


@pytest.mark.parametrize("operator", Operator)
def test_an_operator_tells_the_truth_about_its_examples(operator):
    values = [*VALUES, 0, 1.0, 2.5, -3, "", "other", [], [1], {"a": 1}]
    for expected in (True, False) if operator is Operator.EXISTS else VALUES:
        meaning = predicate(operator, expected)
        tried = {meaning.holds(each) for each in (ABSENT, {}, *meaning.examples)}
        assert {meaning.holds(each) for each in values} <= tried
        named = list(map(json_identity, meaning.examples))
        plain = [
            v for v in values if type(v) in (str, int, float) and json_identity(v) not in named
        ]
        assert not meaning.is_discrete or len({meaning.holds(each) for each in plain}) == 1
