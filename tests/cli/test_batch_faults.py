"""`batch` as a process: pipes, signals, a full disk and lost workers."""

import json
import os
import resource
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from tests.support.command import eventually, is_gone, start

pytestmark = pytest.mark.usefixtures("weekly")
BATCH = "--format", "json", "batch", "report"


def ask(process, line=b"{}"):
    process.stdin.write(line + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def error_code(process):
    try:
        process.wait(timeout=60)
    finally:
        process.kill()
    (line,) = process.stderr.read().splitlines()
    return json.loads(line)["error"]["code"]


def two_workers(process):
    def both():
        children = psutil.Process(process.pid).children()
        return len(children) == 2 and children

    return eventually(both)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_host_gets_each_answer_before_it_sends_the_next_line(workers):
    with start(*BATCH, "--workers", workers) as process:
        assert [ask(process, line)["line"] for line in (b"{}", b'{"id": 2}', b"{")] == [1, 2, 3]
    assert process.returncode == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_output_and_no_process(weekly, number):
    names = sorted(os.listdir())
    heed = partial(signal.signal, number, signal.SIG_DFL)  # a background job inherits "ignore"
    with start(*BATCH, "--workers", 2, "--output", "out.jsonl", preexec_fn=heed) as process:
        workers = two_workers(process)
        process.send_signal(number)
        assert error_code(process) == "interrupted"
    assert all(is_gone(worker.pid) for worker in workers)
    assert sorted(os.listdir()) == names


def test_a_killed_worker_ends_the_batch():
    with start(*BATCH, "--workers", 2) as process:
        ask(process)
        workers = two_workers(process)
        workers[1].kill()
        process.stdin.write(b"{}\n")
        process.stdin.flush()
        assert error_code(process) == "worker-failed"
    assert all(is_gone(worker.pid) for worker in workers)


def test_workers_end_when_the_command_is_killed():
    with start(*BATCH, "--workers", 2) as process:
        workers = two_workers(process)
        process.kill()
    assert eventually(lambda: all(is_gone(worker.pid) for worker in workers))


@pytest.mark.parametrize(
    "lacking", ["os.fork", "os.fork, os.posix_spawn, os.setpgid, signal.pthread_sigmask"]
)
def test_workers_are_spawned_where_there_is_no_fork(command, lacking):
    arguments = *BATCH, "--input", "states.jsonl", "--workers"
    code = f"import os, signal; del {lacking}; import agent_graph_cli.__main__"
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments, "2"], text=True)
    assert printed == command(*arguments, 1).out


def test_a_disk_that_fills_leaves_no_output():
    def allow_little():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    names = sorted(os.listdir())
    with start(
        *BATCH, "--input", "states.jsonl", "--output", "o", preexec_fn=allow_little
    ) as process:
        assert error_code(process) == "file-write-failed"
    assert sorted(os.listdir()) == names


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    "arguments", [(*BATCH, "--input", "states.jsonl"), (*BATCH[:2], "validate")]
)
def test_a_full_stdout_is_one_clear_error(arguments):
    with open("/dev/full", "wb") as full, start(*arguments, stdout=full) as process:
        assert error_code(process) == "file-write-failed"


@pytest.mark.parametrize("workers", [1, 2])
def test_a_closed_pipe_ends_quietly(weekly, workers):
    (weekly / "many.jsonl").write_text("{}\n" * 20_000)
    with start(*BATCH, "--input", "many.jsonl", "--workers", workers) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = os.openpty()
    terminal = {"stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with start(*BATCH, "--input", "states.jsonl", "--workers", 2, **terminal) as process:
        assert len(process.stdout.readlines()) == 7
    assert b"7 lines" in os.read(ours, 65536)
