"""Proofs over every Run."""

import json
import random
import signal
import subprocess
import sys
from xml.etree import ElementTree

import jsonschema
import psutil
import pytest

from agent_graph.core.text import xml_text
from tests.support.command import eventually, start
from tests.support.every_run import Walk
from tests.support.providers import (
    action,
    edge,
    equals,
    exists,
    gate,
    graph,
    refused,
    repeat,
    terminal,
)
from tests.support.random_graphs import seeds
from tests.support.random_loops import policy_file, random_plan, verified
from tests.support.shipping import APPLY, shipping

EVERY_KIND = ["failures", "observations", "new-values", "claims"]


STEPS_ALONE = {"without": EVERY_KIND}


def steps_of(result):
    return None if result.moves is None else sum("step" in move for move in result.moves)


@pytest.mark.parametrize("seed", seeds(120))
def test_random_graphs_get_the_answers_of_a_plain_walk(provider, monkeypatch, seed):
    monkeypatch.setattr("agent_graph.analysis.verify_runs.advice_on", lambda *_: ())
    plan, rng = random_plan(seed, size=5), random.Random(seed)
    loaded = provider(*plan.graphs.values(), files=policy_file(plan.policy))
    one, other, third = (rng.choice(plan.work) for _ in range(3))
    host = {}
    if rng.random() < 0.2:
        host["assume"] = {"fact": {"path": "ready", "exists": False}}
    walk, most = Walk(plan, [(one, other), (third, None)], **host), rng.randint(2, 9)
    premise, since = {"status": "complete", "done": third}, {"doneSince": {other: [one]}}
    overlap, end = {"all": [{"offered": one}, {"offered": third}]}, {"reached": "main/done"}
    blocked, finished = {"status": "blocked"}, {"status": "complete"}
    results = verified(
        loaded,
        {"when": premise, "then": since},
        *({"never": each} for each in (overlap, blocked)),
        *({"alwaysPossible": each} for each in (finished, since)),
        {"mostSteps": most},
        {"possible": end},
        **STEPS_ALONE,
        **host,
    )
    longest = walk.longest()
    shortest = [
        *(
            walk.fewest_steps(walk.meeting(each))
            for each in ({**premise, "not": since}, overlap, blocked)
        ),
        *(walk.fewest_steps(walk.traps(each)) for each in (finished, since)),
        most + 1 if longest is None or longest > most else None,
        walk.fewest_steps(walk.meeting(end)),
    ]
    verdicts = ["proved" if steps is None else "violated" for steps in shortest[:-1]]
    verdicts.append("violated" if shortest[-1] is None else "proved")
    verdicts[0] = verdicts[0] if walk.meeting(premise) else "vacuous"
    assert [each.result for each in results] == verdicts
    assert list(map(steps_of, results)) == shortest
    assert results[5].to_dict()["longest"] == longest


FINAL_FORM = {
    "when": {"offered": APPLY},
    "then": {"doneSince": {"main/write": ["main/lint", "main/review"]}},
}
ENDS = {"alwaysPossible": {"status": "complete"}}


def test_a_limited_loop_is_proved_with_its_true_length(provider):
    results = verified(
        shipping(provider, write={"attempts": 3}),
        FINAL_FORM,
        ENDS,
        {"mostSteps": 14},
        **STEPS_ALONE,
    )
    assert [(each.result, each.longest) for each in results] == [("proved", None)] * 2 + [
        ("proved", 14)
    ]
    assert "longest" not in results[0].to_dict()


def test_a_counterexample_is_told_as_a_story(provider, command):
    ship = shipping(provider, lint={"keep": True})
    verified(ship, FINAL_FORM, {"mostSteps": 3}, **STEPS_ALONE)
    lines = command(
        "-m", ship.manifest, "verify", ship.manifest.with_name("runs.json")
    ).out.splitlines()
    assert lines[0] == "main, from entry default, in every Run:"
    assert lines[3:10] == [
        "  1. write completed",
        "  2. lint completed",
        "  3. test failed",
        "  4. write completed: a new lap, which makes test stale",
        "  5. test completed",
        "  6. review completed",
        "  live>deploy/apply is offered, but lint was last done at step 2, before write at step 4",
    ]
    assert "nothing enforces; the enforced form is observed" in lines[1]
    assert lines[10] == "  it holds if provider.policy.yaml gives main/lint keep: false"
    assert lines[-2].startswith("  the limit is 3 steps, and a Run can repeat this for ever: ")


