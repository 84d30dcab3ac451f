"""The moves that a proof explores are those that a real Run accepts: no fewer, and no more."""

import random

import pytest

from agent_graph.core.limits import Budget
from agent_graph.evaluator.session.sets import union
from agent_graph.formats.files.document import Document
from agent_graph.runs.commands import Release
from agent_graph.runs.moves import Playing, RunState
from agent_graph.search.conditions import Conditions
from agent_graph.search.runs.diagrams import bounded
from agent_graph.search.runs.explorer import RunModel
from agent_graph.search.runs.host import host_of
from agent_graph.search.runs.paths import shortest_path
from agent_graph.search.runs.replay import replayed
from agent_graph.search.runs.space import RunSpace
from tests.support.careless import awkward, careless_moves
from tests.support.random_graphs import seeds
from tests.support.random_loops import verified


def model_of(program, rng, work):
    one, other = (rng.choice(work).key for _ in range(2))
    document = Document("a test", {})
    conditions = Conditions(program, document)
    conditions.goal({"done": one, "doneSince": {one: other}}, ())
    conditions.offered_again(other, ())
    space = RunSpace(program, host_of(program, document), [conditions])
    return RunModel(space), conditions.milestones


@pytest.mark.parametrize("seed", seeds(60))
def test_each_change_that_a_run_accepts_is_a_move_of_the_proof(provider, seed):
    rng, (_, program, work) = random.Random(seed), awkward(provider, seed)

    def compare():
        model, milestones = model_of(program, rng, work)
        explorer, space = model.explorer(milestones), model.space
        for _ in range(4):
            for before, move, after in careless_moves(rng, Playing.start(program), work, 25):
                here, there = (
                    space.diagrams.having(space.point_of(each, milestones))
                    for each in (before, after)
                )
                if before.is_new:
                    here |= explorer.start
                if any(lease.is_expired for lease in before.head.leases.values()):
                    # Where the end of a lease alters nothing, the proof has a release in its place.
                    releases = (each for each in explorer.moves if each.command is Release)
                    here |= union(explorer.relations.after((each,), here) for each in releases)
                is_late = after.run.events[-1]["type"] == "step.late"
                moves = (m for m in explorer.moves if is_late or m.is_step == ("step" in move))
                reached = here | union(explorer.relations.after((each,), here) for each in moves)
                assert reached & there or (is_late and "step" in move), (move, before.run.events)

    bounded(compare, Budget(600))


@pytest.mark.parametrize("seed", seeds(60))
def test_a_real_run_can_come_to_each_point_that_the_proof_reaches(provider, seed):
    rng, (_, program, work) = random.Random(seed), awkward(provider, seed)

    def compare():
        model, milestones = model_of(program, rng, work)
        explorer, diagrams = model.explorer(milestones, if_sure=True), model.space.diagrams
        for _ in range(5):
            wish = {each: rng.choice(each.values) for each in model.space.variables}
            point = diagrams.pick(explorer.reachable, wish)
            target = diagrams.having({each: point[each] for each in wish})
            found = replayed(explorer, shortest_path(explorer, target))
            assert diagrams.having(model.space.point_of(found.playing, milestones)) == target

    bounded(compare, Budget(600))


@pytest.mark.parametrize("seed", seeds(30))
def test_no_careless_host_breaks_a_proved_property(provider, monkeypatch, seed):
    monkeypatch.setattr("agent_graph.analysis.verify_runs.advice_on", lambda *_: ())
    rng, (loaded, program, work) = random.Random(seed), awkward(provider, seed)
    keys = [node.key for node in work]
    pairs = [(rng.choice(keys), rng.choice(keys)) for _ in range(3)]
    bad = [{"offered": a, "not": {"doneSince": {b: rng.choice(keys)}}} for a, b in pairs]
    bad += [{"offered": a, "not": {"done": b}} for a, b in pairs]
    bad += [{"all": [{"offered": a}, {"offered": b}]} for a, b in pairs]
    claims = [*({"never": each} for each in bad), *({"atMostOnce": key} for key in keys)]
    conditions = Conditions(program, Document("a test", {}))
    goals = [conditions.goal(each, ()) for each in bad]
    goals += [conditions.offered_again(key, ()) for key in keys]
    results = verified(loaded, *claims)
    proved = [goal for goal, each in zip(goals, results, strict=True) if each.result == "proved"]
    for _ in range(6):
        for _, move, after in careless_moves(rng, Playing.start(program), work, 25):
            top = program.run(RunState(after))
            assert not any(goal(top) for goal in proved), move
