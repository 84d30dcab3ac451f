"""The commands, as they print."""

import json
import os
import subprocess

import pytest

import agent_graph
from tests.support.command import COMMAND
from tests.support.providers import action, action_file, edit, graph, terminal

pytestmark = pytest.mark.usefixtures("weekly")
JSON = "--format", "json"
DRAFTED = "--facts", '{"report": {"digest": "d"}}'


def test_an_error_points_into_the_source(command, weekly):
    edit(weekly / "graphs/report.yaml", "to: publish", "to: publsh")
    assert command("validate").err.splitlines() == [
        'error[graph-edge-node-missing]: this edge leads to "publsh", which is not a node',
        "  graphs/report.yaml:50:25",
        "  50 |   - {from: approve, to: publsh, kind: gatedBy}",
        '     |                         ^^^^^^ did you mean "publish"?',
    ]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("usage-invalid", ""),
        ("usage-invalid", "evalute"),
        ("usage-invalid", "evaluate report --fact {}"),
        ("usage-invalid", "run record a"),
        ("format-invalid", "validate --format xml"),
        ("file-missing", "validate -m absent.yaml"),
        ("graph-selection-missing", "evaluate"),
        ("graph-missing", "evaluate other"),
        ("json-invalid", "evaluate report --facts {"),
        ("json-object-required", "evaluate report --facts null"),
        ("file-read-failed", "evaluate report --facts @absent"),
        ("route-arguments-invalid", "route report a b"),
        ("skill-entry-conflict", "evaluate --skill skills/report/SKILL.md --entry other"),
        ("option-invalid", "batch report --workers 0"),
        ("option-invalid", "test --fail-under most"),
        ("file-write-failed", "draw report --output provider.yaml/x"),
        ("schema-type-unknown", "schema path other"),
    ],
)
def test_the_error_envelope(command, code, arguments):
    assert command(*JSON, *arguments.split()).error["code"] == code


def test_options_stand_anywhere(command):
    evaluation = command(
        *JSON, "evaluate", "--authority", "a", "report.publish", *DRAFTED, "report"
    ).json
    route_id = evaluation["primaryRoute"]["routeId"]
    held = "--authority", "report.publish", "--authority", "a"
    route = command("route", "report", *held, *DRAFTED, route_id, "-m", "provider.yaml", *JSON).json
    assert route["gate"]["resolution"] == "session-authority"


def test_a_run_from_start_to_status(command):
    run = "--state", "run.json"
    command("run", "start", "report", *run, "--workspace", "work")
    command("run", "facts", *run, "--set", '{"report": {"digest": "d", "approved": true}}')
    plan = command("route", "report", *run, *JSON).json["commandPlan"]
    assert plan[0]["workingDirectory"] == os.path.abspath("work")
    command("run", "record", "report/publish", "completed", *run)
    assert "check-publication" in command("run", "status", *run).out
    assert "next  approve" in command("evaluate", "report", *run, *DRAFTED).out
    assert "report/publish completed" in command("run", "events", *run).out


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("validate", 0, "is valid: 1 graph, 5 nodes"),
        ("inspect provider", 0, "Graph report"),
        ("inspect skill skills/report/SKILL.md", 0, "bound to Graph report"),
        ("route report", 0, "follow skills/report/SKILL.md"),
        ("rules report", 0, "unproven-claim: when not satisfied and recorded is completed"),
        ("test --fail-under 85.7", 0, "18 of 21 goals"),
        ("test --fail-under 86", 1, "coverage is below 86%"),
        ("check --strict", 0, "5 notes"),
        ("diff provider.yaml report", 0, "proved equivalent"),
        ("batch report --input states.jsonl --summary", 0, "stuck at"),
        ("code list", 0, "Nobody has approved"),
        ("code locate route.report.draft", 0, "resources/outline.md"),
        ("resource locate report.outline", 0, "resources/outline.md"),
        ("schema list", 0, "test-case\npolicy (ours: for Runs)"),
    ],
)
def test_output_for_people(command, arguments, status, words):
    printed = command(*arguments.split())
    assert (printed.status, printed.err) == (status, "")
    assert words in printed.out
    assert command(*arguments.split(), *JSON).json


def test_a_failing_case_shows_expected_beside_actual_and_why(command, weekly):
    edit(weekly / "tests/3-needs-approval.yaml", "digest: 9f2c", "hash: 9f2c")
    printed = command("test", "--junit", "reports/junit.xml")
    assert printed.status == 1
    assert 'primaryNode     "approve"       "draft"' in printed.out
    assert "report.digest is absent" in printed.out
    assert 'failures="1"' in (weekly / "reports/junit.xml").read_text()


def test_events_go_to_stderr_and_carry_no_fact(command):
    state = "--facts", '{"a": "secret"}', "--outcomes", '{"report/drft": "failed"}'
    printed = command(*JSON, "--log-level", "debug", "evaluate", "report", *state)
    events = [json.loads(line) for line in printed.err.splitlines()]
    assert [event["level"] for event in events] == ["info", "info", "warning"]
    assert events[-1]["nearest"] == "report/draft"
    assert "secret" not in printed.err


def test_text_is_neither_markup_nor_a_control_sequence_on_a_terminal(weekly):
    edit(weekly / "codes.yaml", "There is no finished draft.", '"[bold]x[/bold] \\e[2J"')
    ours, theirs = os.openpty()
    subprocess.run([*COMMAND, "explain", "report"], stdout=theirs, check=True)
    assert b"[bold]x[/bold] \\x1b[2J" in os.read(ours, 65536)


def test_a_locale_that_is_not_utf8_changes_nothing(provider):
    files = {"é.json": action_file("accented")}
    loaded = provider(graph([action("a", "é", description="é 中"), terminal()]), files=files)
    environment = os.environ | {"LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = [*COMMAND, "-m", loaded.manifest, "evaluate", "main", "--facts", '{"é": "中"}', *JSON]
    printed = subprocess.run(words, env=environment, capture_output=True, check=True).stdout
    assert (
        json.loads(printed)
        == loaded.graph("main").evaluate(agent_graph.State({"é": "中"})).to_dict()
    )


def test_a_plain_evaluation_imports_nothing_heavy():
    words = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "evaluate", "report"]
    imported = subprocess.run(words, capture_output=True, text=True, check=True).stderr.split()
    assert not {"rich", "structlog", "jsonschema_rs", "pindakaas", "icu"} & set(imported)
