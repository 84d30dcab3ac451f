"""The release checklist. Fake credentials are in pieces, so that no scanner stops at this file."""

import shutil
import subprocess

import pytest

import agent_graph
from agent_graph.analysis.release import CREDENTIALS, HOME_PATHS, lines_with
from tests.support.providers import (
    EXAMPLES,
    action,
    edit,
    equals,
    graph,
    refused,
    terminal,
    write_files,
    write_provider,
)

SKILL = "skills/report/SKILL.md"
FILLER = "a1B2c3" * 6
TOKEN = "ghp" + "_" + FILLER


def errors(manifest="provider.yaml"):
    findings = agent_graph.load(manifest).check(release=True).findings
    return [
        (each.code, each.node, int(each.source.rpartition(":")[2]))
        for each in findings
        if each.severity == "error"
    ]


@pytest.mark.parametrize(
    "pieces",
    [
        ("GH_TOKEN=ghp", "_", FILLER),
        ('"first\\ngithub', "_pat_", FILLER),
        ("glpat", "-", FILLER),
        ("key: AK", "IA", "Q2" * 8),
        ("xox", "b-1234567890-", FILLER),
        ("sk-", "ant-api03-", FILLER),
        ("Bearer ey", f"J{FILLER}.ey", f"J{FILLER}.{FILLER}"),
        ("-----BEGIN ", "PRIVATE KEY-----"),
        ("-----BEGIN OPENSSH ", "PRIVATE KEY-----"),
        ("-----BEGIN PGP ", "PRIVATE KEY BLOCK-----"),
        ("postgres://app:", "pa%40ss!", "@db/app"),
        ("redis://:", "1234", "@cache"),
        ("https://${USER}:", "letmein", "@example.com"),
    ],
)
def test_a_credential(pieces):
    assert [line for line, _ in lines_with(CREDENTIALS, "\n" + "".join(pieces))] == [2]


@pytest.mark.parametrize(
    "text",
    [
        "/home/someone/bin/tool",
        "cd /Users/someone",
        "#!/home/some.one/venv/bin/python",
        "PATH=/bin:/root/.local/bin",
        "cc -I/home/someone/include",
        "run >/home/someone/log",
        "file:///home/someone/notes.md",
        "/mnt/c/Users/someone/work",
        '"\\/home\\/someone\\/x"',
        '"one\\n/home/someone/x"',
        "C:\\Users\\Some One\\tool.exe",
        '"c:\\\\users\\\\someone"',
        "D:/Users/someone/x",
    ],
)
def test_a_home_path(text):
    assert [line for line, _ in lines_with(HOME_PATHS, f"{text}\n\n{text} {text}")] == [1, 3]


@pytest.mark.parametrize(
    "text",
    [
        "a token starts with ghp_ or sk-ant-",
        f"task-{FILLER}",
        f"sha256:{'ab12' * 16}",
        "-----BEGIN PUBLIC KEY-----",
        "ssh://git@example.com:22/r and git@example.com:r",
        "https://bot:${TOKEN}@example.com https://bot:$TOKEN@example.com",
        "https://bot:<password>@example.com https://bot:****@example.com",
        "https://bot:${TOKEN:-none}@example.com https://%s:%s@example.com",
        "http://localhost:8080?to=someone@example.com",
        '["http://localhost:80","someone@example.com"]',
        "docker://alpine:3.20@sha256:ab12",
        "https://example.com/home/someone/x https://home/someone/x",
        "src/home/page/x ./Users/list/x ${DIR}/home/someone/x",
        "~/bin $HOME/bin /home/$USER/bin /home/<name>/bin C:\\Users\\%USERNAME%\\x",
        "/Users/Shared/x C:\\Users\\Public\\x",
        "GET /Users/123 /home/index.html #/root/items",
    ],
)
def test_what_only_looks_like_one(text):
    assert [*lines_with(CREDENTIALS, text), *lines_with(HOME_PATHS, text)] == []


@pytest.mark.parametrize(
    "manifest", sorted(EXAMPLES.glob("*/provider.yaml")), ids=lambda p: p.parent.name
)
def test_the_examples_are_fit_for_release(manifest):
    assert errors(manifest) == []


def test_it_reads_what_is_shipped_and_the_cases_and_nothing_else(weekly, monkeypatch):
    files = {
        "skills/report/wide.txt": f"one\r\n{TOKEN}".encode("utf-16"),
        "skills/report/tool.bin": b"\xff\0/home/someone/tool.c\0",
        "tests/deep/case.yaml": f"#\n#\n# {TOKEN}",
        "unreached.md": TOKEN,
    }
    write_files(weekly, files)
    monkeypatch.chdir(weekly.parent)
    assert errors(weekly / "provider.yaml") == [
        ("machine-path", "skills/report/tool.bin", 1),
        ("credential-found", "skills/report/wide.txt", 2),
        ("credential-found", "tests/deep/case.yaml", 3),
    ]
    provider = agent_graph.load(weekly / "provider.yaml")
    assert provider.check().passes()
    allowed = provider.check(release=True).allowing("machine-path", "credential-found@tests/x.yaml")
    assert not allowed.passes()
    assert allowed.allowing(*(f"credential-found@{name}" for name in files)).passes()


