"""Run files."""

import json
import subprocess
import sys

import pytest

import agent_graph
from agent_graph import RunFile
from tests.support.command import start
from tests.support.providers import graph, refused, terminal


@pytest.fixture
def file(report):
    file = RunFile("runs/week.json")
    file.start(report, facts={"week": 32}, authorities=["b", "a", "b"])
    return file


def test_changes_are_kept_and_logged(file):
    file.record("report/draft", "partial", None)
    file.update_facts({"report": {"digest": "d"}, "big": 2**70})
    file.set_authorities(["report.publish"])
    run = file.read()
    assert run.facts == {"week": 32, "report": {"digest": "d"}, "big": 2**70}
    assert run.outcomes["report/draft"]["detail"] is None
    assert [event["sequence"] for event in run.events] == [1, 2, 3, 4]
    assert run.evaluate(agent_graph.load()).primary_route.availability == "immediate"
    assert file.update_facts({}, replace_all=True).facts == {}


def test_a_checkpoint_carries_no_authority(file):
    resumed = RunFile("again.json").resume(file.checkpoint("saved/one.json"))
    assert (resumed.id, resumed.authorities) == (file.read().id, ())
    assert [event["type"] for event in resumed.events][1:] == ["run.checkpointed", "run.resumed"]
    assert file.read().authorities == ("a", "b")


def test_a_refused_change_leaves_the_file_as_it_was(file, report, provider):
    before, deep = file.path.read_bytes(), json.loads("[" * 199 + "]" * 199)
    for code, attempt in [
        ("run-target-exists", lambda: file.start(report)),
        ("run-target-exists", lambda: file.checkpoint(file.path)),
        ("run-target-exists", lambda: file.resume(file.path)),
        ("outcome-invalid", lambda: file.record("report/draft", "done")),
        ("state-invalid", lambda: file.update_facts({"a": object()})),
        ("limit-exceeded", lambda: file.update_facts({"a": deep})),
        ("run-provider-mismatch", lambda: file.read().evaluate(provider(graph([terminal()])))),
    ]:
        with refused(code):
            attempt()
    assert file.path.read_bytes() == before


@pytest.mark.slow
def test_24_writers_at_once_lose_nothing(file):
    writers = [
        start("run", "record", f"n/{n}", "completed", "--state", file.path) for n in range(24)
    ]
    assert [writer.communicate()[1] for writer in writers] == [b""] * 24
    run = file.read()
    assert len(run.outcomes) == 24
    assert [event["sequence"] for event in run.events] == list(range(1, 26))


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_a_killed_writer_leaves_a_run_that_opens_and_is_not_locked(file, moment):
    code = (
        f"import os, agent_graph; os.{moment} = lambda *_: os.kill(os.getpid(), 9);"
        "agent_graph.RunFile('runs/week.json').record('report/draft', 'failed')"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    assert file.read().outcomes == {}
    assert len(file.record("report/draft", "partial").events) == 2
