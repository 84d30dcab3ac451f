"""As in the single file, which leaves python-sat out."""

import json
import subprocess
import sys

import pytest

from tests.support.providers import EXAMPLES


def run(*arguments):
    code = "import sys; sys.modules['pysolvers'] = None; import agent_graph_cli.__main__"
    words = [sys.executable, "-c", code, "--format", "json", *arguments]
    return subprocess.run(words, capture_output=True, cwd=EXAMPLES / "db-migration")


@pytest.mark.parametrize(
    "line", ["verify", "check", "diff provider.yaml migrate", "test absent --generate absent"]
)
def test_a_search_says_what_to_install(line):
    error = json.loads(run(*line.split()).stderr)["error"]
    assert error["code"] == "solver-missing"
    assert error["message"].endswith("pip install python-sat")


def test_an_explanation_has_all_but_its_remedy():
    explanation = json.loads(run("explain", "migrate", "--node", "migrate/review").stdout)
    assert explanation["blockers"]
    assert not explanation.get("remedy")
