"""Laps, attempts and changed Graphs. `test_careless_hosts` tries them at random."""

import json

import pytest

import agent_graph
from agent_graph import Run, RunFile
from tests.support.logs import warnings_in
from tests.support.providers import (
    action,
    call,
    edge,
    equals,
    exists,
    gate,
    graph,
    refused,
    repeat,
    terminal,
)
from tests.support.random_loops import policy_file
from tests.support.shipping import APPLY, CHECKED, DEPLOY, SHIP, UNDO, offered, shipping


@pytest.fixture
def ship(provider):
    return shipping(provider)


def rewritten(run, ship):
    """After a failed review, the work is done again and found to pass its checks."""
    return run.step(ship, "main/write", "completed").update_facts(CHECKED, replace_all=True)


def reviewed(ship, outcome="completed", **start):
    patch = {"review": {"approved": True}} if outcome == "completed" else {}
    run = Run.start(ship.graph("main"), facts=CHECKED, **start)
    return run.step(ship, "main/review", outcome, patch=patch)


def test_new_work_is_checked_again_and_the_old_evidence_is_kept(ship):
    run = reviewed(ship, "failed").step(
        ship, "main/write", "completed", patch={"change": {"sha": "b"}}
    )
    assert offered(run, ship) == ["lint", "test"]
    detail = run.events[-1]["detail"]
    assert (detail["cleared"], detail["setAside"]) == (
        ["main/review"],
        {"ci.lint": True, "ci.test": True},
    )
    assert run.explain(ship, "main/test").history == (
        "test is offered again: change.sha changed at event 3.",
    )
    agent_graph.validate_schema("run", run)


@pytest.mark.parametrize(
    "observe",
    [
        lambda run: run.patch_facts({"change": {"sha": "b"}}),
        lambda run: run.update_facts({"change": {"sha": "b"}}),
        lambda run: run.update_facts({**run.facts, "change": {"sha": "b"}}, replace_all=True),
        lambda run: run.patch_facts({"change": None}).patch_facts({"change": {"sha": "b"}}),
    ],
)
def test_an_observed_change_withdraws_the_approval(ship, observe):
    run = observe(Run.from_dict(reviewed(ship).to_dict()))
    assert offered(run, ship) == ["lint", "test"]
    assert run.status(ship).attempts == {"main/review": 1, "main/write": 1}


@pytest.mark.parametrize(
    ("old", "new", "laps"),
    [(1, 1.0, 0), ({"a": 1, "b": 2}, {"b": 2, "a": 1}, 0), (1, True, 1), (10**23, 10**23 + 1, 1)],
)
def test_what_counts_as_another_value(ship, old, new, laps):
    run = Run.start(ship.graph("main")).step(
        ship, "main/write", "completed", patch={"change": {"sha": old}}
    )
    assert run.update_facts({"change": {"sha": new}}).facts.get("_laps", 0) == laps


def test_an_approval_from_an_earlier_lap_is_stale_whatever_is_done_to_the_count(ship):
    run = Run.start(ship.graph("main"), facts=CHECKED)
    first = run.evaluate(ship).revision
    run = run.step(ship, "main/review", "failed").step(
        ship, "main/write", "completed", patch=CHECKED
    )
    run = run.update_facts(CHECKED, replace_all=True)
    for later in (run, run.patch_facts({"_laps": None}), run.patch_facts({"_laps": 0})):
        assert later.facts == {**CHECKED, "_laps": 1}
    with refused("route-revision-stale"):
        run.step(ship, "main/review", "completed", revision=first)


def test_a_rollback_comes_before_a_new_lap(ship):
    run = reviewed(ship).step(ship, APPLY, "failed")
    with refused("run-recovering") as caught:
        run.patch_facts({"change": {"sha": "b"}})
    assert UNDO in caught.value.message
    assert run.step(ship, UNDO, "completed").evaluate(ship).outcome == "failed"


def test_what_follows_a_call_rests_on_the_work_inside_it(provider):
    inner = graph([action("compile", satisfiedBy=exists("digest")), terminal()], id="build")
    loaded = provider(
        graph([call("build", "build"), gate("ask"), action("ship"), terminal()]), inner
    )
    run = Run.start(loaded.graph("main"), facts={"digest": 1}).step(loaded, "main/ask", "completed")
    assert offered(run.patch_facts({"digest": 2}), loaded) == ["ask"]


