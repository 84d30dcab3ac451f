"""What `build` refuses to ship, and how CI tells two Providers apart."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.providers import EXAMPLES, write_files

JSON = ("--format", "json")
TOKEN = "ghp_" + "a1" * 18


@pytest.mark.parametrize(
    ("path", "content", "code", "key"),
    [
        (".env", "MODE=demo", "stray-file-shipped", ".env"),
        ("lib/.git/config", "[core]", "stray-file-shipped", "lib/.git"),
        ("my notes.md", f"one\n{TOKEN}", "credential-found", "my notes.md"),
    ],
)
def test_a_secret_is_shipped_only_if_it_is_allowed(weekly, command, path, content, code, key):
    write_files(weekly / "skills/report", {path: content})
    flag = f"{code}@skills/report/{key}"
    for allowed in ((), ("--allow", f"{code}@skills/report/other")):
        error = (printed := command("build", "out", *allowed, *JSON)).error
        assert (error["code"], flag in error["message"]) == (code, True)
        assert TOKEN not in printed.err + command("build", "out").err
        assert not Path("out").exists()
    assert command("build", "out", "--allow", flag).status == 0
    assert Path("out/skills/report", path).exists()


def test_what_is_not_shipped_or_not_secret_stops_no_build(weekly, command):
    harmless = {".env": TOKEN, "tests/notes.yaml": TOKEN, "skills/report/a.md": "/home/ann/bin/x"}
    write_files(weekly, harmless)
    assert command("build", "out").status == 0


def test_a_bundle_without_the_policy_is_that_of_a_provider_that_has_none(weekly, command):
    plain = command("build", "plain", *JSON).json
    policy = {"schema": "agent-graph.policy.v1", "facts": "facts.json"}
    write_files(weekly, {"provider.policy.yaml": json.dumps(policy), "facts.json": "{}"})
    listed = {file["path"] for file in command("build", "whole", *JSON).json["files"]}
    assert listed >= {"provider.policy.yaml", "facts.json"}
    assert command("build", "whole", "--without-policy", *JSON).json == plain


@pytest.mark.parametrize("name", ["validate", "test", "check", "verify"])
def test_each_provider_of_a_repository_has_its_own_category(tmp_path, monkeypatch, command, name):
    def category(folder, *options):
        monkeypatch.chdir(tmp_path / folder)
        command(name, *options, "--sarif", tmp_path / "out.sarif")
        return json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["automationDetails"][
            "id"
        ]

    (tmp_path / ".git").mkdir()
    shutil.copytree(EXAMPLES / "db-migration", tmp_path / "a")
    shutil.copytree(EXAMPLES / "weekly-report", tmp_path / "b")
    expected = [f"agent-graph/{name}/{each}/provider.yaml/" for each in "ab"]
    assert [category("a"), category("b")] == expected
    assert category(".", "-m", "b/provider.yaml") == expected[1]
    (tmp_path / "a/provider.yaml").write_text("[")
    assert category(".", "-m", "a/provider.yaml") == expected[0]