@pytest.mark.parametrize(
    ("claim", "faulty"),
    [
        (FINAL_FORM, {"lint": {"keep": True}}),
        ({"never": {"offered": APPLY, "not": FINAL_FORM["then"]}}, {"lint": {"keep": True}}),
        ({"mostSteps": 14}, {}),
        (ENDS, {"write": {"attempts": 1, "then": "blocked"}}),
    ],
)
def test_a_saved_counterexample_fails_until_the_fault_is_mended(provider, tmp_path, claim, faulty):
    ship, options = (
        shipping(provider, **faulty),
        {"as_test": tmp_path / "found", "html": tmp_path / "found.html"},
    )
    for _ in range(2):
        (result,) = verified(ship, claim, options=options, **STEPS_ALONE)
    assert xml_text(result.reason) in (tmp_path / "found.html").read_text()
    report = ship.test(tmp_path / "found")
    assert (report.total, report.failed) == (1, 1)
    assert shipping(provider, write={"attempts": 3}).test(tmp_path / "found").passed


def test_the_page_counts_events_without_rewording_a_fact(provider, tmp_path):
    claim = {"never": {"fact": {"path": "note", "equals": "stuck at step 1"}}}
    verified(shipping(provider), claim, options={"html": tmp_path / "found.html"})
    assert xml_text('note is "stuck at step 1"') in (tmp_path / "found.html").read_text()


def test_the_reports_for_ci_tell_the_story(provider):
    ship = shipping(provider, lint={"keep": True})
    verified(ship, FINAL_FORM, **STEPS_ALONE)
    report = ship.verify(ship.manifest.with_name("runs.json"))
    assert "3. test failed" in ElementTree.fromstring(report.to_junit()).find(".//failure").text
    (result,) = json.loads(report.to_sarif())["runs"][0]["results"]
    assert "before write at step 4" in result["message"]["text"]
    assert "3. test failed" in result["message"]["text"]


def test_a_counterexample_names_its_kinds_and_ends_with_advice_that_was_checked(provider):
    nodes = [gate("ask", satisfiedBy=equals("ok")), action("send", satisfiedBy=equals("sent"))]
    loaded = provider(graph([*nodes, terminal()]))
    asked = {"when": {"status": "complete"}, "then": {"doneSince": {"main/ask": "main/send"}}}
    (result,) = verified(loaded, asked)
    assert (result.result, result.needs, result.assumptions) == ("violated", ("observations",), ())
    assert result.advice == (
        "it holds if provider.policy.yaml has observed: []",
        "it holds if runs.json has without: [observations], an assumption",
    )
    (result,) = verified(loaded, asked, without=["claims"], changing=[])
    assert (result.result, result.assumptions) == ("proved", ("claims", "changing: []"))


def test_an_endless_loop_is_shown_once_with_the_limit_that_would_end_it(provider, tmp_path):
    page = tmp_path / "found.html"
    (result,) = verified(shipping(provider), {"mostSteps": 90}, options={"html": page})
    assert steps_of(result) == 91
    assert len(result.explanation.splitlines()) < 12
    assert result.advice[0] == "it holds if provider.policy.yaml gives main/write attempts: 3"
    assert xml_text(result.advice[0]) in page.read_text()
    assert "Violated at <a" in page.read_text()
    (result,) = verified(shipping(provider, write={"attempts": 3}), {"mostSteps": 5})
    assert not any("main/write attempts" in each for each in result.advice)