def test_a_new_value_after_a_reset_still_withdraws_what_rested_on_the_old(ship):
    run = reviewed(ship).reset(ship, "main/write")
    run = run.step(ship, "main/write", "completed", patch={"change": {"sha": "b"}})
    assert offered(run, ship) == ["lint", "test"]


@pytest.mark.parametrize(
    ("check", "left"),
    [
        (equals("jobs.0.ok"), [{}, {"ok": True}]),
        (equals("jobs.1.ok"), [{"ok": True}, {}]),
        (exists("jobs.1"), [{"ok": True}]),
        (exists("jobs.0"), {"1": {"ok": True}}),
    ],
)
def test_the_other_items_of_an_array_keep_their_paths(provider, check, left):
    loaded = provider(graph([action("check", satisfiedBy=check), terminal()]))
    run = Run.start(loaded.graph("main"), facts={"jobs": [{"ok": True}] * 2}).reset(
        loaded, "main/check"
    )
    assert (run.facts["jobs"], offered(run, loaded)) == (left, ["check"])


def test_set_aside_evidence_reads_as_absent_and_fits_the_schema(provider):
    nodes = [action("check", satisfiedBy=equals("jobs.0")), terminal()]
    schema = {"properties": {"jobs": {"type": "array", "items": {"type": "boolean"}}}}
    policy = {"schema": "agent-graph.policy.v1", "facts": "facts.json"}
    loaded = provider(graph(nodes), files={"provider.policy.yaml": policy, "facts.json": schema})
    run = Run.start(loaded.graph("main"), facts={"jobs": [True, False]}).reset(loaded, "main/check")
    assert run.step(loaded, "main/check", "failed").facts["jobs"] == {"1": False}
    for wrong in ({"1": "text"}, {"first": True}):
        with refused("facts-invalid"):
            run.step(loaded, "main/check", "failed", patch={"jobs": wrong})


def test_a_queue_goes_on_past_its_second_item(provider):
    edges = [
        edge("pick", "ask", "partial"),
        edge("ask", "send"),
        repeat("send", "pick"),
        edge("pick", "done"),
    ]
    loaded = provider(graph([action("pick"), gate("ask"), action("send"), terminal()], edges))
    run = Run.start(loaded.graph("main"))
    for _ in range(3):
        for name, outcome in (("pick", "partial"), ("ask", "completed"), ("send", "completed")):
            assert offered(run, loaded) == [name]
            run = run.step(loaded, f"main/{name}", outcome)
    assert run.step(loaded, "main/pick", "completed").evaluate(loaded).outcome == "completed"


def test_a_run_gives_up_where_attempts_are_spent(provider):
    ship = shipping(provider, write={"attempts": 2})
    run = rewritten(reviewed(ship, "failed", history=True), ship)
    run = run.step(ship, "main/review", "failed")
    assert run.explain(ship).history == (
        "write is offered again: review sent the work back at event 5.",
        "This is attempt 2 of 2.",
    )
    run = rewritten(run, ship).step(ship, "main/review", "failed")
    assert (run.events[-1]["type"], run.evaluate(ship).outcome) == ("run.gave-up", "failed")
    assert run.explain(ship).history == ("The Run gave up on write at event 9, after 2 attempts.",)
    assert run.status(ship, at=3).attempts == {"main/review": 1, "main/write": 1}
    assert run.reset(ship, "main/write").status(ship).attempts == {"main/review": 3}


def test_a_terminal_is_not_recorded_once_the_run_steps(ship):
    assert Run.start(ship.graph("main")).record("main/done", "failed").outcomes
    with refused("node-not-recordable"):
        reviewed(ship).record("main/done", "failed")


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        ({"main/wirte": {"keep": True}}, "node-missing"),
        ({"main/live>deploy/nothing": {"keep": True}}, "node-missing"),
        ({"main/live": {"attempts": 1}}, "policy-invalid"),
        ({"main/done": {"attempts": 1}}, "policy-invalid"),
        ({"main/test": {"attempts": 1}}, "policy-invalid"),
        ({"main/write": {"attempts": 0}}, "schema-invalid"),
        ({"main/write": {"then": "completed"}}, "schema-invalid"),
    ],
)
def test_a_faulty_policy_is_refused_at_its_line(provider, nodes, code):
    with refused(code) as caught:
        provider(SHIP, DEPLOY, files=policy_file(nodes))
    assert "provider.policy.yaml:" in caught.value.diagnostics[0].place


def test_a_policy_under_another_extension_is_not_passed_over(provider):
    with refused("policy-invalid"):
        provider(SHIP, DEPLOY, files={"provider.policy.yml": "schema: agent-graph.policy.v1"})


