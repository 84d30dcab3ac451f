import io
import json
import shutil
import signal
import sys
from itertools import count
from typing import NamedTuple

import pytest

import agent_graph
from agent_graph_cli.main import run
from tests.support.providers import WEEKLY, write_provider

# A shell starts a background job with SIGINT ignored, and the job's own children inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def provider(tmp_path):
    """Writes Graphs to a new folder, and loads them."""
    numbers = count()

    def load(*graphs, **more):
        return agent_graph.load(write_provider(tmp_path / f"p{next(numbers)}", *graphs, **more))

    return load


@pytest.fixture
def weekly(tmp_path, monkeypatch):
    """A copy of the weekly report, as the current folder."""
    folder = shutil.copytree(WEEKLY, tmp_path / "weekly report")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def report(weekly):
    return agent_graph.load().graph("report")


class Printed(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        assert (self.status, self.out) == (1, "")
        return json.loads(self.err.splitlines()[-1])["error"]


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs the command in this process."""

    def invoke(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Printed(run([str(each) for each in arguments]), *capsys.readouterr())

    return invoke
