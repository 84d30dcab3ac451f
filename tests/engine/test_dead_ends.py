"""The headline, the summary, the tables and the pictures mean the same by "stuck"."""

import csv
import io
import json
import random
import re
from collections import Counter

import pytest

from agent_graph import State
from tests.support import model
from tests.support.awkward import awkward_execution
from tests.support.providers import (
    action,
    call,
    edge,
    exists,
    gate,
    graph,
    repeat,
    terminal,
)
from tests.support.random_graphs import (
    honest_states,
    random_condition,
    random_graphs,
    seeds,
    state_keys,
)


def lines(states):
    return io.StringIO("".join(json.dumps(state) + "\n" for state in states))


def stops(graphs, state, name="main", prefix="", is_running=True):
    """By the model, in the order written: a kind, and then a node, an outcome and a fact."""
    result = model.evaluate(graphs, state, name, prefix=prefix)
    is_running &= bool(result.candidates)
    nodes, edges = graphs[name]["nodes"], graphs[name]["edges"]
    outcomes = {node["id"]: result.reached.get(f"{prefix}{name}/{node['id']}") for node in nodes}
    matching = [e for e in edges if outcomes[e["from"]] in e.get("outcomes", ["completed"])]
    for node in nodes if result.status != "complete" else ():
        key, outcome = f"{prefix}{name}/{node['id']}", outcomes[node["id"]]
        checked = {"blocked": "requiresFacts", "unverified": "satisfiedBy"}.get(outcome)
        failing = (c["path"] for c in node.get(checked, []) if not model.holds([c], state["facts"]))
        arriving = [e.get("kind") for e in matching if e["to"] == node["id"]]
        is_offered = any(f"{each}>".startswith(f"{key}>") for each in result.candidates)
        end = key, outcome, next(failing, None)
        if outcome is None and arriving:
            yield "join", end
        if outcome not in (None, "pending") and not (is_offered and is_running):
            if all(e["from"] != node["id"] for e in matching):
                yield "node", end
            if "repeat" in arriving:
                yield "loop", end
        if any(each.startswith(f"{key}>") for each in result.reached):
            yield from stops(graphs, state, node["graph"], f"{key}>", is_running)


def dead_ends(graphs, state):
    status, found = model.evaluate(graphs, state).status, list(stops(graphs, state))
    kinds = {"blocked": ("node", "join", "loop"), "error": ()}.get(status, ["node"])
    by_kind = ([end for kind, end in found if kind == wanted] for wanted in kinds)
    return next(filter(None, by_kind), [])


def rows_of(places):
    """From the places of each line, the count and the first line of each place."""
    counts = Counter(place for each in places.values() for place in each)
    return {p: (n, min(line for line in places if p in places[line])) for p, n in counts.items()}


@pytest.mark.parametrize("seed", seeds(40))
def test_the_summary_and_the_table_follow_the_model(provider, seed):
    graphs, rng = random_graphs(seed), random.Random(seed)
    main, kinds = provider(*graphs.values()).graph("main"), list(honest_states(graphs, seed, 40))
    picks = rng.choices(range(40), k=2300 if seed < 4 else 60)  # some fill several chunks
    where = random_condition(rng, list(state_keys(graphs))) if seed % 3 == 2 else None
    results, ends = (
        [model.evaluate(graphs, s) for s in kinds],
        [dead_ends(graphs, s) for s in kinds],
    )
    places = {"stuck": {}, "stalled": {}, "waiting": {}}
    for line, at in enumerate(picks, 1):
        if model.meets(where or {}, kinds[at], results[at]):
            places["stuck" if results[at].status == "blocked" else "stalled"][line] = ends[at]
            if results[at].status == "waiting-user":
                places["waiting"][line] = list(results[at].candidates)

    states = [{"id": f"s{line}", **kinds[at]} for line, at in enumerate(picks, 1)]
    summary = main.batch(lines(states), where=where)
    assert summary.stalled_states == sum(map(bool, places["stalled"].values()))
    for name, expected in places.items():
        rows = getattr(summary, name)
        keys = [
            row.node if name == "waiting" else (row.node, row.outcome, row.fact) for row in rows
        ]
        assert dict(zip(keys, ((r.count, r.line) for r in rows), strict=True)) == rows_of(expected)
        assert [row.count for row in rows] == sorted((row.count for row in rows), reverse=True)
        assert all(row.id == f"s{row.line}" for row in rows)

    main.batch(lines(states[:60]), table := io.StringIO(), where=where, format="csv")
    for row in csv.DictReader(io.StringIO(table.getvalue())):
        node, _, fact = next(iter(places["stuck"].get(int(row["line"]), [])), ("", None, None))
        assert (row["stuckAt"], row["missingFact"]) == (node, fact or "")


