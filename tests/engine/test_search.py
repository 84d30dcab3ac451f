"""What the search finds is real, and what it calls impossible is impossible."""

import copy
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

import agent_graph
from agent_graph import State
from agent_graph.analysis.coverage import coverage_targets
from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.formats.files.document import read_document
from agent_graph.search import goals
from agent_graph.search.finder import SearchResult, finder_of
from agent_graph.search.starts import Start, starts_of, survey_all
from agent_graph.search.strands import CandidateCount, Tally, is_sequential
from agent_graph.search.survey import survey
from agent_graph_rulesets.checks import ABSENT, Operator, predicate
from agent_graph_rulesets.language import Outcome, Status
from tests.support import model
from tests.support.providers import (
    EXAMPLES,
    action,
    call,
    equals,
    exists,
    graph,
    proven_chain,
    repeat,
    terminal,
)
from tests.support.random_graphs import (
    VALUES,
    honest_states,
    random_graphs,
    random_states,
    seeds,
    state_keys,
)

FEW_OUTCOMES = ["completed", "failed", "pending"]


def find_state(program, goal):
    return finder_of(program).find(goal, Budget(600))


def every_goal(program):
    yield from (
        each.question.goal
        for each in coverage_targets(Start(program.compiled.top, program.entry, program))
        if each.question
    )
    yield from map(goals.reached, program.outline.nodes)
    yield from map(goals.status_is, Status)


def every_state(graphs):
    """One of each kind: the Graph's edges tell only FEW_OUTCOMES from the rest."""
    nodes = graphs["main"]["nodes"]
    has_checks = any("satisfiedBy" in node or "requiresFacts" in node for node in nodes)
    facts = [{}, *({"a": value} for value in (*VALUES, "other") if has_checks)]
    choices = [
        [None] if n["kind"] == "terminal" else [None, "completed", "failed", "skipped"]
        for n in nodes
    ]
    for given, words, held in product(facts, product(*choices), [[], ["ship"]]):
        recorded = dict(zip(state_keys(graphs), words, strict=True))
        yield State(given, {key: word for key, word in recorded.items() if word}, held)


def assert_exact(program, states):
    impossible = []
    for goal in every_goal(program):
        search = find_state(program, goal)
        assert search.answer is not SearchResult.UNKNOWN
        if search.answer is SearchResult.FOUND:
            assert goal(program.run(SingleState(search.state)))
            assert set(search.state.outcomes) <= set(program.outline.offerable)
        else:
            impossible.append(goal)
    seen = program.run(MaskReader(program.fact_paths, states))
    assert not any(goal(seen) for goal in impossible)


@pytest.mark.parametrize("seed", seeds(25))
def test_search_agrees_with_trying_every_state(provider, seed):
    graphs = random_graphs(seed, 3, subgraphs=False, paths=["a"], outcomes=FEW_OUTCOMES)
    assert_exact(provider(*graphs.values()).graph("main")._program, every_state(graphs))


@pytest.mark.parametrize("seed", seeds(60))
def test_search_is_exact_with_repeats_and_subgraphs(provider, seed):
    graphs = random_graphs(seed)
    states = (State(**state) for state in honest_states(graphs, seed, 60))
    assert_exact(provider(*graphs.values()).graph("main")._program, states)


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        (equals("a", 1), equals("a", 1.0), SearchResult.FOUND),
        (equals("a", 1), equals("a", True), SearchResult.IMPOSSIBLE),
        (equals("a", None), exists("a", False), SearchResult.IMPOSSIBLE),
        (exists("a.b"), exists("a", False), SearchResult.IMPOSSIBLE),
        (exists("a.b.c"), equals("a", "text"), SearchResult.IMPOSSIBLE),
        (exists("a.b", False), equals("a", "text"), SearchResult.FOUND),
        (exists("a.1"), exists("a.0", False), SearchResult.FOUND),
    ],
)
def test_checks_on_a_path_and_its_parents_constrain_each_other(provider, first, second, answer):
    nodes = [action("a", requiresFacts=first), action("b", requiresFacts=second), terminal()]
    program = provider(graph(nodes)).graph("main")._program
    assert find_state(program, goals.offered("main/b")).answer is answer