@pytest.mark.parametrize(
    ("without", "result"), [([], "violated"), (["claims"], "violated"), (EVERY_KIND, "proved")]
)
def test_a_repeatable_effect_is_repeated_unless_that_is_assumed_away(
    provider, tmp_path, without, result
):
    nodes = [action("quote", satisfiedBy=exists("sum")), action("pay", "external"), gate("ask")]
    repeatable = policy_file({"main/pay": {"repeatable": True}})
    loaded, once = (
        provider(graph([*nodes, terminal()]), files=repeatable),
        {"atMostOnce": "main/pay"},
    )
    options = {"as_test": tmp_path / "found"}
    assert verified(loaded, once, without=without, options=options)[0].result == result
    if result == "violated":
        assert not loaded.test(tmp_path / "found").passed
        assert provider(graph([*nodes, terminal()])).test(tmp_path / "found").passed


def with_schema(provider, nodes, **properties):
    policy = {"schema": "agent-graph.policy.v1", "facts": "facts.json"}
    schema = {"type": "object", **properties}
    return provider(graph(nodes), files={"provider.policy.yaml": policy, "facts.json": schema})


@pytest.mark.parametrize(
    "shape",
    [
        {"type": "string", "pattern": "^[0-9a-f]{40}$"},
        {"type": "string", "minLength": 30},
        {"type": "integer", "exclusiveMinimum": 100, "multipleOf": 7},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"enum": ["x", "y"]},
        {"type": "array"},
    ],
)
def test_a_witness_has_facts_that_fit_the_schema(provider, shape):
    nodes = [action("write", satisfiedBy=exists("sha")), terminal()]
    loaded = with_schema(provider, nodes, properties={"sha": shape})
    shown, ends = verified(loaded, {"possible": {"status": "complete"}}, ENDS, without=["failures"])
    jsonschema.validate(shown.moves[-1]["patch"]["sha"], shape)
    assert (shown.result, ends.result) == ("proved", "proved")


def test_what_the_schema_may_rule_out_is_not_proved(provider):
    nodes = [action("a", satisfiedBy=equals("a")), action("b", satisfiedBy=equals("b")), terminal()]
    declared = {"a": {"type": "boolean"}, "b": {"type": "boolean"}}
    never_both = {"if": {"required": ["a"]}, "then": {"properties": {"b": {"const": False}}}}
    loaded = with_schema(provider, nodes, properties=declared, **never_both)
    results = verified(loaded, {"possible": {"status": "complete"}}, ENDS, **STEPS_ALONE)
    assert [each.result for each in results] == ["unknown", "unknown"]


def test_a_steps_patch_may_set_the_facts_by_which_a_run_gives_up(provider):
    nodes = [action("try", requiresFacts=exists("paused", False)), terminal()]
    retried = graph(nodes, [edge("try", "done"), repeat("try", "try", "partial")])
    loaded = provider(retried, files=policy_file({"main/try": {"attempts": 1}}))
    (result,) = verified(loaded, {"atMostOnce": "main/try"}, without=["claims"])
    assert result.moves[0]["patch"] == {"paused": "<any value>"}


def test_every_entry_is_covered(provider):
    loaded = provider(graph([gate("ask"), action("send"), terminal()], hotfix="send"))
    asked, short = verified(
        loaded, {"when": {"offered": "main/send"}, "then": {"done": "main/ask"}}, {"mostSteps": 2}
    )
    assert (asked.result, asked.entry, asked.moves, short.longest) == ("violated", "hotfix", (), 2)


def test_a_step_may_bring_any_value_that_proves_it(provider):
    nodes = [
        action("scan", satisfiedBy=exists("scan")),
        action("ship", requiresFacts=equals("scan.clean")),
        terminal(),
    ]
    claims = {"possible": {"status": "complete"}}, ENDS
    shipped, trap = verified(provider(graph(nodes)), *claims, **STEPS_ALONE)
    assert shipped.moves[0]["patch"] == {"scan": {"clean": True}}
    assert (trap.result, len(trap.moves)) == ("violated", 1)


def test_a_step_that_changes_anothers_evidence_starts_that_lap_in_the_proof_too(provider):
    nodes = [
        action("draft", satisfiedBy=exists("report")),
        gate("ask"),
        action("sign", satisfiedBy=equals("report.signed")),
        terminal(),
    ]
    (result,) = verified(provider(graph(nodes)), {"mostSteps": 3}, **STEPS_ALONE)
    assert [move["step"] for move in result.moves] == [
        "main/draft",
        "main/ask",
        "main/sign",
        "main/ask",
    ]


