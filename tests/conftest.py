import io
import json
import os
import shutil
import signal
import sys
from contextlib import ExitStack
from itertools import count
from typing import NamedTuple

import pytest

import agent_graph
from agent_graph_cli.main import run
from tests.support.providers import WEEKLY, write_provider

# A shell starts a background job with SIGINT ignored, and the job's own children inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_surroundings(tmp_path_factory):
    """No test may reach the store or the cache of the person who runs it."""
    os.environ.pop("AGENT_GRAPH_STORE", None)
    os.environ["AGENT_GRAPH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import running

    with running() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def new_address(request, tmp_path):
    """Gives the address of a store that is not there yet, on each database in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_store
    numbers = count()
    return lambda: str(tmp_path / f"runs-{next(numbers)}.db")


@pytest.fixture
def address(new_address):
    return new_address()


@pytest.fixture
def store(address):
    with agent_graph.Store(address) as opened:
        yield opened


@pytest.fixture
def serve(tmp_path):
    """Starts servers, each a process of its own, which must end cleanly."""
    from tests.support.serving import Server

    numbers = count()
    with ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(
            Server(tmp_path / f"server-{next(numbers)}.log", *arguments, **options)
        )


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
