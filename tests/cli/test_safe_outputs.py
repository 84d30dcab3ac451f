"""No output replaces an input, or shows a private state to more people."""

import os
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import agent_graph

JSON = ("--format", "json")


@pytest.fixture
def files(weekly, command):
    command("run", "start", "report", "--state", "run.json")
    Path("facts.json").write_text("{}")
    Path("folder").mkdir()
    Path("folder/a.jsonl").write_text("{}\n")
    Path("soft").symlink_to("run.json")
    os.link("run.json", "hard")
    earlier = os.umask(0o022)
    yield weekly
    os.umask(earlier)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize(
    "words",
    [
        "explain --state run.json --html run.json",
        "explain --state run.json --html soft",
        "explain --state soft --html hard",
        "explain report --facts @facts.json --html facts.json",
        "draw --state run.json --output ./folder/../run.json",
        "draw report --input states.jsonl --output states.jsonl",
        "draw report --input folder --output folder/a.jsonl",
        "draw report --output graphs/report.yaml",
        "draw report --output resources/outline.md",
        "diff provider.yaml report --input states.jsonl --output states.jsonl",
        "validate --sarif provider.yaml",
        "check --sarif codes.yaml",
        "test --junit tests/1-new-week.yaml",
        "batch report --input states.jsonl --output states.jsonl",
        "batch report --input states.jsonl --summary --html states.jsonl",
        "batch report --input folder --output folder/a.jsonl",
        "batch report --input states.jsonl --output provider.yaml",
    ],
)
def test_an_output_is_never_an_input(files, command, words):
    before = contents()
    code = "batch-output-is-input" if words.startswith("batch") else "output-is-input"
    assert command(*words.split(), *JSON).error["code"] == code
    assert contents() == before


@pytest.mark.parametrize("words", ["draw report --input - --output states.jsonl", "batch report"])
def test_a_redirected_stream_is_a_file_too(files, words):
    before = contents()
    with open("states.jsonl") as read, open("states.jsonl", "a") as appended:
        done = subprocess.run(
            [sys.executable, "-m", "agent_graph_cli", *words.split()],
            stdin=read,
            stdout=appended,
            stderr=subprocess.PIPE,
            timeout=60,
        )
    assert b"output-is-input" in done.stderr
    assert contents() == before


def test_a_failure_is_not_reported_over_a_file_that_was_yet_to_be_read(files, command):
    Path("provider.yaml").write_text("[")
    before = contents()
    reports = ("--sarif", "graphs/report.yaml", "--junit", "tests/1-new-week.yaml")
    assert command("test", *reports, *JSON).error["code"] == "parse-failed"
    assert contents() == before


@pytest.mark.parametrize(("name", "earlier"), [("a.sarif", "cut sh"), ("a.json", '{"runs": []}')])
def test_a_failure_replaces_an_earlier_report(files, command, name, earlier):
    Path(name).write_text(earlier)
    command("validate", "-m", "absent.yaml", "--sarif", name)
    assert "file-missing" in Path(name).read_text()


@pytest.mark.parametrize(
    "words", ["test --sarif x --junit ./x", "batch report --input states.jsonl --output x --html x"]
)
def test_two_outputs_do_not_share_a_file(files, command, words):
    assert command(*words.split(), *JSON).error["code"] == "option-invalid"


@pytest.mark.parametrize("private", [0o600, 0o640, 0o644])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("run.json", "run checkpoint --state run.json --to made"),
        ("run.json", "run resume run.json --state made"),
        ("run.json", "explain --state run.json --html made"),
        ("run.json", "explain --state run.json --as-test made"),
        ("run.json", "draw --state run.json --output made"),
        ("facts.json", "run start report --facts @facts.json --state made"),
        ("states.jsonl", "batch report --input states.jsonl --output made"),
        ("states.jsonl", "batch report --input states.jsonl --html made"),
        ("folder/a.jsonl", "diff provider.yaml report --input folder --output made"),
    ],
)
def test_what_is_made_from_a_state_is_as_private(files, command, source, words, private):
    os.chmod(source, private)
    command(*words.split())
    assert (mode("made"), mode(source)) == (private, private)


def test_a_page_that_was_public_does_not_stay_so(files, command):
    Path("page.html").write_text("")
    os.chmod("run.json", 0o400)
    command("explain", "--state", "run.json", "--html", "page.html")
    assert mode("page.html") == 0o600


def test_a_shared_run_stays_shared_whatever_is_put_in_it(files, command):
    os.chmod("run.json", 0o664)
    os.chmod("facts.json", 0o600)
    assert command("run", "facts", "--state", "run.json", "--set", "@facts.json").status == 0
    assert mode("run.json") == 0o664


@pytest.mark.parametrize("is_member", [True, False])
def test_a_group_s_access_does_not_pass_to_another_group(files, monkeypatch, is_member):
    def refuse(*arguments):
        raise PermissionError

    try:
        os.chown("run.json", -1, group := os.getegid() + 1)
    except PermissionError:
        pytest.skip("needs a second group")
    os.chmod("run.json", 0o640)
    if not is_member:
        monkeypatch.setattr(os, "chown", refuse)
    agent_graph.RunFile("run.json").checkpoint("copy.json")
    expected = (0o640, group) if is_member else (0o600, os.getegid())
    for path in ("run.json", "copy.json"):
        assert (mode(path), os.stat(path).st_gid) == expected


def test_the_next_writer_removes_the_draft_of_one_that_was_killed(files, command):
    before = set(os.listdir())
    script = (
        "import os, agent_graph\n"
        "os.replace = lambda *paths: os.kill(os.getpid(), 9)\n"
        "agent_graph.RunFile('run.json').record('report/draft', 'failed')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    [draft] = set(os.listdir()) - before
    assert mode(draft) == 0o644
    command("run", "record", "report/draft", "completed", "--state", "run.json")
    assert set(os.listdir()) == before


OWNER, MEMBER, TEAM = 60001, 60002, 60003
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as other users")


@pytest.fixture
def open_run(report):
    """A Run in a folder that other users can reach, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        (file := agent_graph.RunFile(Path(folder, "run.json"))).start(report)
        file.record("report/draft", "failed")  # other users may be unable to import what it needs
        yield file


@contextmanager
def acting_as(user, group):
    os.setegid(group)
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


@needs_root
def test_a_change_by_root_leaves_a_private_run_to_its_owner(open_run):
    os.chown(open_run.path, OWNER, TEAM)
    os.chmod(open_run.path, 0o600)
    (lock := open_run.path.with_name(".run.json.lock")).unlink()
    open_run.record("report/draft", "partial")
    assert [(each.stat().st_uid, each.stat().st_gid) for each in (open_run.path, lock)] == [
        (OWNER, TEAM)
    ] * 2
    with acting_as(OWNER, TEAM):
        open_run.record("report/draft", "completed")
    assert open_run.read().state().outcomes == {"report/draft": "completed"}
    assert mode(open_run.path) == 0o600


@needs_root
def test_a_group_that_may_write_a_run_may_lock_it(open_run):
    os.chown(open_run.path, OWNER, TEAM)
    os.chmod(open_run.path, 0o660)
    for user, outcome in ((MEMBER, "partial"), (OWNER, "completed")):
        with acting_as(user, TEAM):
            open_run.record("report/draft", outcome)
        assert open_run.read().state().outcomes == {"report/draft": outcome}


def test_a_lock_follows_its_run_s_permissions(files):
    os.chmod("run.json", 0o664)
    agent_graph.RunFile("run.json").record("report/draft", "failed")
    assert mode(".run.json.lock") == 0o664