def test_a_fact_that_must_be_absent_may_be_there_at_the_start(provider):
    loaded = provider(graph([action("fix", satisfiedBy=exists("errors", False)), terminal()]))
    (result,) = verified(loaded, {"possible": {"done": "main/fix"}})
    assert result.moves[-1]["patch"] == {"errors": None}


def test_no_step_can_give_null_as_evidence(provider):
    loaded = provider(graph([action("clear", satisfiedBy=equals("lock", None)), terminal()]))
    shown, ends = verified(loaded, {"possible": {"status": "complete"}}, ENDS)
    assert (shown.moves, ends.result) == (({"facts": {"lock": None}},), "unknown")
    assert verified(loaded, ENDS, **STEPS_ALONE)[0].result == "violated"


@pytest.mark.parametrize(
    ("claim", "fields", "code"),
    [
        (FINAL_FORM, {"over": "states"}, "schema-invalid"),
        ({"mostSteps": 3}, {"over": "states"}, "schema-invalid"),
        (ENDS, {"over": "run"}, "schema-invalid"),
        ({"never": {"done": "main/live"}}, {}, "condition-invalid"),
        ({"never": {"doneSince": {"main/wirte": "main/lint"}}}, {}, "node-missing"),
        (ENDS, {"changing": ["reveiw.approved"]}, "condition-invalid"),
        (ENDS, {"assume": {"not": {"status": "blocked"}}}, "condition-invalid"),
        (ENDS, {"assume": {"fact": {"path": "ci.lint", "equals": True}}}, "condition-invalid"),
    ],
)
def test_what_could_be_misread_is_refused(provider, claim, fields, code):
    with refused(code):
        verified(shipping(provider), claim, **fields)


def test_an_assumption_that_never_holds_proves_nothing(provider):
    never = {"all": [{"fact": each[0]} for each in (exists("offline"), exists("offline", False))]}
    assert {
        each.result for each in verified(shipping(provider), ENDS, {"mostSteps": 0}, assume=never)
    } == {"vacuous"}


def test_it_is_unknown_when_time_or_room_runs_out(provider, monkeypatch):
    ship = shipping(provider)
    (late,) = verified(ship, {"mostSteps": 3}, options={"budget": 1e-9})
    monkeypatch.setattr("agent_graph.search.runs.diagrams._MOST_NODES", 256)
    (large,) = verified(ship, {"mostSteps": 3})
    assert [(each.result, "longest" in each.to_dict()) for each in (late, large)] == [
        ("unknown", False)
    ] * 2
    assert "limit" in large.reason


@pytest.fixture
def too_hard(provider):
    """Each node waits for two of the thirty before it, and no order keeps such diagrams small."""
    rng, nodes = random.Random(0), [action(f"n{at}") for at in range(200)]
    edges = [
        edge(f"n{source}", f"n{target}")
        for target in range(1, 200)
        for source in rng.sample(range(max(target - 30, 0), target), min(target, 2))
    ]
    loaded = provider(graph([*nodes, terminal()], [*edges, edge("n199", "done")]))
    verified(loaded, {"mostSteps": 999}, options={"budget": 1e-9})
    return loaded.manifest, loaded.manifest.with_name("runs.json")


@pytest.mark.slow
def test_a_program_exits_cleanly_though_a_search_was_left_behind(too_hard):
    script = "import sys, agent_graph; agent_graph.load(sys.argv[1]).verify(sys.argv[2], budget=1)"
    assert subprocess.run([sys.executable, "-c", script, *too_hard]).returncode == 0
    with start("-m", too_hard[0], "verify", too_hard[1], "--budget", 1) as command:
        assert (b"UNKNOWN" in command.communicate(timeout=60)[0], command.returncode) == (True, 1)


@pytest.mark.slow
def test_ctrl_c_ends_a_search(too_hard):
    with start("-m", too_hard[0], "verify", too_hard[1], "--budget", 600) as command:
        eventually(lambda: psutil.Process(command.pid).num_threads() > 1)
        command.send_signal(signal.SIGINT)
        assert (b"interrupted" in command.communicate(timeout=60)[1], command.returncode) == (
            True,
            130,
        )