@pytest.mark.parametrize("seed", seeds(40))
def test_the_explanation_and_the_picture_follow_the_model(provider, seed):
    graphs = random_graphs(seed)
    main, keys = provider(*graphs.values()).graph("main"), list(state_keys(graphs))
    for state in honest_states(graphs, seed, 10):
        ends, explanation = dead_ends(graphs, state), main.explain(state)
        assert [(end.node, end.outcome, end.fact) for end in explanation.dead_ends] == ends
        nodes = [node for node, _, _ in ends]
        marked = re.findall(
            r'n(\d+) \[label="[^"]*(?:stuck|stalled)"', main.draw(state, format="dot", whole=True)
        )
        assert [keys[int(at)] for at in marked] == nodes
        if explanation.evaluation.status_code == "blocked":
            assert nodes and list(explanation.blockers) == nodes
            named = re.findall(r"\S*(?:n|end)\d+", explanation.story().headline)
            assert [f"main/{name}" for name in named] == nodes[: 3 if len(nodes) > 4 else 4]


def test_a_failure_that_an_all_join_holds_back_is_stuck_at_the_join(provider):
    nodes = [action("choose"), action("validate"), terminal(), terminal("abort", "failed")]
    edges = [edge("choose", "validate"), edge("validate", "done")]
    edges += [edge("choose", "abort", "failed"), edge("validate", "abort", "failed")]
    main = provider(graph(nodes, edges)).graph("main")
    state = {"outcomes": {"main/choose": "completed", "main/validate": "failed"}}
    story = main.explain(state).story()
    assert story.headline.startswith("main is blocked: only some of the edges into abort are open")
    assert (story.rows[0].name, story.rows[0].notes[0]) == ("abort", "1 of 2 edges is open")
    assert "join: any" in story.rows[0].notes[1]
    assert [(row.node, row.outcome) for row in main.batch(lines([state])).stuck] == [
        ("main/abort", None)
    ]


def test_a_blocked_node_that_repeats_itself_is_stuck(provider):
    nodes = [action("poll", requiresFacts=exists("token")), terminal()]
    main = provider(graph(nodes, [repeat("poll", "poll", "blocked"), edge("poll", "done")]))
    (row,) = main.graph("main").batch(lines([{}])).stuck
    assert (row.node, row.because) == ("main/poll", "token is absent")


def test_a_gate_that_waits_is_no_dead_end_and_nor_is_its_caller(provider):
    child = graph([gate("sign", "legal"), terminal()], id="papers")
    nodes = [action("start"), call("file", "papers"), action("scan"), terminal()]
    edges = [edge("start", "file"), edge("start", "scan"), edge("file", "done")]
    main = provider(graph(nodes, edges), child).graph("main")
    sign = "main/file>papers/sign"
    state = State({}, {"main/start": "completed", "main/scan": "failed", sign: "waiting-user"})
    summary = main.batch(lines([{"id": 7, **state.to_dict()}])).to_dict()
    first = {"count": 1, "line": 1, "id": 7}
    assert summary["stuck"] == []
    assert summary["waiting"] == [
        {"node": sign, **first, "because": "a user must decide: authority legal is not held"}
    ]
    assert summary["stalled"] == [
        {
            "node": "main/scan",
            "outcome": "failed",
            **first,
            "because": "it failed, and nothing follows",
        }
    ]
    assert "Stalled: scan has failed, and nothing follows." in main.explain(state).story().closing


def test_an_execution_graph_waits_at_its_approvals(tmp_path):
    flow = awkward_execution(tmp_path)
    (row,) = flow.batch(lines([{"outcomes": 3}, {"id": "a"}, {}])).waiting
    assert (row.node, row.count, row.line, row.id) == ("flow/end", 2, 2, "a")
    assert row.because.startswith("a user must decide")
