"""Explanations and remedies, on random Graphs."""

import copy
from functools import reduce

import pytest

from agent_graph import State
from tests.support import model
from tests.support.random_graphs import (
    honest_states,
    random_graphs,
    random_states,
    seeds,
    state_keys,
)


@pytest.fixture(params=seeds(40))
def world(provider, request):
    graphs = random_graphs(request.param)
    states = list(random_states(graphs, request.param, 40))
    return graphs, provider(*graphs.values()).graph("main"), states


def changed(state, changes):
    """As a person would: to remove an item moves the later ones, and a missing parent is a map."""
    state = copy.deepcopy(state)

    def step(holder, name):
        return holder[int(name)] if isinstance(holder, list) else holder.setdefault(name, {})

    for change in changes:
        if change.part == "authority":
            state["authorities"] = sorted(set(state["authorities"]) ^ {change.name})
            continue
        *parents, name = change.name.split(".") if change.part == "fact" else [change.name]
        holder = reduce(step, parents, state[f"{change.part}s"])
        values = [copy.deepcopy(change.value)] if change.op == "set" else []
        if isinstance(holder, list):
            holder[int(name) : int(name) + 1] = values
        elif values:
            holder[name] = values[0]
        else:
            del holder[name]
    return state


def test_every_remedy_works_and_has_no_needless_change(world):
    graphs, graph, states = world
    honest = honest_states(graphs, 0, 40)
    offered_somewhere = {key for s in honest for key in model.evaluate(graphs, s).candidates}
    for state in states[:4]:
        untouched = copy.deepcopy(state)
        for key in state_keys(graphs):
            explanation = graph.explain(State(**state), key)
            assert explanation.offered == (key in model.evaluate(graphs, state).candidates)
            if not (remedy := explanation.remedy):
                assert explanation.offered or key not in offered_somewhere
                continue
            result = remedy.state.to_dict()
            assert not any(c.op == "set" and "/end" in c.name for c in remedy.changes)
            assert key in model.evaluate(graphs, result).candidates
            assert result == changed(state, remedy.changes)
            for needless in remedy.changes:
                rest = [change for change in remedy.changes if change is not needless]
                assert key not in model.evaluate(graphs, changed(state, rest)).candidates
        assert state == untouched


def test_every_step_is_a_firing_on_the_way_to_the_answer(world):
    graphs, graph, states = world
    outline = graph._program.outline
    for state in (State(**each) for each in states[:8]):
        _, trace = graph._program.trace(state)
        for key in [None, *state_keys(graphs)]:
            explanation = graph.explain(state, key)
            firings = iter((f.rule.name, f.node, f.because) for f in trace.firings)
            assert all((s.rule, s.node, s.because) in firings for s in explanation.steps)
            assert key is None or set(explanation.blockers) <= set(trace.outcomes)
            assert str(explanation).splitlines()[0].count(" is ") >= 1
            if explanation.offered:
                way = upstream(outline, explanation.node)
                for step in explanation.steps:
                    assert step.node is None or any(is_within(step.node, each) for each in way)


def upstream(outline, key):
    found = {key}
    for each in (queue := [key]):
        earlier = {edge.source for edge in outline.incoming[each]} | {outline.nodes[each].caller}
        queue += earlier - found - {None}
        found |= earlier - {None}
    return found


def is_within(key, other):
    return key == other or key.startswith(f"{other}>")


def test_a_stuck_graph_names_its_blockers_and_gets_moving(world):
    graphs, graph, states = world
    for state in states:
        if model.evaluate(graphs, state).status == "blocked":
            explanation = graph.explain(State(**state))
            assert explanation.blockers
            if explanation.remedy:
                after = model.evaluate(graphs, explanation.remedy.state.to_dict())
                assert after.status not in ("blocked", "error")
