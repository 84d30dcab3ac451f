"""`batch --scheduler`, on a real cluster on loopback."""

import io
import json
import os
import threading

import pytest
from distributed import LocalCluster

from agent_graph.batch import workers
from tests.support.command import eventually, start
from tests.support.providers import refused

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=str(tmp_path), **settings
    ) as cluster:
        yield cluster


def test_workers_that_cannot_see_the_provider_lose_no_line_when_one_is_killed(
    cluster, weekly, command
):
    lines = (weekly / "states.jsonl").read_bytes() * 1500
    expected = command("batch", "report", "--routes", stdin=lines + lines + b"{}").out.encode()
    with start("batch", "report", "--routes", "--scheduler", cluster.scheduler_address) as process:
        first, *_ = lines.splitlines(keepends=True)
        process.stdin.write(first)
        process.stdin.flush()
        printed = process.stdout.readline()
        weekly.rename(weekly.with_name("out of sight"))
        victim = cluster.workers[0].pid

        def feed():
            process.stdin.write(lines[len(first) :])
            os.kill(victim, 9)
            process.stdin.write(lines + b"{}")
            process.stdin.close()

        threading.Thread(target=feed).start()
        printed += process.stdout.read()
    assert (process.returncode, printed == expected) == (0, True)


def test_a_cluster_that_goes_away_is_one_clear_error(cluster, weekly):
    with start(
        "--format", "json", "batch", "report", "--scheduler", cluster.scheduler_address
    ) as process:
        process.stdin.write(b"{}\n")
        process.stdin.flush()
        process.stdout.readline()
        cluster.close()
        _, errors = process.communicate(b"{}\n")
    assert json.loads(errors.splitlines()[-1])["error"]["code"] == "worker-failed"
    assert b"Traceback" not in errors


def test_a_cluster_that_loses_its_last_worker_is_not_waited_on_for_ever(
    cluster, report, monkeypatch
):
    def lose_all(lines, read):
        monkeypatch.setattr(workers, "_CONNECT_SECONDS", 2)
        cluster.scale(0)
        eventually(lambda: not cluster.scheduler.workers)

    states = io.BytesIO(b"{}\n" * 50_000)
    with refused("worker-failed") as caught:
        report.batch(states, scheduler=cluster.scheduler_address, progress=lose_all)
    assert "no worker for 2 seconds" in caught.value.message


@pytest.mark.parametrize("address", ["nonsense://127.0.0.1", "127.0.0.1:port"])
def test_a_malformed_address_is_one_clear_error(weekly, address):
    with start("--format", "json", "batch", "report", "--scheduler", address) as process:
        (line,) = process.communicate()[1].splitlines()
    assert json.loads(line)["error"]["code"] == "scheduler-unavailable"


def test_counts_conditions_and_tables_are_the_same_on_a_cluster(cluster, weekly, report):
    (weekly / "many.jsonl").write_bytes((weekly / "states.jsonl").read_bytes() * 1000)
    options = {"where": {"not": {"status": "complete"}}, "keep": ["tenant"]}
    here = report.batch("many.jsonl", "here.csv", workers=1, **options)
    for _ in range(2):
        there = report.batch(
            "many.jsonl", "there.csv", scheduler=cluster.scheduler_address, **options
        )
        assert here.stuck and there == here
        assert (weekly / "there.csv").read_bytes() == (weekly / "here.csv").read_bytes()
