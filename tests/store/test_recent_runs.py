"""A Store remembers the Runs that it wrote, and must never go by that in place of the database."""

from datetime import UTC, datetime, timedelta

import pytest

from agent_graph import Store
from agent_graph.store.keeping import recent
from tests.support.providers import refused
from tests.support.stores import sql, to_review


def test_a_change_sees_what_another_store_has_written_since(store, address, main):
    to_review(store, main, "pr")
    with Store(address) as other:
        other.run("pr").step("main/review", "completed")
    with refused("route-stale"):
        store.run("pr").step("main/review", "completed")
    assert store.run("pr").step("main/deploy", "completed").sequence == 4


def test_a_change_that_was_rolled_back_is_not_built_on(store, main, monkeypatch):
    store.start(main, id="pr")

    def fail_after_adding(self, row, run, add=recent.RecentRuns.add):
        add(self, row, run)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(recent.RecentRuns, "add", fail_after_adding)
        store.run("pr").step("main/write", "completed", patch={"sha": "lost"})
    after = store.run("pr").step("main/write", "completed", patch={"sha": "kept"})
    assert (after.sequence, after.facts) == (2, {"sha": "kept"})


def test_a_new_run_is_not_taken_for_a_pruned_one_with_its_id_and_number(store, address, main):
    to_review(store, main, "pr")
    with Store(address) as other:
        other.run("pr").cancel()
        assert other.prune(before=datetime.now(UTC) + timedelta(days=1)) == 1
        other.start(main, id="pr", facts={"new": True})
    assert store.run("pr").patch_facts({"n": 1}).facts == {"new": True, "n": 1}


def test_a_row_that_was_damaged_since_is_noticed(store, address, main):
    to_review(store, main, "pr")
    sql(address, "UPDATE runs SET state = '{}'")
    with refused("run-damaged"):
        store.run("pr").step("main/review", "completed")


def spoil(value):
    """Change every map and list in it."""
    for member in list(value.values() if isinstance(value, dict) else value):
        if isinstance(member, dict | list):
            spoil(member)
    value.clear()


def test_a_caller_may_change_whatever_it_is_given(store, main):
    facts = {"issue": {"labels": ["bug"]}}
    spoil(store.start(main, id="pr", facts=facts).facts)
    work = store.claim(by="worker")
    spoil(work.facts)
    patch, detail = {"sha": {"of": ["a"]}}, {"took": [1]}
    run = store.run("pr")
    written = run.step(
        "main/write", "completed", claim=work.claim.number, patch=patch, detail=detail
    )
    expected = run.read().to_dict()
    (gate,) = written.gates()
    for given in (gate.evidence, written.state().facts, written.outcomes, *written.new_events()):
        spoil(given)
    spoil([facts, patch, detail])

    after = run.step("main/review", "completed")
    assert after.facts == expected["facts"] == {"issue": {"labels": ["bug"]}, "sha": {"of": ["a"]}}
    assert after.outcomes["main/write"] == expected["outcomes"]["main/write"]
    assert run.read().to_dict()["events"][:-1] == expected["events"]


def test_a_result_stays_as_it_was_and_needs_no_store(address, main):
    with Store(address) as store:
        written = to_review(store, main, "pr")
        store.run("pr").step("main/review", "failed", patch={"note": "again"})
    sql(address, "DROP TABLE runs")
    assert (written.sequence, written.facts) == (2, {"sha": "a"})
    assert [gate.node for gate in written.gates()] == ["main/review"]
    with pytest.raises(AttributeError):
        written.facts = {}


def test_what_is_remembered_is_bounded(store, main, monkeypatch):
    monkeypatch.setattr(recent, "_CAPACITY", 10_000)
    for number in range(30):
        store.start(main, id=str(number), facts={"text": "x" * 1000})
        assert len(store._keeper.recent._by_number) < 10
    assert store.run("0").step("main/write", "completed", patch={"sha": "a"}).sequence == 2
