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
from tests.support.providers import EXAMPLES, refused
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