@pytest.mark.parametrize("seed", seeds(30))
def test_a_survey_answers_as_single_searches_do(provider, seed):
    program = provider(*random_graphs(seed).values()).graph("main")._program
    questions = [
        each.question
        for each in coverage_targets(Start(program.compiled.top, program.entry, program))
        if each.question
    ]
    answers = [search.answer for search in survey(program, questions, Budget(600))]
    assert answers == [find_state(program, each.goal).answer for each in questions]


@pytest.mark.parametrize("limit", ["solver.MOST_FORMULAS", "solver._MOST_VARIABLES", None])
def test_a_search_out_of_budget_is_unknown_not_impossible(provider, monkeypatch, tmp_path, limit):
    if limit:
        monkeypatch.setattr(f"agent_graph.search.{limit}", -1)
    written, budget = proven_chain(9), 600 if limit else 1e-9
    written["nodes"][1]["requiresFacts"] = exists("ok", False)  # so all after it is a dead end
    written["edges"].append(repeat("n1", "n1", "partial"))
    loaded = provider(written)
    findings = loaded.check(budget=budget, allow=["outcome-unhandled", "loop-unbounded"]).findings
    assert {each.code for each in findings} == {"analysis-incomplete"}
    written["nodes"][5]["priority"] = 1  # it changes nothing, but that takes a proof
    assert loaded.diff(provider(written), budget=budget).equivalent is None
    coverage = loaded.test(tmp_path / "cases", generate=tmp_path / "cases", budget=budget).coverage
    assert coverage.unknown == coverage.missing != ()
    assert coverage.impossible == ()


def test_a_remedy_is_found_through_the_deepest_calls(provider):
    levels = [graph([call("in", f"g{i + 1}"), terminal()], id=f"g{i}") for i in range(100)]
    last = graph([action("a"), action("b"), terminal()], id="g100")
    key = "".join(f"g{i}/in>" for i in range(100)) + "g100/b"
    assert len(provider(*levels, last).graph("g0").explain(node=key).remedy.changes) == 1


@pytest.mark.parametrize("seed", seeds(30))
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


@pytest.mark.parametrize("seed", seeds(15))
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


@pytest.mark.parametrize(
    ("checks", "facts", "changes", "after"),
    [
        (exists("e.0", False), {"e": ["x", "y"]}, ["set e = []"], []),
        (exists("e.1", False), {"e": ["x", "y"]}, ["remove the fact e.1"], ["x"]),
        (exists("e.1", False), {"e": ["x", "y", "z"]}, ['set e = ["x"]'], ["x"]),
        (equals("e.0", 1), {"e": ["x", "y"]}, ["set e.0 = 1"], [1, "y"]),
        (equals("e.2", 1), {"e": ["x", "y"]}, ["set e.2 = 1"], ["x", "y", 1]),
        (equals("e.2", 1), {"e": [0]}, ['set e = [0,"<any value>",1]'], [0, "<any value>", 1]),
        (equals("e.0.ok"), {"e": [{"n": 1}]}, ["set e.0.ok = true"], [{"n": 1, "ok": True}]),
        (equals("e.0.ok"), {}, ['set e = [{"ok":true}]'], [{"ok": True}]),
        (equals("e.ok"), {"e": 3}, ['set e = {"ok":true}'], {"ok": True}),
        (exists("e.0", False) + exists("e.1"), {"e": [1, 2]}, None, {"1": 2}),
    ],
)
def test_a_remedy_keeps_an_array_if_it_can(provider, checks, facts, changes, after):
    guarded = provider(graph([action("a", requiresFacts=checks), terminal()])).graph("main")
    remedy = guarded.explain(State(facts), "main/a").remedy
    assert remedy.state.facts == {"e": after}
    assert changes is None or list(map(str, remedy.changes)) == changes