def test_no_finding_shows_a_secret(tmp_path, command):
    nodes = [action("a", satisfiedBy=equals("key", TOKEN)), action("b", "external"), terminal()]
    nodes[1]["requiresFacts"] = equals("key", TOKEN)
    check = "-m", write_provider(tmp_path, graph(nodes)), "check", "--release"
    printed = command(*check, "--format", "json", "--sarif", tmp_path / "out.sarif")
    assert {"credential-found", "external-effect-ungated"} <= {
        each["code"] for each in printed.json["findings"]
    }
    assert FILLER not in printed.out + command(*check).out + (tmp_path / "out.sarif").read_text()


def test_stray_files(weekly):
    names = ".git/HEAD", ".git/refs/main", ".pijul/config", ".sl/store", "a/.env", ".env.local"
    harmless = ".env.example", ".gitignore", ".github/notes.md", "example.env", "env.md"
    write_files(weekly / "skills/report", dict.fromkeys(names + harmless, ""))
    assert errors() == [
        ("stray-file-shipped", f"skills/report/{name}", 1)
        for name in (".env.local", ".git", ".pijul", ".sl", "a/.env")
    ]


@pytest.mark.parametrize("name", [".netrc", ".pgpass", ".envrc", "prod.env"])
def test_well_known_files_of_secrets_are_not_built(weekly, name):
    write_files(weekly / "skills/report", {name: "hunter2"})
    with refused("stray-file-shipped"):
        agent_graph.load().build()


def test_a_file_that_only_its_owner_may_read_is_a_stray(weekly):
    write_files(weekly, {"skills/report/login.txt": "hunter2"})
    (weekly / "skills/report/login.txt").chmod(0o600)
    assert errors() == [("stray-file-shipped", "skills/report/login.txt", 1)]
    (weekly / "skills/report/SKILL.md").chmod(0o600)  # as under a umask of 077
    assert errors() == []


def test_what_git_ignores_is_a_stray(weekly, tmp_path):
    names = "login 名.txt", "cache/a", "cache/b", "added.txt", "kept.md"
    write_files(weekly / "skills/report", dict.fromkeys(names, "hunter2"))
    (tmp_path / ".gitignore").write_text("*.txt\ncache/\n")
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    subprocess.run(["git", "add", "--force", "skills/report/added.txt"], check=True)
    strays = ["skills/report/cache", "skills/report/login 名.txt"]
    assert errors() == [("stray-file-shipped", path, 1) for path in strays]
    assert agent_graph.load().build(allow=[f"stray-file-shipped@{path}" for path in strays]).digest


@pytest.mark.parametrize("pattern", ["*", "weekly report/", "skills/"])
def test_a_skill_that_git_ignores_as_a_whole_has_no_strays(weekly, tmp_path, pattern):
    write_files(tmp_path, {".gitignore": pattern, "weekly report/skills/report/notes.md": ""})
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert errors() == []


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("graph: report", "graph: reprot", 6),
        ("entry: default", "entry: other", 7),
        ("entry: default", "entry: ''", 7),
        ("../../provider.yaml", "../../../weekly report/provider.yaml", 5),
        ("../../provider.yaml", "/srv/provider.yaml", 5),
        ("../../provider.yaml", "../../codes.yaml", 5),
        ("name: ", "name: a: ", 2),
        ("../../provider.yaml", "../.././manifest.json", None),
        ("path:../../provider.yaml", "provider:example/weekly-report", None),
        ("metadata:", "other:", None),
    ],
)
def test_a_binding(weekly, old, new, line):
    edit(weekly / SKILL, old, new)
    assert errors() == ([("skill-binding-broken", SKILL, line)] if line else [])


def test_a_bundle_renames_the_manifest(weekly):
    (weekly / "provider.yaml").rename("weekly.yaml")
    assert errors("weekly.yaml") == []
    edit(weekly / SKILL, "provider.yaml", "weekly.yaml")
    assert errors("weekly.yaml") == [("skill-binding-broken", SKILL, 5)]


def test_a_skill_may_bring_a_provider_of_its_own(weekly):
    inner = agent_graph.init_provider("skills/report/inner", "inner").parent
    assert errors() == []
    shutil.rmtree(inner / "graphs")
    assert [code for code, _, _ in errors()] == ["skill-binding-broken"]


def test_an_execution_graph_has_no_release():
    with refused("operation-unsupported"):
        agent_graph.load(EXAMPLES / "support-desk/desk.json").check(release=True)
