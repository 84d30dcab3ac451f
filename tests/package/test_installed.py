"""The product as it is shipped, away from the checkout: a wheel, a git URL and a single file."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import agent_graph

pytestmark = pytest.mark.package
CHECKOUT = Path(__file__).parents[2]
PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"
WHEEL = next(
    CHECKOUT.glob(f"dist/agent_graph_rules-{agent_graph.__version__}-{PYTHON}-*.whl"), None
)


def assert_works(words, report, **settings):
    def run(*arguments):
        printed = subprocess.check_output([*words, "--format", "json", *arguments], **settings)
        return json.loads(printed.splitlines()[0])

    run("build")
    assert run("-m", "dist/provider/manifest.json", "validate")["state"] == "valid"
    assert run("route", "report") == report.route().to_dict()
    assert run("batch", "report", "--input", "states.jsonl", "--workers", "2")["id"] == "week-28"
    assert run("explain", "report", "--node", "report/publish", "--html", "why.html")["remedy"]
    assert len(run("schema", "list")["schemas"]) == 16


@pytest.mark.parametrize("source", [WHEEL, f"git+{CHECKOUT.as_uri()}"], ids=["wheel", "git"])
def test_an_install(tmp_path, report, source):
    venv.create(tmp_path / "env", with_pip=True)
    subprocess.run([tmp_path / "env/bin/pip", "install", "--quiet", source], check=True)
    assert_works([tmp_path / "env/bin/agent-graph"], report)
    where = "import agent_graph.batch.answerer as module; print(module.__file__)"
    assert subprocess.check_output([tmp_path / "env/bin/python", "-c", where]).endswith(b".so\n")


def test_the_single_file_under_a_python_with_no_packages(tmp_path, report):
    venv.create(tmp_path / "bare")
    words = [tmp_path / "bare/bin/python", CHECKOUT / "dist/agent-graph.pyz"]
    assert_works(words, report, env=os.environ | {"SHIV_ROOT": str(tmp_path / "unpacked")})