def test_no_remedy_or_generated_case_forges_a_terminal(tmp_path):
    provider = agent_graph.load(EXAMPLES / "db-migration/provider.yaml")
    migrate, key = provider.graph("migrate"), "migrate/staging>rollout/"
    undone = migrate.explain(node=f"{key}restore").remedy.state
    ended = State(undone.facts, {**undone.outcomes, f"{key}restore": "completed"})
    remedy = migrate.explain(ended, "migrate/approve").remedy
    assert list(map(str, remedy.changes)) == [f"record {key}apply as completed"]
    report = provider.test(tmp_path, generate=tmp_path)
    assert report.coverage.percent == 100
    states = (read_document(path).value.get("state", {}) for path in report.generated)
    recorded = {key.rpartition("/")[2] for each in states for key in each.get("outcomes", ())}
    assert recorded.isdisjoint({"applied", "restored", "migrated", "abandoned"})


@pytest.mark.parametrize("seed", seeds(60))
def test_counting_by_strands_is_counting_every_candidate(provider, seed):
    program = provider(*random_graphs(seed).values()).graph("main")._program
    tally = Tally(lambda availability, priority: None)
    several = goals.several(*map(goals.offered, program.outline.offerable))
    differs = goals.just_one(
        several, lambda top: tally.of(top.frame).get(None, CandidateCount()).several
    )
    assert find_state(program, differs).answer is SearchResult.IMPOSSIBLE
    if is_sequential(program.compiled, "default"):
        assert find_state(program, several).answer is SearchResult.IMPOSSIBLE


@pytest.mark.parametrize("seed", seeds(30))
def test_a_called_graph_answers_in_its_callers_flow_as_it_does_alone(provider, seed):
    definitions = provider(*random_graphs(seed).values())._definitions
    for start in starts_of(definitions, definitions.selected(None)):
        questions = [each.question for each in coverage_targets(start) if each.question]
        surveyed = survey_all([(start, each) for each in questions], Budget(600))
        for (goal, *_), answer in zip(questions, surveyed, strict=True):
            search = start.find(goal, Budget(600))
            assert search.answer is answer.answer is find_state(start.program, goal).answer
            assert not search.seen or goal(start.program.run(SingleState(search.state)))


def test_a_remedy_may_take_back_a_forged_terminal(provider):
    child = graph([action("a"), terminal()], id="child")
    main = provider(graph([call("x", "child"), action("b"), terminal()]), child).graph("main")
    state = State({}, {"main/x>child/a": "completed", "main/x>child/done": "failed"})
    changes = main.explain(state, "main/b").remedy.changes
    assert list(map(str, changes)) == ["remove the recorded outcome of main/x>child/done"]


def test_threads_share_a_graph_although_each_needs_its_own_solver(provider):
    main = provider(proven_chain(8)).graph("main")
    keys = [f"main/n{at}" for at in range(1, 8)] * 4
    alone = [main.explain(node=key).remedy for key in keys]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda key: main.explain(node=key).remedy, keys)) == alone


@pytest.mark.slow
def test_a_search_can_be_interrupted_again_and_again(provider):
    sits = [[exists(f"{bird}-{hole}")[0] for hole in range(14)] for bird in range(15)]
    main = graph([action("a", satisfiedBy=[each for row in sits for each in row]), terminal()])
    program = provider(main).graph("main")._program
    passes = [
        list(map(goals.passing, program.compiled.checks.values()))[at::14] for at in range(14)
    ]
    pigeonholes = goals.every(
        *(goals.some(*row) for row in zip(*passes, strict=True)),
        *(goals.negated(goals.several(*hole)) for hole in passes),
    )
    for _ in range(3):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            find_state(program, pigeonholes)
    assert find_state(program, goals.reached("main/done")).answer is SearchResult.FOUND
