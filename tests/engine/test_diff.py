"""`diff` says "equivalent" just when trying every state does."""

import copy
import io
import json
import random
import shutil

import pytest

import agent_graph
from agent_graph import State
from tests.support import model
from tests.support.every_state import LISTED_OUTCOMES, every_state, small_graphs
from tests.support.providers import (
    EXAMPLES,
    action,
    action_file,
    call,
    edge,
    edit,
    equals,
    exists,
    graph,
    lanes,
    proven_chain,
    refused,
    terminal,
)
from tests.support.random_graphs import seeds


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
        assert all(shown)
        assert len(shown) == any(expected)  # one edit is one change
        assert before.diff(after, states[::7]).changed == sum(map(bool, expected[::7]))


@pytest.mark.parametrize("seed", seeds(40))
def test_several_edits_get_a_witness_each_at_most(provider, seed):
    graphs, rng = small_graphs(seed), random.Random(seed)
    later = edited(edited(edited(graphs, rng), rng), rng)
    written = rng.choice(list(later.values()))
    split = rng.choice([each for each in written["edges"] if "kind" not in each])
    written["nodes"].append(action("new", priority=0))
    written["edges"].append(edge("new", split["to"], *rng.sample(["completed", "pending"], 1)))
    split["to"] = "new"
    report = provider(*graphs.values()).diff(provider(*later.values()), "main")
    differs = any(differing(treatment(graphs, s), treatment(later, s)) for s in every_state(later))
    assert (report.equivalent, report.complete) == (not differs, True)
    assert len({change.cause for change in report.changes}) == len(report.changes) <= 5
    for state in (change.state.to_dict() for change in report.changes):
        assert differing(treatment(graphs, state), treatment(later, state))


def guarded(written, *positions):
    written = copy.deepcopy(written)
    for at in positions:
        written["nodes"][at]["requiresFacts"] = exists(f"guard{at}")
    return written


@pytest.mark.parametrize(
    ("written", "causes"),
    [(proven_chain(30), ["main/n1", "main/n4"]), (lanes(5), ["main/s0-0", "main/s1-0"])],
)
def test_each_new_guard_is_one_change(provider, written, causes):
    changes = provider(written).diff(provider(guarded(written, 1, 4))).changes
    assert [change.cause for change in changes] == causes
    assert all(len(str(change.state.to_dict())) < 150 for change in changes)


def test_a_new_node_on_an_edge_is_one_change(provider):
    before, after = (graph([*map(action, names), terminal()]) for names in ("abd", "abcd"))
    assert [each.cause for each in provider(before).diff(provider(after)).changes] == ["main/c"]
    assert [each.cause for each in provider(after).diff(provider(before)).changes] == ["main/c"]


def test_an_edit_that_changes_nothing_is_not_blamed_for_another(provider):
    before = graph([*map(action, "abc"), terminal()])
    after = guarded(before, 2)
    after["nodes"][0]["priority"] = 5
    report = provider(before).diff(provider(after))
    assert ([each.cause for each in report.changes], report.complete) == (["main/c"], True)


def test_an_edit_to_a_subgraph_is_shown_once_from_its_outermost_caller(provider):
    main = graph([call("x", "child"), call("y", "child"), terminal()])
    child = graph([action("a"), terminal()], id="child")
    before, after = provider(child, main), provider(guarded(child, 0), main)
    (change,) = before.diff(after).changes
    assert (change.graph, change.entry, change.cause) == ("main", "default", "main/x>child/a")
    assert [each.cause for each in before.diff(after, "child").changes] == ["child/a"]


def with_entries(**entries):
    return graph([action("a"), action("b"), terminal()], **entries)


def test_every_entry_is_compared_unless_one_is_named(provider):
    before, after = provider(with_entries(hotfix="a")), provider(with_entries(hotfix="b"))
    (change,) = before.diff(after).changes
    assert (change.entry, change.cause, change.state) == ("hotfix", "main/b", State())
    assert before.diff(after, entry="default").equivalent is True
    with refused("entry-missing") as caught:
        before.diff(after, entry="hotfx")
    assert '"hotfix"?' in caught.value.message
    with refused("graph-missing"):
        before.diff(after, "mian")


