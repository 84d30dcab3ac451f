"""A store adds no semantics: whatever is sent, a stored Run answers as a Run in memory does."""

import io
import random
from datetime import timedelta

import pytest

from agent_graph import AgentGraphError, LateReportError, Store
from agent_graph.runs.log import head_of
from tests.support.careless import awkward, random_patch
from tests.support.stores import LONG_AGO

WITH_PROVIDER = "step", "claim", "reset", "cancel"


def random_call(rng, run, provider, work):
    """The name of a change, with its arguments and its options."""
    status = run.status(provider)
    evaluation = status.evaluation
    offered = [each.key for each in run.select(provider)._program.decide(run.state()).candidates]
    key = rng.choice(offered * 5 + [node.key for node in work])
    node = next(each for each in work if each.key == key)
    own = [check.to_dict() for check in node.definition.satisfied_by]
    other = [check.to_dict() for check in rng.choice(work).definition.satisfied_by]
    claims = [(e["sequence"], e["node"]) for e in run.events if e["type"] == "node.claimed"]
    number, claimed = rng.choice(claims[-2:] or [(1, key)])
    outcome = rng.choice(["completed", "completed", "failed", "skipped"])
    patch = {"patch": random_patch(rng.choice, own, run.facts)}
    return rng.choice(
        [("step", (key, outcome), patch | {"revision": evaluation.revision})] * 8
        + [("step", (claimed, outcome), patch | {"claim": number})] * 4
        + [("claim", (rng.choice([key, None]),), {"lease": 10})] * 5
        + [("patch_facts", (random_patch(rng.choice, other, run.facts),), {})] * 3
        + [("renew", (number,), {"lease": 20}), ("release", (number,), {}), ("tick", (), {})]
        + [("set_authorities", (rng.choice([[], ["ship"]]),), {})]
        + [rng.choice([("reset", (key,), {"downstream": True})] * 3 + [("cancel", (), {})])]
    )


def in_memory(run, provider, name, arguments, options):
    first = (provider,) if name in WITH_PROVIDER else ()
    try:
        result = getattr(run, name)(*first, *arguments, **options)
    except AgentGraphError as error:
        return error.run if isinstance(error, LateReportError) else run, error.code
    return result[0] if name == "claim" else result, None


def in_store(stored, name, arguments, options):
    try:
        getattr(stored, name)(*arguments, **options)
    except AgentGraphError as error:
        return error.code
    return None


@pytest.fixture
def second_store(address):
    with Store(address) as store:
        yield store


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 120), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_every_change_has_the_same_result(
    provider, store, second_store, new_address, tmp_path, seeds
):
    accepted = 0
    for seed in seeds:
        loaded, _, work = awkward(provider, seed)
        rng = random.Random(seed)
        now = LONG_AGO
        stored = store.run(store.start(loaded.graph("main"), facts={"ready": True}, now=now).id)
        run = stored.read()
        call = None
        for _ in range(40):
            now += timedelta(seconds=rng.choice([0, 1, 1, 1, 11, 70]))
            if not call or rng.random() < 0.9:  # or else the last is sent again
                name, arguments, options = random_call(rng, run, loaded, work)
                request_id = rng.choice([None, str(rng.random())])
                call = name, arguments, options | {"by": rng.choice("ab"), "request_id": request_id}
            call[2]["now"] = now
            run, code = in_memory(run, loaded, *call)
            # A Store that wrote the Run last remembers it, and the other must read it.
            sender = rng.choice([store, store, second_store]).run(stored.id)
            assert in_store(sender, *call) == code, (seed, call)
            assert stored.read().to_dict() == run.to_dict(), (seed, call)
            assert vars(stored.snapshot()._run.head) == vars(head_of(run)), (seed, call)
            accepted += code is None
    assert accepted > 10 * len(seeds)

    # An import works the indexes out from the events, so they must be what the changes left.
    store.export(exported := io.BytesIO(), bundles=(bundles := tmp_path / "bundles"))
    with Store(new_address()) as copy:
        copy.import_runs(io.BytesIO(exported.getvalue()), bundles=bundles)
        assert copy.list(limit=1000) == store.list(limit=1000)
        assert copy.stats() == store.stats()
