"""What is no store, and text that must stay data."""

import os
import sqlite3
import stat
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from agent_graph import Store
from tests.support.postgres import free_port
from tests.support.providers import refused
from tests.support.stores import ids, sql


def test_only_a_start_an_import_or_a_token_makes_a_store(store, address, main):
    for look in (store.list, store.tick, store.stats, store.run("one").snapshot):
        with refused("store-missing"):
            look()
    with refused("option-invalid"):
        store.start(main, id="")
    with refused("store-missing"):
        store.claim(by="worker")
    assert not os.path.exists(address)


def test_ids_are_told_apart(store, main):
    store.start(main, id="one")
    with refused("run-exists"):
        store.start(main, id="one")
    with refused("run-missing"):
        store.run("One").tick()


@pytest.mark.parametrize("id", [None, "given"])
def test_a_start_that_is_sent_again_makes_one_run(store, main, id):
    assert len({store.start(main, id=id, request_id="push 7").id for _ in range(2)}) == 1
    assert len(store.list().runs) == 1


@pytest.mark.parametrize("text", ["'; DROP TABLE runs; --", "../../etc/x", "?{now}%s$1", "é 😀"])
def test_an_id_a_name_and_a_fact_are_data(store, main, text):
    facts = {text: [text, "\0", "\ud800", 2**70, 1e-7]}
    store.start(main, id=text, facts=facts, by=text, request_id=text)
    work = store.claim(by=f"{text}\0\ud800", request_id=text)
    assert (work.id, work.facts) == (text, store.run(text).read().facts)
    assert work.facts[text][:3] == facts[text][:3]
    assert store.list().runs[0].offered[0].by == f"{text}\0\ud800"
    assert ids(store.list(at=[text])) == []


def test_a_store_of_a_newer_release_is_left_alone(store, address, main):
    store.start(main)
    sql(address, "UPDATE agent_graph_store SET format = 2")
    with Store(address) as later, refused("store-invalid") as caught:
        later.start(main)
    assert "newer" in caught.value.message


def test_a_file_that_is_no_store_is_left_alone(tmp_path, main):
    (tmp_path / "notes.txt").write_text("some notes " * 100)
    with sqlite3.connect(tmp_path / "other.db") as connection:
        connection.execute("CREATE TABLE runs (distance)")
    connection.close()
    for path in (tmp_path / "notes.txt", tmp_path / "other.db", tmp_path):
        before = path.is_file() and path.read_bytes()
        with Store(path) as store, refused("store-invalid"):
            store.start(main)
        assert before == (path.is_file() and path.read_bytes())


def test_a_new_file_is_private(tmp_path, main):
    with Store(tmp_path / "new/runs.db") as store:
        store.start(main)
        modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in tmp_path.glob("new/*")}
    assert modes == dict.fromkeys(["runs.db", "runs.db-wal", "runs.db-shm"], 0o600)


def test_no_output_replaces_the_store(tmp_path, main, command):
    with Store(path := tmp_path / "runs.db") as store:
        store.start(main, id="one")
    for name in ("export", "events"):
        assert command("--format", "json", "runs", name, "--store", path, "--output", path).error
    with Store(path) as store:
        assert ids(store.list()) == ["one"]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://user:hunter2@127.0.0.1:{port}/runs",
        "postgres://user@127.0.0.1:{port}/runs?password=hunter2",
        "postgresql://user:hunter2%@127.0.0.1:{port}/runs",
        "postgresql://user:at@hunter2@127.0.0.1:{port}/runs",
        "postgresql://user:hunter2/slash@127.0.0.1:{port}/runs",
        "postgresql+psycopg://user:hunter2@127.0.0.1:{port}/runs",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_no_message_or_log_shows_a_password(command, url):
    words = "--log-level", "debug", "runs", "list", "--store", url.format(port=free_port())
    printed = command(*words)
    assert printed.status == 1
    assert "error[store-" in printed.err
    assert "hunter2" not in printed.err


def test_a_command_with_no_store_loads_no_database(weekly):
    script = """
import sys
from agent_graph_cli.main import run
run(["run", "start", "report", "--state", "run.json"])
run(["route", "--state", "run.json"])
print(sorted({"sqlite3", "psycopg", "agent_graph.store", "fastapi"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).endswith(b"[]\n")


def test_the_store_may_be_named_by_the_environment(address, weekly, command, monkeypatch):
    monkeypatch.setenv("AGENT_GRAPH_STORE", address)
    assert command("run", "start", "report", "--id", "week 1").status == 0
    assert command("--format", "json", "route", "--id", "week 1").json["node"] == "draft"
    assert "week 1" in command("runs", "list").out


def test_the_database_s_clock_is_the_real_one_to_the_millisecond(store, main):
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    started = store.start(main)
    assert before <= datetime.fromisoformat(started.created_at) <= datetime.now(UTC)
