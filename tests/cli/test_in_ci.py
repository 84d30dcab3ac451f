"""What CI uses: choosing cases, SARIF, JUnit, the hooks, and the workflow in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
import yaml

import agent_graph
from agent_graph.formats.ci_reports import SarifResult, sarif_json
from tests.support.providers import EXAMPLES, edit

pytestmark = pytest.mark.usefixtures("weekly")
JSON = "--format", "json"
CASE = "tests/5-approved.yaml"


def sarif_results():
    text = Path("out.sarif").read_text()
    assert os.getcwd() not in text
    (run,) = json.loads(text)["runs"]
    assert {r["id"] for r in run["tool"]["driver"]["rules"]} == {
        r["ruleId"] for r in run["results"]
    }
    return run["results"]


def placed(result):
    place = result["locations"][0]["physicalLocation"]
    line = place["region"]["startLine"]
    return result["ruleId"], result["level"], place["artifactLocation"]["uri"], line


def junit_cases():
    assert os.getcwd() not in Path("out.xml").read_text()
    return list(ElementTree.parse("out.xml").iter("testcase"))


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [
        ((CASE, "tests/1-new-week.yaml"), "51"),
        ((CASE, "tests", "link"), "5123467"),
        (("-k", "6-unp"), "6"),
        ((CASE, "-k", "approved draft is published", "tests"), "5"),
    ],
)
def test_choosing_cases(command, arguments, numbers):
    os.symlink("tests", "link")
    results = command("test", *arguments, *JSON).json["results"]
    assert "".join(Path(each["path"]).name[0] for each in results) == numbers


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("-k", "weekly report"), "test-cases-empty"),  # the working folder's name
        (("tests", "resources"), "test-cases-empty"),
        (("tests", "absent"), "test-path-missing"),
        (("-k", "draft", "--generate", "more"), "option-invalid"),
    ],
)
def test_a_bad_choice(command, arguments, code):
    assert command("test", *arguments, *JSON).error["code"] == code


@pytest.mark.parametrize(
    ("repositories", "working", "lead"),
    [
        (["."], "weekly report", "weekly report/"),
        (["."], "weekly report/graphs", "weekly report/"),
        ([".", "weekly report"], ".", "weekly report/"),  # a submodule
        (["weekly report"], ".", ""),
        ([], ".", "weekly report/"),
    ],
)
def test_paths_start_at_the_top_of_the_repository(
    weekly, command, monkeypatch, repositories, working, lead
):
    for folder in repositories:
        (weekly.parent / folder / ".git").mkdir()
    edit(weekly / CASE, "primaryNode: publish", "primaryNode: draft")
    monkeypatch.chdir(weekly.parent / working)
    reports = "--sarif", "out.sarif", "--junit", "out.xml"
    command("-m", weekly / "provider.yaml", "test", weekly / CASE, *reports)
    assert [placed(each)[2] for each in sarif_results()] == [quote(lead + CASE)]
    assert [each.get("file") for each in junit_cases()] == [lead + CASE]


@pytest.mark.parametrize("name", ["validate", "test", "check", "verify"])
def test_an_error_is_in_the_sarif(weekly, command, name):
    assert command(name, "-m", "absent.yaml", "--sarif", "out.sarif").status == 1
    assert list(map(placed, sarif_results())) == [("file-missing", "error", "absent.yaml", 1)]
    edit(weekly / "graphs/report.yaml", "action: actions/draft", "action: actions/drafr")
    assert command(name, "--sarif", "out.sarif").status == 1
    (result,) = sarif_results()
    assert placed(result) == ("file-missing", "error", "graphs/report.yaml", 10)
    assert 'did you mean "actions/draft.yaml"' in result["message"]["text"]


@pytest.mark.parametrize("name", ["validate", "test"])
def test_a_pass_leaves_an_empty_sarif(command, name):
    assert command(name, "--sarif", "out.sarif").status == 0
    assert sarif_results() == []


def test_a_failed_case_keeps_its_text_in_sarif(weekly, command):
    edit(weekly / CASE, "primaryNode: publish", "primaryNode: draft")
    edit(weekly / CASE, "an approved draft is published", '"{0} [a](1)"')
    line = (weekly / CASE).read_text().splitlines().index("  primaryNode: draft") + 1
    (weekly / CASE).rename("tests/é #5.yaml")
    command("test", "--coverage", "--sarif", "out.sarif")
    failed, *missing = sarif_results()
    assert placed(failed) == ("test-failed", "error", "tests/%C3%A9%20%235.yaml", line)
    assert failed["message"]["text"].startswith(r"{{0}} \[a\](1): primaryNode: expected")
    assert {placed(each)[:2] for each in missing} == {("coverage-missing", "note")}


def test_findings_and_properties_in_sarif(command, tmp_path):
    shutil.copytree(EXAMPLES / "db-migration", tmp_path / "db")
    findings = command("check", "--sarif", "out.sarif", *JSON).json["findings"]
    assert [each["ruleId"] for each in sarif_results()] == [each["code"] for each in findings] != []
    command("-m", "../db/provider.yaml", "verify", "../db/questions.yaml", "--sarif", "out.sarif")
    (result,) = sarif_results()
    assert placed(result) == ("property-violated", "error", "../db/questions.yaml", 7)
    assert result["properties"]["state"]["outcomes"] == {"migrate/lint": "failed"}


def test_a_region_ends_with_its_line(weekly, command):
    edit(weekly / "graphs/report.yaml", "action: actions/draft", "action: actions/drafr")
    command("validate", "--sarif", "out.sarif")
    (result,) = sarif_results()
    region = result["locations"][0]["physicalLocation"]["region"]
    line = (weekly / "graphs/report.yaml").read_text().splitlines()[region["endLine"] - 1]
    assert line[region["startColumn"] - 1 : region["endColumn"] - 1] == "actions/drafr.yaml"


def test_github_s_limit_drops_the_least_severe_results_and_says_so(caplog):
    notes = [SarifResult("route-tie", "info", "a tie", "provider.yaml:1")] * 25_001
    failure = SarifResult("test-failed", "error", "it failed", "provider.yaml:2")
    (run,) = json.loads(sarif_json("test", [*notes, failure]))["runs"]
    assert (len(run["results"]), run["results"][0]["level"]) == (25_000, "error")
    assert run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"].endswith(": 2")
    assert caplog.records[-1].count == 2


def test_junit_names_are_distinct_and_paths_relative(command):
    shutil.copy(CASE, "tests/8-again.yaml")
    command("test", "--junit", "out.xml")
    names = {case.get("file"): case.get("name") for case in junit_cases()}
    assert len(set(names.values())) == 8
    assert names[CASE] == f"an approved draft is published ({CASE})"


def test_properties_that_share_a_name_and_a_file_are_distinct(command):
    same = {"name": "x", "possible": {"offered": "report/draft"}}
    written = {"schema": "agent-graph.properties.v1", "graph": "report", "properties": [same] * 3}
    Path("p.json").write_text(json.dumps(written))
    assert command("verify", "p.json", "--junit", "out.xml").status == 0
    assert len({case.get("name") for case in junit_cases()}) == 3


def test_a_case_that_cannot_be_parsed_replaces_the_earlier_report(command):
    command("test", "--junit", "out.xml")
    Path(CASE).write_text("name: [")
    assert command("test", "--junit", "out.xml", *JSON).error["code"] == "parse-failed"
    (case,) = junit_cases()
    assert (case.get("file"), case[0].tag) == (CASE, "error")
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"


def test_an_interrupt_replaces_the_earlier_report(command, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    command("test", "--junit", "out.xml")
    monkeypatch.setattr(agent_graph.Provider, "test", interrupt)
    assert command("test", "--junit", "out.xml").status == 130
    assert [case.get("name") for case in junit_cases()] == ["interrupted"]


def test_a_new_provider_tells_an_editor_its_schemas(tmp_path):
    agent_graph.init_provider(tmp_path / "new", "new")
    moved = (tmp_path / "new").rename(tmp_path / "moved")
    files = list(moved.rglob("*.yaml"))
    assert len(files) == 6
    for file in files:
        text = file.read_text()
        path = re.match(r"# yaml-language-server: \$schema=(\..*)", text)[1]
        assert yaml.safe_load(text)["schema"] in (file.parent / path).read_text()


def test_the_hooks_pass_on_an_example(command, monkeypatch):
    for hook in yaml.safe_load((EXAMPLES.parent / ".pre-commit-hooks.yaml").read_text()):
        _, name, *flags = hook["entry"].split()
        monkeypatch.chdir(EXAMPLES / ("db-migration" if name == "verify" else "weekly-report"))
        assert command(name, *flags).status == 0


def test_the_workflow_in_the_manual(tmp_path, command, monkeypatch):
    page = (EXAMPLES.parent / "docs/testing.md").read_text()
    workflow = yaml.safe_load(re.search(r"```yaml\n(# .github.*?)```", page, re.S)[1])
    steps = [step.get("run", "") for step in workflow["jobs"]["provider"]["steps"]]
    script = "\n".join(step for step in steps if "pip install" not in step)
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "db-migration", tmp_path / "origin"))
    command("test", "--generate", "tests")
    commit = "git init -qb main; git add .; git -c user.name=a -c user.email=a@b commit -qm a"
    script = f"{commit}\ngit clone -q . ../clone\ncd ../clone\n{script}"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "RUNNER_TEMP": str(tmp_path)}
    assert b"proved equivalent" in subprocess.check_output(["bash", "-ec", script], env=settings)
    assert (tmp_path / "clone/dist/provider/manifest.json").exists()
