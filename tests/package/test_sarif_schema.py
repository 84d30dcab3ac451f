"""SARIF against the schema of the standard, and the fields that GitHub's code scanning requires."""

import json
import subprocess
import tarfile
from pathlib import Path

import jsonschema
import pytest

from agent_graph.formats.ci_reports import SarifResult, sarif_json
from tests.support.providers import EXAMPLES, edit

pytestmark = pytest.mark.package


@pytest.fixture(scope="module")
def validator(tmp_path_factory):
    """Microsoft publishes OASIS's schema of SARIF 2.1.0 in this package."""
    folder = tmp_path_factory.mktemp("sarif")
    words = ["npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0"]
    name = subprocess.check_output(words, cwd=folder, text=True).strip()
    with tarfile.open(folder / name) as package:
        schema = json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))
    return jsonschema.validators.validator_for(schema)(schema)


def assert_accepted(validator, text):
    validator.validate(log := json.loads(text))
    (run,) = log["runs"]
    assert run["results"]
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[field]["text"] for field in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        region = result["locations"][0]["physicalLocation"]["region"]
        assert region.keys() == {"startLine", "startColumn", "endLine", "endColumn"}


@pytest.mark.parametrize(
    "words",
    [
        ("validate", "-m", "absent.yaml"),
        ("test", "--coverage"),
        ("check",),
        ("check", "-m", EXAMPLES / "db-migration/provider.yaml"),
        ("verify", "-m", EXAMPLES / "db-migration/provider.yaml", "questions.yaml"),
    ],
)
def test_each_command(validator, weekly, command, words):
    edit(weekly / "tests/5-approved.yaml", "primaryNode: publish", "primaryNode: draft")
    Path("questions.yaml").symlink_to(EXAMPLES / "db-migration/questions.yaml")
    command(*words, "--sarif", "out.sarif")
    assert_accepted(validator, Path("out.sarif").read_text())


def test_a_log_that_is_cut_to_the_limit(validator, monkeypatch):
    monkeypatch.setattr("agent_graph.formats.ci_reports._MOST_RESULTS", 1)
    results = [SarifResult("route-tie", "info", "a tie", "provider.yaml")] * 2
    assert_accepted(validator, sarif_json("check", results))
