"""`diff` says "equivalent" just when trying every state does."""

import copy
import io
import json
import random

import pytest

import agent_graph
from agent_graph import State
from tests.support import model
from tests.support.every_state import LISTED_OUTCOMES, every_state, seeds, small_graphs
from tests.support.providers import (
    action,
    action_file,
    edge,
    edit,
    equals,
    exists,
    graph,
    refused,
    terminal,
)


def edited(graphs, rng):
    graphs = copy.deepcopy(graphs)
    written = rng.choice(list(graphs.values()))
    node, link = rng.choice(written["nodes"]), rng.choice(written["edges"])
    work = rng.choice([each for each in written["nodes"] if "reasonCode" in each] or [{}])
    edits = [
        lambda: node.update(join="any" if node["join"] == "all" else "all"),
        lambda: node.pop("requiresFacts", None) or node.update(requiresFacts=exists("a")),
        lambda: work.pop("satisfiedBy", None) or work.update(satisfiedBy=equals("a", 1)),
        lambda: work.update(priority=rng.randint(0, 2)),
        lambda: work.update(reasonCode="route.other"),
        lambda: link.update(outcomes=rng.sample(LISTED_OUTCOMES, rng.randint(1, 2))),
        lambda: rng.shuffle(written["edges"]),
    ]
    rng.choice(edits)()
    return graphs


def treatment(graphs, state):
    """By the model: the status, and for each candidate its Route if that could be the primary."""
    result = model.evaluate(graphs, state)

    def node(key):
        name, _, id = key.rpartition(">")[2].partition("/")
        return next(each for each in graphs[name]["nodes"] if each["id"] == id)

    ranks = {key: (who, -node(key)["priority"]) for key, who in result.candidates.items()}
    routes = {
        k: r == min(ranks.values()) and (r[0], node(k)["reasonCode"]) for k, r in ranks.items()
    }
    return {None: (result.status, result.outcome), **routes}


def differing(old, new):
    return {subject for subject in old | new if old.get(subject) != new.get(subject)}


@pytest.mark.parametrize("seed", seeds(40))
def test_it_agrees_with_trying_every_state(provider, seed):
    graphs, rng = small_graphs(seed), random.Random(seed)
    before, states = provider(*graphs.values()).graph("main"), list(every_state(graphs))
    treated = [treatment(graphs, state) for state in states]
    for later in (edited(graphs, rng) for _ in range(3)):
        expected = [
            differing(old, treatment(later, s)) for old, s in zip(treated, states, strict=True)
        ]
        after = provider(*later.values()).graph("main")
        report = before.diff(after)
        assert (report.equivalent, report.complete) == (not any(expected), True)
        witnesses = [change.state.to_dict() for change in report.changes]
        shown = [differing(treatment(graphs, each), treatment(later, each)) for each in witnesses]
        assert all(shown) and set().union(*shown) == set().union(*expected)
        assert before.diff(after, states[::7]).changed == sum(map(bool, expected[::7]))


def test_a_new_version_number_changes_nothing_even_where_routes_tie(provider):
    nodes = [*map(action, ["start", "a", "b"]), terminal()]
    tied = graph(nodes, [edge("start", "a"), edge("start", "b"), edge("a", "done")])
    before, after = (provider(tied, version=v).graph("main") for v in ("1.0.0", "1.0.1"))
    states = [State({"n": n}, {"main/start": "completed"}) for n in range(20)]
    assert before.diff(after, states).changed == 0
    assert before.diff(after).equivalent is True


SCRIPT = {"runner": "script", "runtime": "shell", "entry": "a.sh", "args": ["x y"]}


@pytest.mark.parametrize(
    ("change", "equivalent"),
    [
        ({"cwd": "provider"}, False),
        ({"runtime": "python"}, False),
        ({"args": ["x", "y"]}, False),
        ({"entry": "b.sh"}, False),
        ({"effect": "external"}, False),
        ({"id": "renamed"}, True),
        ({"cwd": "workspace", "description": "the same"}, True),
    ],
)
def test_every_field_that_bears_on_what_is_run_counts(provider, change, equivalent):
    def version(fields):
        files = {"write.json": action_file("write", **SCRIPT) | fields, "a.sh": "", "b.sh": ""}
        return provider(graph([action("a"), terminal()]), files=files).graph("main")

    assert version({}).diff(version(change)).equivalent is equivalent
    assert version({}).diff(version(change), [{}]).passed is equivalent


def test_a_script_that_differs_is_listed(provider):
    before, after = (
        provider(
            graph([action("a"), terminal()]),
            files={"write.json": action_file("write", **SCRIPT), "a.sh": text},
        )
        for text in ("true", "false")
    )
    report = before.graph("main").diff(after.graph("main"))
    assert (report.equivalent, report.changed_files) == (True, ("a.sh",))


def test_out_of_budget_it_does_not_pass(weekly, command):
    printed = command("diff", "provider.yaml", "report", "--budget", "1e-9", "--format", "json")
    assert (printed.status, printed.json["equivalent"]) == (1, None)


def test_the_states_that_change_are_listed(weekly, report):
    edit(weekly / "graphs/report.yaml", "equals: true", "equals: 1")
    approved = {"id": "w", "facts": {"report": {"digest": "d", "approved": True}}}
    lines, output = io.StringIO(f"{{}}\n\n{json.dumps(approved)}"), io.StringIO()
    report.diff(agent_graph.load().graph("report"), lines, output=output)
    line = json.loads(output.getvalue())
    assert (line["line"], line["id"], line["after"]["candidates"]) == (3, "w", ["report/approve"])


@pytest.mark.parametrize("states", [[], io.BytesIO(b"\n")])
def test_no_state_is_no_pass(report, states):
    with refused("input-empty"):
        report.diff(report, states)


def test_removing_a_gate_shows_the_states_that_waited_there(weekly, report):
    edit(weekly / "graphs/report.yaml", "{from: draft, to: approve}", "{from: draft, to: publish}")
    edit(weekly / "graphs/report.yaml", "  - {from: approve, to: publish, kind: gatedBy}\n", "")
    after = agent_graph.load().graph("report")
    replayed = report.diff(after, "states.jsonl")
    assert (replayed.states, replayed.changed) == (7, 2)
    moves = {(c.before.candidates, c.after.candidates) for c in replayed.changes}
    assert moves == {(("report/approve",), ("report/publish",))}
    assert "waiting-user" in {change.before.status_code for change in report.diff(after).changes}


def test_a_route_that_does_something_else_is_a_change(weekly, report):
    edit(weekly / "actions/publish.yaml", "wiki.publish", "mail.send")
    (change,) = report.diff(agent_graph.load().graph("report")).changes
    assert change.after.primary[0].does == ("report.publish (external): mail.send",)


def test_a_bad_line_stops_a_diff_and_is_named(weekly, report):
    (weekly / "bad.jsonl").write_text("{}\n\n{")
    with refused("json-invalid") as caught:
        report.diff(report, "bad.jsonl")
    assert caught.value.message.startswith("line 3:")
