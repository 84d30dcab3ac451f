"""No answered step is lost, none is recorded twice, and no one-off Action is handed out twice."""

import os
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from agent_graph import Store
from tests.support import command, store_worker
from tests.support.command import eventually
from tests.support.ledger import check_against, payments
from tests.support.postgres import running
from tests.support.providers import refused
from tests.support.stores import ids, sql

pytestmark = pytest.mark.slow


class Crew:
    """Workers in processes of their own, who all write to one log."""

    def __init__(self, address, log):
        self.address, self.log, self.workers = address, log, []

    def hire(self):
        words = [sys.executable, store_worker.__file__, self.address, f"w{len(self.workers)}"]
        with self.log.open("ab") as log:
            self.workers.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=log))
        return self.workers[-1]

    def lines(self):
        return self.log.read_text().splitlines()


@contextmanager
def crew_of(address, tmp_path):
    crew = Crew(address, tmp_path / "log")
    try:
        yield crew
    finally:
        for worker in crew.workers:
            worker.communicate()
    assert {worker.returncode for worker in crew.workers} <= {0, -9}


def until_all_have_ended(store):
    eventually(lambda: not store.list(status=["actionable"], limit=1).runs)


def test_workers_are_killed_at_any_instant(store, address, provider, tmp_path):
    main, rng = payments(provider).graph("main"), random.Random(1)
    with crew_of(address, tmp_path) as crew:
        for _ in range(8):
            for _ in range(60):
                store.start(main)
            pair = crew.hire(), crew.hire()
            eventually(lambda known=len(crew.lines()): len(crew.lines()) > known + 20)  # noqa: B008
            for worker in pair:
                time.sleep(rng.random() / 30)
                worker.kill()
        crew.hire()
        until_all_have_ended(store)
    assert check_against(store, crew.lines()) <= {"claim-stale"}
    assert store.stats().by_status == {"complete": 480}
    assert any(node.expired for node in store.stats().nodes.values())


@pytest.mark.postgres
def test_the_server_crashes_in_mid_transaction(provider, tmp_path):
    main = payments(provider).graph("main")
    with running() as server, Store(server.url) as store:
        for _ in range(400):
            store.start(main)
        with crew_of(server.url, tmp_path) as crew:
            for _ in range(3):
                crew.hire()
                answers = sum(line.startswith("answered") for line in crew.lines())
                eventually(lambda n=answers: "\n".join(crew.lines()).count("answered") > n + 30)
                server.kill()
                with refused("store-unavailable") as caught:
                    store.list()
                assert server.password not in caught.value.message
                server.start()
            until_all_have_ended(store)
        assert check_against(store, crew.lines()) <= {"store-unavailable", "claim-stale"}
        assert store.stats().by_status == {"complete": 400}


def test_a_full_disk_is_an_error_and_loses_nothing(tmp_path, main):
    with Store(path := tmp_path / "runs.db") as store:
        store.start(main, id="one")

    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    (tmp_path / "patch.json").write_text(f'{{"sha": "{"a" * 500_000}"}}')
    words = "run", "step", "main/write", "completed", "--store", path, "--id", "one"
    words += "--patch", f"@{tmp_path / 'patch.json'}"
    out, err = command.start(*words, preexec_fn=with_little_room).communicate()
    assert (out, err.startswith(b"error[store-unavailable]"), b"disk" in err) == (b"", True, True)
    with Store(path) as store:
        assert store.run("one").snapshot().sequence == 1
    assert sql(str(path), "PRAGMA integrity_check") == [("ok",)]
    assert command.start(*words).wait() == 0


@pytest.mark.postgres
def test_a_write_that_postgres_fails_is_an_error_and_leaves_nothing(postgres, main):
    with Store(address := postgres.new_store()) as store:
        store.start(main, id="one")
        failing = "BEGIN RAISE disk_full USING MESSAGE = 'no space left'; END"
        sql(address, f"CREATE FUNCTION fail() RETURNS trigger AS $${failing}$$ LANGUAGE plpgsql")
        sql(address, "CREATE TRIGGER fail AFTER INSERT ON tallies EXECUTE FUNCTION fail()")
        with refused("store-unavailable") as caught:
            store.run("one").step("main/write", "completed", patch={"sha": "a"})
        assert "no space left" in caught.value.message
        assert store.run("one").read().facts == {}
        sql(address, "DROP TRIGGER fail ON tallies")
        assert store.claim(by="worker").claim.number == 2


def test_processes_create_one_store_at_once(new_address, weekly):
    for address in (new_address() for _ in range(2)):
        words = "run", "start", "report", "--store", address, "--id"
        starts = [command.start(*words, name) for name in "abcd"]
        assert [each.communicate()[1] for each in starts] == [b""] * 4
        with Store(address) as store:
            assert sorted(ids(store.list())) == list("abcd")


def test_threads_create_one_store_at_once(new_address, main):
    def start(address):
        with Store(address) as store:
            return store.start(main).id

    for address in (new_address() for _ in range(20)):
        with ThreadPoolExecutor(4) as pool, Store(address) as store:
            assert sorted(pool.map(start, [address] * 4)) == sorted(ids(store.list()))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_store_may_be_used_on_both_sides_of_a_fork(store, main):
    store.start(main, id="before")
    if not (child := os.fork()):
        try:
            store.start(main, id="child")
        finally:
            os._exit(0)
    store.start(main, id="parent")
    os.waitpid(child, 0)
    assert sorted(ids(store.list())) == ["before", "child", "parent"]
