"""A store that an earlier release wrote opens whole, and its Runs go on.

Nothing in `tests/stored` may be edited. Beside each store is what that release read from it.
"""

import io
import json
import shutil
from pathlib import Path

import pytest

from agent_graph import Store, TickReport
from tests.support.providers import refused
from tests.support.stores import at, sql

STORED = Path(__file__).parents[1] / "stored/store"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def earlier(request, tmp_path):
    if request.param == "sqlite":
        address = shutil.copy(STORED / "sqlite.db", tmp_path)
    else:
        url = request.getfixturevalue("postgres").url
        sql(url, f"DROP SCHEMA IF EXISTS stored CASCADE; {(STORED / 'postgres.sql').read_text()}")
        address = f"{url}?options=-csearch_path%3Dstored"
    with Store(address) as store:
        yield store, json.loads((STORED / f"{request.param}.json").read_bytes())


def test_it_opens_whole(earlier):
    store, known = earlier
    store.export(lines := io.BytesIO())
    assert list(map(json.loads, lines.getvalue().splitlines())) == known["runs"]
    assert (store.list().to_dict(), store.stats().to_dict()) == (known["list"], known["stats"])
    assert store.tokens.holder_of_session(known["sessionKey"]).name == "ci"
    for run in map(store.run, (each["id"] for each in known["runs"])):
        whole, provider = run.read_with_provider()
        assert run.snapshot().status() == whole.status(provider)


def test_its_runs_go_on(earlier):
    store, _ = earlier
    with refused("node-backing-off"):
        store.run("retrying").claim("main/write", by="worker", now=at(30))
    with refused("same-person"):
        store.run("lapped").step("main/review", "completed", by="author", now=at(60))
    with refused("run-busy"):
        store.run("deploying").patch_facts({"sha": "b"}, now=at(600))
    with refused("run-finished"):
        store.run("cancelled").step("main/review", "failed")
    again = {"patch": {"sha": "a"}, "by": "author", "request_id": "w"}
    assert store.run("done").step("main/write", "completed", **again).new_events() == ()

    assert store.tick() == TickReport(expired=1, timed_out=1)
    taken = iter(lambda: store.claim(by="worker"), None)
    assert [(work.id, work.claim.node) for work in taken] == [
        ("retrying", "main/write"),
        ("migrated", "main/lint"),
        ("lapped", "main/write"),
    ]
    assert store.start(store.run("done").snapshot().select()).sequence == 1
