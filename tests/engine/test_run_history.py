"""Earlier states of a Run are rebuilt exactly, or are said not to be known."""

import json
import random
from contextlib import suppress
from dataclasses import replace

import pytest

import agent_graph
from agent_graph import Run, RunFile, State
from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.yaml_writer import yaml_text
from tests.support.providers import action, equals, exists, graph, refused, terminal
from tests.support.random_graphs import OUTCOMES, random_graphs


def random_json(rng, depth=3):
    kind = rng.random()
    if depth and kind < 0.35:
        return {key: random_json(rng, depth - 1) for key in rng.sample("abcd", rng.randint(0, 3))}
    if depth and kind < 0.6:
        return [random_json(rng, rng.randrange(depth)) for _ in range(rng.randint(0, 6))]
    return rng.choice([None, True, 1, 0, False, "x", 2.5])


def random_life(rng, provider, history):
    """The Run after each event."""
    run = Run.start(provider.graph("main"), facts={"a": 1}, authorities=["x"], history=history)
    keys = list(provider.graph("main")._program.outline.nodes)

    def facts():
        return {key: random_json(rng) for key in rng.sample("abc", rng.randint(0, 2))}

    def step():
        offered = [
            each.key for each in run.select(provider)._program.decide(run.state()).candidates
        ]
        outcome, patch = rng.choice(["completed", "failed"]), rng.choice([None, facts()])
        return (
            run.step(provider, rng.choice(offered), outcome, patch=patch)
            if offered
            else run.patch_facts(facts())
        )

    work = [key for key in keys if "/end" not in key]
    changes = [
        *(step, step),
        lambda: run.record(rng.choice(work), rng.choice(OUTCOMES), {"history": {"digest": 1}}),
        lambda: run.update_facts(facts(), replace_all=rng.random() < 0.2),
        lambda: run.patch_facts(facts()),
        lambda: run.set_authorities(rng.sample(["ship", "x"], rng.randint(0, 2))),
        lambda: run.reset(provider, rng.choice(keys), downstream=rng.random() < 0.5),
        lambda: (
            rng.choice(run.checkpoint("saved.json")) if history else run.checkpoint("saved.json")[0]
        ),
        lambda: run.resume("saved.json"),
    ]
    yield run
    for _ in range(40):
        with suppress(agent_graph.AgentGraphError):  # a refusal is no event
            yield (run := rng.choice(changes)())


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_a_known_state_is_the_one_that_there_was(provider, seed, history):
    loaded = provider(*random_graphs(seed).values())
    runs = list(random_life(random.Random(seed), loaded, history))
    stored = Run.from_dict(json.loads(json.dumps(runs[-1].to_dict())))
    steps = stored.timeline(loaded).steps
    assert steps[-1].known and (not history or all(step.known for step in steps))
    for run, step in zip(runs, steps, strict=True):
        assert not step.known or step.revision == run.evaluate(loaded).revision
    assert history or not any(
        "history" in e.get("detail", ()) for e in stored.events if "outcome" not in e
    )


def test_history_grows_with_what_changed(report):
    log = [f"line {n}" for n in range(1000)]
    run = Run.start(report, facts={"big": {"log": log, "text": "x" * 50_000}}, history=True)
    for n in range(20):
        log = [*log[1:], f"later {n}"]
        run = run.update_facts({"big": {"log": log, "text": "x" * 50_000}})
    assert len(json.dumps(run.to_dict()["events"])) < 8_000
    assert run.state_at(1).facts["big"]["log"][0] == "line 0"


def known(run):
    return [step.known for step in run.timeline(agent_graph.load()).steps]


def test_without_history_a_run_is_known_back_to_its_last_change_of_facts(report):
    run = Run.start(report).update_facts({"a": 1}).record("report/draft", "partial")
    assert known(run) == [False, True, True]
    for sequence, code in (
        (1, "run-history-missing"),
        (4, "run-event-missing"),
        (0, "run-event-missing"),
    ):
        with refused(code):
            run.state_at(sequence)


