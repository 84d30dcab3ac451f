"""Proofs over every Run."""

import json
import random
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from agent_graph.core.text import xml_text
from tests.support.command import eventually, start
from tests.support.every_run import Walk
from tests.support.providers import action, edge, equals, exists, gate, graph, refused, terminal
from tests.support.random_graphs import seeds
from tests.support.random_loops import policy_file, random_plan, verified
from tests.support.shipping import APPLY, shipping


def steps_of(result):
    return None if result.moves is None else sum("step" in move for move in result.moves)


@pytest.mark.parametrize("seed", seeds(120))
def test_random_graphs_get_the_answers_of_a_plain_walk(provider, seed):
    plan, rng = random_plan(seed, size=5), random.Random(seed)
    loaded = provider(*plan.graphs.values(), files=policy_file(plan.policy))
    one, other, third = (rng.choice(plan.work) for _ in range(3))
    evidence = sorted(set().union(*map(plan.evidence, plan.work)))
    host = {"changing": rng.sample(evidence, min(len(evidence), rng.choice([0, 0, 1])))}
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
        shipping(provider, write={"attempts": 3}), FINAL_FORM, ENDS, {"mostSteps": 14}
    )
    assert [(each.result, each.longest) for each in results] == [("proved", None)] * 2 + [
        ("proved", 14)
    ]
    assert "longest" not in results[0].to_dict()


def test_a_counterexample_is_told_as_a_story(provider, command):
    ship = shipping(provider, lint={"keep": True})
    verified(ship, FINAL_FORM, {"mostSteps": 3})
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
    assert "a Run can repeat this for ever: " in lines[-2]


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
        (result,) = verified(ship, claim, options=options)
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
    verified(ship, FINAL_FORM)
    report = ship.verify(ship.manifest.with_name("runs.json"))
    assert "3. test failed" in ElementTree.fromstring(report.to_junit()).find(".//failure").text
    (result,) = json.loads(report.to_sarif())["runs"][0]["results"]
    assert "before write at step 4" in result["message"]["text"]
    assert "3. test failed" in result["message"]["text"]


def test_evidence_from_outside_is_covered_when_it_is_named(provider):
    (result,) = verified(shipping(provider), FINAL_FORM, changing=["review"])
    assert (result.result, result.moves[-1]) == (
        "violated",
        {"patch": {"review": {"approved": True}}},
    )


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
    shipped, trap = verified(provider(graph(nodes)), {"possible": {"status": "complete"}}, ENDS)
    assert shipped.moves[0]["patch"] == {"scan": {"clean": True}}
    assert (trap.result, len(trap.moves)) == ("violated", 1)


def test_a_step_that_changes_anothers_evidence_starts_that_lap_in_the_proof_too(provider):
    nodes = [
        action("draft", satisfiedBy=exists("report")),
        gate("ask"),
        action("sign", satisfiedBy=equals("report.signed")),
        terminal(),
    ]
    (result,) = verified(provider(graph(nodes)), {"mostSteps": 3})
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


def test_what_no_real_run_confirms_is_unknown(provider):
    loaded = provider(graph([action("clear", satisfiedBy=equals("lock", None)), terminal()]))
    assert verified(loaded, {"possible": {"status": "complete"}})[0].result == "unknown"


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
