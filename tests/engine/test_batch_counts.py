"""Where the states of a batch are, and where they are stuck."""

import io
import json
import random
from collections import Counter

import pytest

import agent_graph
from agent_graph import State
from agent_graph.formats.files.document import read_document
from tests.support import model
from tests.support.providers import EXAMPLES, action, equals, graph, refused, terminal
from tests.support.random_graphs import (
    honest_states,
    random_condition,
    random_graphs,
    random_states,
    seeds,
    state_keys,
)


def lines(states):
    return io.StringIO("".join(json.dumps(state) + "\n" for state in states))


@pytest.mark.parametrize("seed", seeds(40))
def test_the_counts_are_those_of_the_states_one_by_one(provider, seed):
    graphs, rng = random_graphs(seed), random.Random(seed)
    main, kinds = provider(*graphs.values()).graph("main"), list(honest_states(graphs, seed, 40))
    picks = rng.choices(
        range(40), k=2300 if seed < 4 else 60
    )  # so that layouts are learnt and used
    where = random_condition(rng, list(state_keys(graphs))) if seed % 3 == 2 else None
    results = [model.evaluate(graphs, state) for state in kinds]
    chosen = {
        n: at for n, at in enumerate(picks, 1) if model.meets(where or {}, kinds[at], results[at])
    }
    summary = main.batch(lines({"id": n, **kinds[at]} for n, at in enumerate(picks)), where=where)

    assert summary.states == len(chosen)
    for key, counts in summary.nodes.items():
        outcomes = Counter(
            results[at].reached[key] for at in chosen.values() if key in results[at].reached
        )
        offered = sum(key in results[at].candidates for at in chosen.values())
        assert (counts.reached, counts.offered, counts.outcomes) == (
            outcomes.total(),
            offered,
            outcomes,
        )
    traces = [main._program.trace(State(**state))[1] for state in kinds]
    taken = Counter(edge for at in chosen.values() for edge in traces[at].taken)
    assert [each.taken for each in summary.edges] == [
        taken[e.key] for e in main._program.outline.edges
    ]


def test_the_summary_for_people(command):
    folder = EXAMPLES / "db-migration"
    printed = command(
        "-m",
        folder / "provider.yaml",
        "batch",
        "migrate",
        "--summary",
        "--input",
        folder / "fleet.jsonl",
    )
    headline, _, heading, first, *rest = (" ".join(e.split()) for e in printed.out.splitlines())
    assert headline == "12 states: 5 blocked, 4 actionable, 2 waiting for a user, 1 complete"
    assert heading == "stuck at because states of 5 blocked example"
    assert first == "rehearse replica.fresh is absent 3 60% users (line 2)"
    assert "waiting at because states of 2 waiting example" in rest
    assert "next step states of all 12" in rest


def test_a_misspelt_fact_is_never_seen(report):
    summary = report.batch(lines([{"facts": {"report": {"digest": "d", "aproved": True}}}]))
    assert summary.facts_never_seen == ("publication.url", "report.approved")


def test_only_selected_states_are_explained_and_bad_lines_are_still_told(report):
    states = [{}, {"outcomes": {"report/draft": "failed"}}, {"outcomes": 3}]
    report.batch(lines(states), output := io.StringIO(), where={"status": "blocked"}, explain=True)
    explained, bad = map(json.loads, output.getvalue().splitlines())
    assert (explained["line"], explained["explanation"]["blockers"]) == (2, ["report/draft"])
    assert (bad["line"], bad["error"]["code"]) == (3, "state-invalid")


