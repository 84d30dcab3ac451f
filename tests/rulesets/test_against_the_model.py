"""The rules, run by the session, give the answers of the plain model."""

import pytest

from agent_graph import State
from agent_graph.evaluator.session.decider import NoRuleFiredError
from agent_graph_rulesets import edges, joins, offers, settling, verdicts
from tests.support import model
from tests.support.random_graphs import random_graphs, random_states, seeds


def answer(graph, state):
    return result_of(graph._program.decide(State(**state)))


def result_of(decision):
    candidates = {each.key: each.availability for each in decision.candidates}
    codes = sorted(each.code for each in decision.diagnostics)
    return model.Result(decision.status, decision.outcome, candidates, codes, reached=None)


def expected(graphs, state):
    result = model.evaluate(graphs, state)
    return result._replace(diagnostics=sorted(result.diagnostics), reached=None)


@pytest.mark.parametrize("seed", seeds(120))
def test_rules_agree_with_the_model_with_and_without_the_trie(provider, seed):
    graphs = random_graphs(seed)
    loaded = provider(*graphs.values())
    cached, uncached = loaded.graph("main"), loaded.graph("main", cache=False)
    states = list(random_states(graphs, seed, 40))
    for state in states + states:
        assert answer(cached, state) == answer(uncached, state) == expected(graphs, state)


@pytest.mark.parametrize("seed", seeds(120))
def test_a_set_of_states_gets_what_each_gets_alone(provider, seed):
    graphs = random_graphs(seed, size=12)
    program = provider(*graphs.values()).graph("main", cache=False)._program
    states = list(random_states(graphs, seed, 1 + seed))
    decisions = [each for _, each in program.decide_many([State(**state) for state in states])]
    for state, decision in zip(states, decisions, strict=True):
        assert result_of(decision) == expected(graphs, state)
        assert decision.diagnostics == program.decide(State(**state)).diagnostics


def some_answer_changes(provider, *, undecided_counts):
    for seed in range(60):
        graphs = random_graphs(seed)
        graph = provider(*graphs.values()).graph("main")
        for state in random_states(graphs, seed, 40):
            try:
                if answer(graph, state) != expected(graphs, state):
                    return True
            except NoRuleFiredError:
                return undecided_counts
    return False


FAMILIES = {
    settling.NodeTable: [
        "required-facts-missing",
        "proven-by-facts",
        "unproven-claim",
        "recorded-outcome",
    ],
    settling.SubgraphTable: ["subgraph-complete", "subgraph-waiting"],
    edges.EdgeTable: ["edge-matches"],
    edges.RepeatTable: [],
    joins.JoinTable: ["join-all", "join-any"],
    offers.ActionTable: ["action-offered"],
    offers.GateTable: ["gate-delegated", "gate-needs-user"],
    verdicts.VerdictTable: ["terminals-disagree", "terminal-reached", "work-available", "blocked"],
}


@pytest.mark.parametrize("table", FAMILIES)
def test_without_a_family_nothing_else_decides(provider, monkeypatch, table):
    monkeypatch.setattr(table, "rules", lambda self: iter(()))
    assert some_answer_changes(provider, undecided_counts=True)


@pytest.mark.parametrize(("table", "name"), [(s, n) for s in FAMILIES for n in FAMILIES[s]])
def test_without_one_rule_the_others_give_a_wrong_answer(provider, monkeypatch, table, name):
    rules = table.rules
    monkeypatch.setattr(table, "rules", lambda self: (r for r in rules(self) if r.name != name))
    assert some_answer_changes(provider, undecided_counts=False)
