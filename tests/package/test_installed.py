"""The product as it is shipped, away from the checkout, on the oldest and the newest Python."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import agent_graph
from cli.standalone.notices import notices

pytestmark = pytest.mark.package
OLDEST, NEWEST = "3.11", "3.14"
OURS = "{}.{}".format(*sys.version_info)
CHECKOUT = Path(__file__).parents[2]
SINGLE_FILE = CHECKOUT / "dist/agent-graph.pyz"
UV = Path(sys.executable).with_name("uv")
EXPLAIN = "explain", "report", "--node", "report/publish", "--html", "why.html"


@pytest.fixture(autouse=True)
def no_flags(monkeypatch, tmp_path):
    monkeypatch.delenv("CPPFLAGS", raising=False)
    monkeypatch.setenv("SHIV_ROOT", str(tmp_path / "unpacked"))


def result(words, *arguments):
    """The first line of JSON that the command prints, which may be its error."""
    run = subprocess.run([*words, "--format", "json", *arguments], capture_output=True)
    return json.loads((run.stdout or run.stderr).splitlines()[0])


def assert_works(words, report):
    result(words, "build")
    assert result(words, "-m", "dist/provider/manifest.json", "validate")["state"] == "valid"
    assert result(words, "route", "report") == report.route().to_dict()
    batch = "batch", "report", "--input", "states.jsonl", "--workers", "2"
    assert result(words, *batch)["id"] == "week-28"
    assert result(words, "test")["state"] == "passed"
    assert len(result(words, "schema", "list")["schemas"]) == 16


def new_environment(python, folder):
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python"


def install(installer, python, source):
    words = {
        "pip": [sys.executable, "-m", "pip", "--python", python, "install"],
        "uv": [UV, "pip", "install", "--python", python],
    }
    subprocess.run([*words[installer], "--quiet", source], check=True)


@pytest.mark.parametrize(
    ("version", "installer", "source"),
    [
        (OLDEST, "uv", f"git+{CHECKOUT.as_uri()}"),
        (NEWEST, "pip", f"git+{CHECKOUT.as_uri()}"),
        (NEWEST, "uv", CHECKOUT),
    ],
    ids=["oldest-uv-git", "newest-pip-git", "newest-uv-checkout"],
)
def test_an_install_from_source(tmp_path, report, python, version, installer, source):
    inside = new_environment(python(version), tmp_path / "env")
    install(installer, inside, source)
    assert_works([inside.with_name("agent-graph")], report)
    assert result([inside.with_name("agent-graph")], *EXPLAIN)["remedy"]
    where = "import agent_graph.batch.answerer as module; print(module.__file__)"
    assert subprocess.check_output([inside, "-c", where]).endswith(b".so\n")


def test_the_wheel_needs_no_compiler_and_no_other_durable_rules(tmp_path, report, monkeypatch):
    tag = f"{agent_graph.__version__}-cp{OURS.replace('.', '')}"
    (wheel,) = CHECKOUT.glob(f"dist/agent_graph_rules-{tag}-*.whl")
    archive = zipfile.ZipFile(wheel)
    assert all(name.startswith("agent_graph") for name in archive.namelist())
    assert b"Permission" in archive.read("agent_graph/evaluator/session/vendor/LICENSE")
    inside = new_environment(sys.executable, tmp_path / "env")
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "durable_rules_engine.py").write_text("raise ImportError('a broken build')")
    monkeypatch.setenv("CC", "false")
    install("pip", inside, wheel)
    assert_works([inside.with_name("agent-graph")], report)


def test_the_single_file_does_all_but_search_until_it_has_a_solver(tmp_path, report):
    words = [new_environment(sys.executable, tmp_path / "bare"), SINGLE_FILE]
    assert_works(words, report)
    explanation = result(words, *EXPLAIN)
    assert explanation["blockers"]
    assert not explanation.get("remedy")
    error = result(words, "check")["error"]
    assert error["code"] == "solver-missing"
    install("uv", words[0], error["message"].split()[-1])
    assert result(words, "check")["findings"]
    assert result(words, *EXPLAIN)["remedy"]


def test_the_single_file_says_which_python_it_needs(python):
    other = python(OLDEST if OURS == NEWEST else NEWEST)
    error = result([other, SINGLE_FILE], "validate")["error"]
    assert error["code"] == "python-unsupported"
    assert f"needs CPython {OURS} " in error["message"]
    assert not os.path.exists(os.environ["SHIV_ROOT"])


def test_all_in_the_single_file_has_a_notice_that_allows_commercial_use():
    archive = zipfile.ZipFile(SINGLE_FILE)
    text, names = archive.read("THIRD-PARTY-NOTICES.txt").decode(), set(archive.namelist())
    noticed = set()
    for record in (name for name in names if name.endswith(".dist-info/RECORD")):
        metadata = archive.read(record.replace("RECORD", "METADATA")).decode()
        title = (re.search(rf"^{key}: (\S+)", metadata, re.M)[1] for key in ("Name", "Version"))
        assert f"=\n{' '.join(title)}\n" in text
        lines = archive.read(record).decode().splitlines()
        noticed |= {f"site-packages/{line.rsplit(',', 2)[0]}" for line in lines}
    assert {name for name in names if name.startswith("site-packages/")} <= noticed
    assert "Mozilla Public License" in text
    assert "--- agent_graph/evaluator/session/vendor/LICENSE" in text
    assert not [name for name in names if "pysolvers" in name]
    # The GPL speaks of "noncommercial distribution" only as one way to offer the source.
    forbidding = r"non-?commercial(?!\s+distribution)|research\s+purposes|not\s+for\s+commercial"
    assert not re.search(forbidding, text, re.I)


def test_a_package_that_states_no_licence_is_not_packed(tmp_path):
    (tmp_path / "odd-1.dist-info").mkdir()
    (tmp_path / "odd-1.dist-info/METADATA").write_text("Name: odd\nVersion: 1\nLicense: UNKNOWN\n")
    with pytest.raises(SystemExit, match="odd states no licence"):
        notices(tmp_path)
