"""Where the states of a batch are, and where they are stuck."""

import csv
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
    state_keys,
)


def lines(states):
    return io.StringIO("".join(json.dumps(state) + "\n" for state in states))


def dead_ends(graphs, state, name="main", prefix=""):
    """By the model, in the order written. A join has no outcome."""
    result = model.evaluate(graphs, state, name, prefix=prefix)
    outcomes = {
        node["id"]: result.reached.get(f"{prefix}{name}/{node['id']}")
        for node in graphs[name]["nodes"]
    }
    matching = [
        e for e in graphs[name]["edges"] if outcomes[e["from"]] in e.get("outcomes", ["completed"])
    ]
    for node in graphs[name]["nodes"] if result.status != "complete" else ():
        key, outcome = f"{prefix}{name}/{node['id']}", outcomes[node["id"]]
        if outcome is None and any(e["to"] == node["id"] for e in matching):
            yield key, None, None
        elif outcome not in (None, "pending") and all(e["from"] != node["id"] for e in matching):
            checks = node.get(
                {"blocked": "requiresFacts", "unverified": "satisfiedBy"}.get(outcome), []
            )
            yield (
                key,
                outcome,
                next((c["path"] for c in checks if not model.holds([c], state["facts"])), None),
            )
        if node["kind"] == "subgraph" and any(k.startswith(f"{key}>") for k in result.reached):
            yield from dead_ends(graphs, state, node["graph"], f"{key}>")


@pytest.mark.parametrize("seed", range(40))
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

    stuck, first = Counter(), {}
    for number, at in chosen.items():
        found = list(dead_ends(graphs, kinds[at])) if results[at].status == "blocked" else []
        ends = [each for each in found if each[1]] or found
        stuck.update(ends)
        first[number] = ends
    rows = {(row.node, row.outcome, row.fact): (row.count, row.line) for row in summary.stuck}
    assert rows == {end: (n, min(k for k in first if end in first[k])) for end, n in stuck.items()}
    assert [row.count for row in summary.stuck] == sorted(stuck.values(), reverse=True)

    main.batch(
        lines(kinds[at] for at in picks[:60]), table := io.StringIO(), where=where, format="csv"
    )
    for row in csv.DictReader(io.StringIO(table.getvalue())):
        node, _, fact = next(iter(first[int(row["line"])]), ("", None, None))
        assert (row["stuckAt"], row["missingFact"]) == (node, fact or "")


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
    headline, _, _, first, *_ = printed.out.splitlines()
    assert headline == "12 states: 5 blocked, 4 actionable, 2 waiting for a user, 1 complete"
    assert first.split() == ["rehearse", "replica.fresh", "is", "absent", "3", "60%", "line", "2"]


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


@pytest.mark.parametrize("seed", range(8))
def test_the_summary_is_the_same_with_no_output(provider, seed):
    graphs = random_graphs(seed, 12)
    main, kinds = provider(*graphs.values()).graph("main"), list(random_states(graphs, seed, 50))
    states = [{**each, "facts": {**each["facts"], "n": n}} for n, each in enumerate(kinds * 45)]
    assert main.batch(lines(states)) == main.batch(lines(states), io.BytesIO())
