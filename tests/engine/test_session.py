"""The session is safe against durable-rules' sharp edges."""

import gc
import multiprocessing
import pkgutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product

import pytest

from agent_graph import State
from agent_graph.evaluator.agent_graphs.reader import DecisionTrie
from agent_graph.evaluator.session import durable
from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.ruleset import Ruleset
from agent_graph_rulesets import edges, execution, joins, offers, settling, verdicts
from agent_graph_rulesets.language import Outcome
from tests.support.providers import proven_chain, refused
from tests.support.random_graphs import random_graphs, random_states

EITHER = (False, True)
EVERY_TABLE = [
    *(settling.NodeTable(*fields) for fields in product(EITHER, EITHER, (None, *Outcome))),
    *map(settling.SubgraphTable, EITHER),
    *(edges.EdgeTable(frozenset(c)) for n in range(1, 9) for c in combinations(Outcome, n)),
    *map(joins.JoinTable, joins.Join),
    *map(offers.GateTable, EITHER),
    *(offers.ActionTable(), edges.RepeatTable(), verdicts.VerdictTable()),
    *map(execution.WorkTable, ("agent", "tool", "supervisor", "approval")),
    *map(execution.ControlTable, ("router", "parallel", "join", "respond")),
]


def test_in_the_largest_ruleset_the_first_rule_that_holds_fires():
    session = Session(Ruleset(EVERY_TABLE))
    for table, rules in session.ruleset.tables.items():
        for readings in product(*(term.values for term in table.terms)):
            values = dict(zip(table.terms, readings, strict=True))
            first = next(r for r in rules if all(values[c.term] is c.value for c in r.when))
            assert session.fire(table, readings) is first


def test_a_ruleset_too_large_for_the_core_is_refused():
    with refused("limit-exceeded"):
        Ruleset(execution.WorkTable(str(number)) for number in range(1025))


def test_no_name_or_value_of_a_users_reaches_the_core(report):
    assert "draft" not in str(report.rules().to_dict())
    assert "not-done-yet" in str(report.rules())


@pytest.mark.parametrize("call", ["start_action_for_state", "complete_and_start_action"])
def test_an_interrupt_in_mid_firing_does_not_wedge_the_session(provider, monkeypatch, call):
    main = provider(proven_chain(3)).graph("main", cache=False)
    state = State({"ok": {"n0": True}})  # it has readings that the empty state does not
    expected = provider(proven_chain(3)).graph("main").evaluate(state)
    main.evaluate()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(durable.engine, call, interrupt)
        main.evaluate(state)
    gc.collect()
    assert main.evaluate(state) == expected


def test_threads_share_a_graph(provider):
    graphs = random_graphs(4)
    loaded = provider(*graphs.values())
    states = [State(**state) for state in random_states(graphs, 0, 300)]
    expected = list(provider(*graphs.values()).graph("main").evaluate_many(states))
    for cache in EITHER:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(loaded.graph("main", cache=cache).evaluate, states)) == expected


def test_a_full_trie_starts_again_and_gives_the_same_answers(provider):
    graphs = random_graphs(4)
    loaded = provider(*graphs.values())
    small = loaded.graph("main")
    small._program._trie = trie = DecisionTrie(capacity=20)
    for state in (State(**each) for each in random_states(graphs, 0, 200)):
        assert small.evaluate(state) == loaded.graph("main", cache=False).evaluate(state)
        assert trie._size <= 40


def test_a_reading_is_asserted_once_however_many_states_have_it(provider, monkeypatch):
    graphs, events, assert_event = random_graphs(4), [], durable.engine.assert_event
    program = provider(*graphs.values()).graph("main")._program

    def counting(handle, event):
        events.append(event)
        return assert_event(handle, event)

    monkeypatch.setattr(durable.engine, "assert_event", counting)
    program.decide_many([State(**state) for state in random_states(graphs, 0, 500)])
    assert len(events) == len(set(events)) > 20


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "held_in",
    [
        "agent_graph.evaluator.session.durable.engine.start_action_for_state",
        "agent_graph.evaluator.agent_graphs.program.outline_of",
        "agent_graph.search.finder.nearest_state",
    ],
)
def test_a_fork_while_another_thread_evaluates(provider, monkeypatch, held_in):
    main = provider(proven_chain(3)).graph("main")
    inside, forked, real = threading.Event(), threading.Event(), pkgutil.resolve_name(held_in)

    def held(*arguments):
        if not inside.is_set():
            inside.set()
            forked.wait()
        return real(*arguments)

    def explain():
        assert len(main.explain(node="main/n2").remedy.changes) == 2

    monkeypatch.setattr(held_in, held)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(explain)
        assert inside.wait(30)
        child = multiprocessing.get_context("fork").Process(target=explain, daemon=True)
        child.start()
        forked.set()
        child.join(30)
        other.result()
    assert child.exitcode == 0