def test_a_renamed_entry_and_a_new_graph_are_listed(provider, command):
    before = provider(with_entries(hotfix="b"))
    after = provider(with_entries(urgent="b"), graph([terminal()], id="more"))
    printed = command("-m", before.manifest, "diff", after.manifest, "--format", "json")
    assert (printed.status, printed.json["equivalent"], printed.json["changes"]) == (1, False, [])
    assert printed.json["entriesRemoved"] == [{"graph": "main", "entry": "hotfix"}]
    assert printed.json["entriesAdded"] == [
        {"graph": "main", "entry": "urgent"},
        {"graph": "more", "entry": "default"},
    ]
    assert "hotfix of main is gone" in command("-m", before.manifest, "diff", after.manifest).out


@pytest.mark.parametrize(
    ("attempts", "facts", "equivalent"),
    [(3, {"title": "Facts"}, True), (4, {}, False), (3, {"maxProperties": 1}, False)],
)
def test_a_changed_policy_makes_versions_differ(provider, attempts, facts, equivalent):
    def version(attempts, facts):
        nodes = {"main/a": {"attempts": attempts}}
        policy = {"schema": "agent-graph.policy.v1", "facts": "facts.json", "nodes": nodes}
        return provider(with_entries(), files={"provider.policy.yaml": policy, "facts.json": facts})

    report = version(3, {}).diff(version(attempts, facts))
    assert (report.equivalent, report.policy_changed) == (equivalent, not equivalent)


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


@pytest.fixture
def notes(tmp_path):
    """The release notes, and a copy of them to edit."""
    later = shutil.copytree(EXAMPLES / "release-notes", tmp_path / "later")
    return ("-m", EXAMPLES / "release-notes/provider.yaml", "diff", later / "provider.yaml"), later


@pytest.mark.parametrize(
    ("file", "old", "new", "cause", "says"),
    [
        ("graphs/notes.yaml", "required:", "recommended:", "write", "requires []"),
        ("graphs/notes.yaml", "Announce these notes?", "Is it Friday?", "review", "Is it Friday?"),
        ("resources/issues.yaml", "closed", "open", "write", '"status":"open"'),
        ("resources/changes.yaml", "text/plain", "text/csv", "write", "text/csv"),
        ("actions/search-tracker.yaml", "tracker.search", "tracker.all", "write", "tracker.all"),
        ("schemas/issues.json", "issues.v1", "issues.v2", "write", "issues.v2"),
    ],
)
def test_what_a_route_reads_or_asks_counts(notes, command, file, old, new, cause, says):
    arguments, later = notes
    edit(later / file, old, new)
    printed = command(*arguments, "--format", "json")
    assert (printed.status, printed.json["equivalent"]) == (1, False)
    assert [each["cause"] for each in printed.json["changes"]] == [f"notes/{cause}"]
    assert says in command(*arguments).out


def test_a_changed_script_changes_no_state_but_does_not_pass(notes, command):
    arguments, later = notes
    assert command(*arguments).status == 0
    (later / "scripts/list-changes.sh").write_text("echo something else")
    printed = command(*arguments, "--format", "json")
    assert (printed.status, printed.json["equivalent"]) == (1, True)
    assert printed.json["changedFiles"] == ["scripts/list-changes.sh"]
    assert "proved equivalent" not in command(*arguments).out


def test_causes_whose_lines_read_the_same_are_listed_together(provider, command):
    ranked = lanes(12)
    for node in (each for each in ranked["nodes"] if "-" in each["id"]):
        node["priority"] = int(node["id"][1:].partition("-")[0])
    before, after = provider(ranked), provider(lanes(12))
    printed = command("-m", before.manifest, "diff", after.manifest).out
    changes = [each.splitlines() for each in printed.split("\n\n") if "  before  " in each]
    assert len({tuple(lines[2:4]) for lines in changes}) == len(changes)
    assert any(lines[0].count("main/") > 1 for lines in changes)