def edited(provider, old, new):
    return provider(*(json.loads(json.dumps(each).replace(old, new)) for each in (SHIP, DEPLOY)))


def test_a_renamed_call_is_refused_until_its_work_is_moved(ship, provider, caplog):
    run = reviewed(ship, history=True).step(ship, APPLY, "completed")
    renamed = edited(provider, '"live"', '"production"')
    for act in (run.evaluate, run.status, lambda each: run.claim(each, by="me")):
        with refused("run-graph-changed") as caught:
            act(renamed)
        assert APPLY in caught.value.message
    assert run.timeline(renamed).steps[-1].primary == "main/production>deploy/apply"
    assert [APPLY in each.msg for each in warnings_in(caplog)].count(True) == 1
    with refused("run-finished"):
        run.migrate(renamed)
    for rename in ({"main/live": "main/nothing"}, {"main/dead": "main/production"}):
        with refused("node-missing"):
            run.migrate(renamed, rename=rename)
    with refused("run-rename-conflict"):
        run.migrate(renamed, rename={APPLY: "main/review"})

    moved = run.migrate(renamed, rename={"main/live": "main/production"})
    assert moved.evaluate(renamed).outcome == "completed"
    assert moved.status(renamed).attempts == {"main/review": 1, "main/production>deploy/apply": 1}
    assert moved.state_at(3) == run.state()
    assert offered(run.reset(renamed, "main/live"), renamed) == ["apply"]


def test_an_edit_is_harmless_where_the_old_graph_did_not_reach_the_step_either(ship, provider):
    run = reviewed(ship).patch_facts({"offline": True})
    reworded = edited(provider, "Go on?", "Ship it?")
    assert run.evaluate(reworded).status_code == "blocked"
    with refused("run-graph-changed"):
        reviewed(ship).evaluate(edited(provider, "ci.lint", "ci.style"))


def test_each_version_of_the_graph_is_stored_once(ship, provider):
    run, reworded = (
        Run.start(ship.graph("main"), facts=CHECKED),
        edited(provider, "Go on?", "Well?"),
    )
    for each in (ship, reworded) * 3:
        run = rewritten(run.migrate(each).step(each, "main/review", "failed"), each)
    assert json.dumps(run.to_dict()).count("route.review") == 2


def test_damaged_events_are_an_error_and_no_reason_to_skip_a_lap(ship):
    stored = reviewed(ship).to_dict()
    stored["events"][1]["detail"]["graph"]["text"] += " "
    with refused("run-damaged"):
        Run.from_dict(stored).patch_facts({"change": {"sha": "b"}})
    mended = Run.from_dict(stored).migrate(ship).patch_facts({"change": {"sha": "b"}})
    assert offered(mended, ship) == ["lint", "test"]
    stored["events"][1]["detail"]["attempts"] = ["many"]
    with refused("run-damaged"):
        Run.from_dict(stored).status(ship)


@pytest.mark.parametrize(
    "absurd",
    [
        {"expiresAt": "0001-01-01T00:00:00+14:00"},
        {"attempts": {"main/lint": 1e308}},
        {"lap": 10**30},
    ],
)
def test_an_absurd_date_or_count_is_damage(ship, absurd):
    stored = Run.start(ship.graph("main")).claim(ship, by="me")[0].to_dict()
    stored["events"][-1]["detail"] |= absurd
    with refused("run-damaged"):
        Run.from_dict(stored).step(ship, "main/write", "completed")


@pytest.mark.parametrize("value", [float("nan"), {"deep": [float("inf")]}, {1, 2}, {1: "one"}])
def test_a_value_that_json_cannot_hold_is_not_stored_as_another(ship, value):
    with pytest.raises(agent_graph.AgentGraphError):
        Run.start(ship.graph("main")).step(
            ship, "main/write", "completed", patch={"change": {"sha": value}}
        )


def test_the_commands_say_what_they_set_aside_and_why(ship, command, tmp_path):
    RunFile(path := tmp_path / "run.json").start(ship.graph("main"), facts=CHECKED)
    common = ["-m", ship.manifest, "--state", path]
    command("run", "step", "main/review", "failed", *common)
    assert command("run", "step", "main/write", "completed", *common).out.splitlines()[1:3] == [
        "review asked for write again, and it was stepped; now stale: lint, test, review",
        "  set aside, and kept in event 3: ci.lint, ci.test",
    ]
    assert "lint is offered again: review asked" in command("explain", *common).out