@pytest.mark.parametrize(
    ("entry", "where", "code"),
    [
        ("nope", None, "entry-missing"),
        ("default", {"offered": "draft"}, "node-missing"),
        ("default", {"stats": "blocked"}, "schema-invalid"),
        ("default", [], "schema-invalid"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_read(weekly, entry, where, code):
    with refused(code):
        agent_graph.load().graph("report", entry).batch("absent.jsonl", where=where)


def test_workers_count_as_one_process_does(provider):
    graphs = random_graphs(3)
    main, states = (
        provider(*graphs.values()).graph("main"),
        list(random_states(graphs, 3, 50)) * 130,
    )
    one, two = (main.batch(lines(states), workers=n) for n in (1, 2))
    assert one.stuck and one.to_dict() == two.to_dict()


def test_an_execution_graph_is_counted_and_drawn():
    desk = agent_graph.load(EXAMPLES / "support-desk/desk.json").graph()
    ledger = read_document(EXAMPLES / "support-desk/ledger.yaml").value
    summary = desk.batch(lines([{}, {}, {"facts": ledger}]), html=(page := io.StringIO()))
    entry = summary.nodes[f"desk/{desk.entries['default']}"]
    assert (entry.reached, entry.offered, summary.stuck) == (3, 2, ())
    assert max(edge.taken for edge in summary.edges) == 1
    assert "3 reached" in page.getvalue() and "3 reached" in desk.draw(summary, format="dot")


@pytest.mark.parametrize("language", ["mermaid", "dot", "svg"])
def test_counts_are_drawn(weekly, command, language):
    printed = command("draw", "report", "--input", "states.jsonl", "--as", language)
    assert printed.status == 0
    assert "7 reached" in printed.out


@pytest.mark.parametrize("seed", seeds(8))
def test_the_summary_is_the_same_with_no_output(provider, seed):
    graphs = random_graphs(seed, 12)
    main, kinds = provider(*graphs.values()).graph("main"), list(random_states(graphs, seed, 50))
    states = [{**each, "facts": {**each["facts"], "n": n}} for n, each in enumerate(kinds * 45)]
    assert main.batch(lines(states)) == main.batch(lines(states), io.BytesIO())


@pytest.fixture
def licensed(provider):
    return provider(graph([action("scan", requiresFacts=equals("licensed")), terminal()]))


@pytest.mark.parametrize("cache", [True, False])
def test_a_row_has_the_commonest_values_that_failed(licensed, cache):
    values = [False] * 4 + [1, 1.0, 1] + [None] * 2 + ["true", "x" * 500, "y" * 500, "z" * 500]
    states = [{}, *({"facts": {"licensed": each}} for each in values)]
    (row,) = licensed.graph("main", cache=cache).batch(lines(states)).to_dict()["stuck"]
    found = [(json.dumps(each["value"])[:6], each["count"]) for each in row["found"]]
    assert found == [("false", 4), ("1", 3), ("null", 2), ('"true"', 1), ('"xxxxx', 1)]
    assert (row["count"], len(row["found"][-1]["value"])) == (14, 203)
    assert "found" not in licensed.graph("main").batch(lines([{}])).to_dict()["stuck"][0]


@pytest.mark.parametrize("seed", seeds(16))
def test_each_group_has_the_counts_of_its_states_alone(provider, seed):
    graphs, rng = random_graphs(seed), random.Random(seed)
    main = provider(*graphs.values()).graph("main")
    teams = ["a", "b", 10, 9, 9.0, None, {"name": "c"}]
    states = [
        {"id": rng.choice([1, ',"kept":{"team":"a"}']), "team": rng.choice(teams), **state}
        for state in honest_states(graphs, seed, 60)
    ]
    summary = main.batch(lines(states), by="team")
    assert sum(group.states for group in summary.groups) == summary.states
    assert sorted(summary.groups, key=lambda group: -group.states) == list(summary.groups)
    for group in summary.groups:
        text = "".join(f"{json.dumps(s) if s['team'] == group.value else ''}\n" for s in states)
        alone = main.batch(io.StringIO(text), keep=["team"]).to_dict()
        own = {name: part for name, part in group.to_dict().items() if name != "value"}
        assert own == {name: alone[name] for name in own}
    for key, counts in summary.nodes.items():
        assert counts.stuck == sum(
            r.count for r in summary.stuck + summary.stalled if r.node == key
        )


def test_groups_of_one_size_go_by_value_and_a_missing_field_is_null(licensed, command):
    states = [{"team": "b"}, {}, {"team": 10}, {"team": "a"}, {"team": 9}]
    summary = licensed.graph("main").batch(lines(states), by="team")
    assert [group.value for group in summary.groups] == [9, 10, "a", "b", None]
    line = b'{"team": "a", "facts": {"licensed": "true"}}\n'
    words = "-m", licensed.manifest, "batch", "main", "--summary", "--by", "team"
    assert command(*words, stdin=line).out.splitlines()[-2:] == [
        'team "a": 1 state: 1 blocked',
        '  1 stuck at scan: licensed must be true; it is "true" in 1',
    ]


def test_a_field_with_too_many_values_is_refused(licensed):
    with refused("limit-exceeded"):
        licensed.graph("main").batch(lines({"n": n} for n in range(10_001)), by="n")


def test_ledgers_are_split_too():
    desk = agent_graph.load(EXAMPLES / "support-desk/desk.json").graph()
    summary = desk.batch(lines([{"team": "a"}, {"team": "b"}, {"team": "b"}]), by="team")
    assert [(group.value, group.states) for group in summary.groups] == [("b", 2), ("a", 1)]