def test_what_was_edited_with_no_event_is_not_guessed(report):
    run = Run.start(report, history=True).set_authorities(["a"]).record("report/draft", "partial")
    assert known(run) == [True] * 3
    for edited in ({"facts": {"b": 1}}, {"outcomes": {}}, {"authorities": ()}):
        assert known(replace(run, **edited)) == [False, False, True]
    assert (
        known(replace(run, facts={"b": 1}).patch_facts({"c": 1}).record("report/draft", "failed"))
        == [False] * 3 + [True] * 2
    )


def test_a_checkpoint_does_not_claim_to_know_the_authorities_that_it_lost(report):
    (file := RunFile("week.json")).start(report, authorities=["report.publish"])
    assert known(RunFile(file.checkpoint("saved.json")).read()) == [False, True]
    assert known(file.read()) == [True, True]


def test_the_timeline_for_people(weekly, report, command):
    RunFile("r.json").start(report, history=True)
    RunFile("r.json").change(
        lambda run: (
            run.record("report/draft", "partial")
            .record("report/draft", "failed")
            .patch_facts({"a": 1})
        )
    )
    *events, stuck = command("run", "timeline", "--state", "r.json").out.splitlines()
    assert [line.split()[-1] for line in events] == ["next", "partial", "blocked", "facts.updated"]
    assert stuck.startswith("stuck since event 3")
    at = command("run", "status", "--state", "r.json", "--at", 2, "--format", "json").json
    assert at["evaluation"]["statusCode"] == "actionable"


def test_state_takes_the_runs_graph_and_entry(provider, command, tmp_path):
    loaded = provider(graph([action("a"), action("b"), terminal()], side="b"))
    RunFile(path := tmp_path / "r.json").start(loaded.graph("main", "side"))
    evaluate = "-m", loaded.manifest, "--format", "json", "evaluate", "--state", path
    own, other = command(*evaluate), command(*evaluate, "main")
    assert (own.json["primaryRoute"]["node"], own.err) == ("b", "")
    assert (other.json["primaryRoute"]["node"], "another Graph or entry" in other.err) == (
        "a",
        True,
    )


def test_state_takes_a_line_of_a_batch(weekly, command):
    line = '{"id": 7, "facts": {"report": {"digest": "d"}}, "authorities": null}'
    (weekly / "one.jsonl").write_text(line + "\n")
    for given in ("one.jsonl", line):
        assert command("explain", "report", "--state", given).out.startswith("approve is next")
    assert (
        command("evaluate", "report", "--state", line, "--at", 1, "--format", "json").error["code"]
        == "usage-invalid"
    )


@pytest.mark.parametrize("name", ["cases/friday.yaml", "cases/friday.json"])
def test_an_incident_becomes_a_test(provider, tmp_path, name):
    checks = exists("user") + equals("jobs.1.ok") + exists("note")
    loaded = provider(graph([action("a", satisfiedBy=checks), action("b"), terminal()]))
    facts = {
        "user": {"token": "secret"},
        "jobs": ["secret", {"ok": True, "log": "secret"}, 3],
        "note": "\x7f",
        "other": "secret",
    }
    path = loaded.graph("main").write_test(State(facts, {"elsewhere/a": "failed"}), tmp_path / name)
    case = read_document(path).value
    assert case["state"] == {"facts": {"user": {}, "jobs": [None, {"ok": True}], "note": "\x7f"}}
    assert case["expect"]["primaryNode"] == "b" and loaded.test(path).passed
    with refused("test-target-exists"):
        loaded.graph("main").write_test(State(), path)


@pytest.mark.parametrize("name", ["week.run", "week.yaml", "week"])
def test_a_run_of_any_name_reads_back(report, name):
    (file := RunFile(name)).start(report, facts={"a": "\x7f\x93\u2028", "b": 1e21})
    assert file.update_facts({}).facts == file.read().facts == {"a": "\x7f\x93\u2028", "b": 1e21}
    file.path.write_text(yaml_text({**file.read().to_dict(), "facts": {}}))
    assert len(RunFile(file.path.rename("by-hand.yaml")).read().events) == 2


def test_several_lines_are_not_one_state(weekly):
    with refused("parse-failed") as caught:
        agent_graph.load_state("states.jsonl")
    assert "more follows the first value" in caught.value.message
