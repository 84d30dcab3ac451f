"""Scenarios, and Runs that are written as scenarios."""

import random

import pytest

from agent_graph import Run
from agent_graph.runs.moves import Playing
from tests.support.careless import awkward, careless_moves
from tests.support.providers import action, equals, graph, refused, terminal, write_files
from tests.support.random_graphs import seeds
from tests.support.shipping import APPLY, CHECKED, shipping

HEAD = "schema: agent-graph.scenario.v1\nname: s\ngraph: main\nmoves:\n"
WRITE = "{step: main/write, patch: {change: {sha: a}}"


@pytest.fixture
def ship(provider):
    return shipping(provider)


def played(ship, *moves, **options):
    write_files(ship.manifest.parent, {"s.yaml": HEAD + "".join(f"  - {move}\n" for move in moves)})
    return ship.test(ship.manifest.with_name("s.yaml"), **options)


@pytest.mark.parametrize(
    ("move", "failure"),
    [
        (
            "{step: main/lint, expect: {primaryNode: lint}}",
            'primaryNode: expected "lint", got "test"',
        ),
        (
            "{step: main/review, holds: {done: main/write}}",
            'refused: expected nothing, got "route-stale: ',
        ),
        ("{step: main/lint, refused: route-stale}", 'refused: expected "route-stale", got nothing'),
        ("{patch: {a: 1}, holds: {done: main/lint}}", 'got "lint was never done"'),
        (
            "{patch: {}, possible: {offered: main/review, not: {done: main/lint}}}",
            "no further moves",
        ),
    ],
)
def test_a_failure_names_its_move_and_line(ship, move, failure):
    (result,) = played(ship, WRITE + ", possible: {reached: main/done}}", move).results
    assert result.failures[0].startswith("move 2 (line 6), ")
    assert failure in result.failures[0]


@pytest.mark.parametrize(
    ("move", "code"),
    [
        (WRITE + "}", "schema-invalid"),
        (WRITE + ", expect: {}}", "schema-invalid"),
        ("{step: main/write, authorities: [a], refused: x}", "schema-invalid"),
        (WRITE + ", holds: {offered: main/nothing}}", "node-missing"),
    ],
)
def test_a_faulty_scenario_is_an_error(ship, move, code):
    with refused(code):
        played(ship, move)


def test_every_state_on_the_way_counts_for_coverage(provider):
    loaded = provider(graph([action("a"), action("b", satisfiedBy=equals("ok")), terminal()]))
    moves = "{step: main/a}", "{step: main/b}", "{patch: {ok: true}, expect: {outcome: completed}}"
    assert played(loaded, *moves, coverage=True).coverage.percent == 100


def test_with_no_path_both_folders_are_read(ship, monkeypatch):
    monkeypatch.chdir(folder := ship.manifest.parent)
    with refused("test-path-missing"):
        ship.test()
    write_files(folder, {"scenarios/s.yaml": f"{HEAD}  - {WRITE}, holds: {{done: main/write}}}}\n"})
    assert ship.test().total == 1
    ship.graph("main").write_test({}, "tests/start.yaml")
    assert (ship.test().total, ship.test("tests").total) == (2, 1)


def test_a_runs_history_is_a_scenario_that_passes_and_notices_a_change(provider, tmp_path):
    ship = shipping(provider, write={"attempts": 3})
    run = Run.start(ship.graph("main"), facts=CHECKED | {"secret": "hunter2"}, history=True)
    run, claim = run.step(ship, "main/review", "failed").set_authorities(["x"]).claim(ship, by="me")
    run = run.step(ship, claim.node, "completed", claim=claim.number, patch={"ci": {"lint": True}})
    seen = {"about": {"change": {"sha": "a"}}}
    run = run.patch_facts({"ci": {"test": True}, "secret": "other"}, **seen)
    run = run.update_facts({"review": None})
    run = run.record(APPLY, "skipped").reset(ship, "main/lint", downstream=True).checkpoint("c")[0]
    run = run.patch_facts({"change": {"sha": "b"}})
    run = run.step(ship, "main/test", "failed", about={"change": {"sha": "b"}})
    run = run.step(ship, "main/write", "completed").step(ship, "main/test", "failed")
    assert run.events[-1]["type"] == "run.gave-up"
    path = run.write_scenario(ship, tmp_path / "s.yaml")
    assert "secret" not in path.read_text()
    assert ship.test(path).passed
    assert not shipping(provider).test(path).passed
    with refused("test-target-exists"):
        run.write_scenario(ship, path)
    with refused("run-not-replayable"):
        run.write_scenario(shipping(provider, write={"attempts": 1}), tmp_path / "other.yaml")


@pytest.mark.parametrize("seed", seeds(80))
def test_the_history_of_a_careless_host_is_a_scenario_that_passes(provider, tmp_path, seed):
    loaded, program, work = awkward(provider, seed)
    playing = Playing.start(program)
    for _, _, after in careless_moves(random.Random(seed), playing, work, 30):
        playing = after
    path = Run.from_dict(playing.run.to_dict()).write_scenario(loaded, tmp_path / "s.yaml")
    assert loaded.test(path).passed


def test_a_run_whose_states_are_not_known_is_not_guessed(ship, tmp_path):
    with refused("run-history-missing"):
        Run.start(ship.graph("main")).patch_facts(CHECKED).write_scenario(ship, tmp_path / "s.yaml")
