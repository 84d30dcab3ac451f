"""`batch --check-facts` makes a line whose facts do not fit an error, and changes no other."""

import json

import pytest

LINES = b"""{"id": 1, "facts": {"report": {"digest": "d"}}}
{"id": 2, "facts": {"report": {"digest": "d", "approved": "yes"}}}

{"id": 4}
{"id": 5, "facts": {"report": {"digest": "d", "approved": null}}}
"""


@pytest.fixture
def with_schema(weekly, command):
    (weekly / "facts.json").write_text(command("inspect", "facts", "--as-schema").out)
    (weekly / "provider.policy.yaml").write_text("schema: agent-graph.policy.v1\nfacts: facts.json")


@pytest.mark.parametrize(
    ("options", "refused"),
    [([], [2, 5]), (["--no-cache"], [2, 5]), (["--workers", 2], [2, 5]), (["--drop-nulls"], [2])],
)
def test_only_the_lines_that_do_not_fit_are_errors(with_schema, command, options, refused):
    plain, checked = (
        command("batch", "report", *options, *more, stdin=LINES) for more in ([], ["--check-facts"])
    )
    assert (plain.status, checked.status) == (0, 1)
    for before, after in zip(plain.out.splitlines(), checked.out.splitlines(), strict=True):
        if (answer := json.loads(after))["id"] in refused:
            assert answer["error"]["code"] == "facts-invalid"
            assert "report.approved" in answer["error"]["message"]
        else:
            assert after == before


def test_a_line_that_does_not_fit_is_counted_nowhere_else(with_schema, command):
    words = "batch", "report", "--check-facts", "--summary", "--format", "json"
    lines = LINES.splitlines(keepends=True)
    every, fitting = (command(*words, stdin=each).json for each in (LINES, lines[0] + lines[3]))
    assert every["errors"] == 2
    assert (every["byStatus"], every["nodes"]) == (fitting["byStatus"], fitting["nodes"])


def test_with_no_schema_nothing_is_passed_as_checked(weekly, command):
    printed = command("batch", "report", "--check-facts", "--format", "json", stdin=LINES)
    assert printed.error["code"] == "option-invalid"
