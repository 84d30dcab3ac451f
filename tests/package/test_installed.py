"""The product as it is shipped, away from the checkout, on the oldest and the newest Python."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pandas
import pytest

import agent_graph
from cli.standalone.pack import notices
from tests.support.serving import Server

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
    facts = {"名称": 1, "最新": 2, "é": 3}
    evaluation = result(words, "evaluate", "report", "--facts", json.dumps(facts))
    assert evaluation["revision"] == report.evaluate({"facts": facts}).revision
    assert result(words, "test")["state"] == "passed"
    assert len(result(words, "schema", "list")["schemas"]) == 16
    stored = "--store", "runs.db"
    id = result(words, "run", "start", "report", *stored)["id"]
    assert result(words, "runs", "claim", "--by", "worker", *stored)["id"] == id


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
    where = "import agent_graph.kernel.native as module; print(module.__file__)"
    assert subprocess.check_output([inside, "-c", where]).endswith(b".so\n")


def test_with_no_compiler_the_build_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    words = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert "apt install gcc python3-dev" in ended.stderr
    assert "Traceback" not in ended.stderr


def built_wheel():
    tag = f"{agent_graph.__version__}-cp{OURS.replace('.', '')}"
    (wheel,) = CHECKOUT.glob(f"dist/agent_graph_rules-{tag}-*.whl")
    return wheel


def test_the_wheel_needs_no_compiler_and_no_other_durable_rules(tmp_path, report, monkeypatch):
    archive = zipfile.ZipFile(wheel := built_wheel())
    assert all(name.startswith("agent_graph") for name in archive.namelist())
    assert b"Permission" in archive.read("agent_graph/evaluator/session/vendor/LICENSE")
    inside = new_environment(sys.executable, tmp_path / "env")
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "durable_rules_engine.py").write_text("raise ImportError('a broken build')")
    monkeypatch.setenv("CC", "false")
    install("pip", inside, wheel)
    assert_works([inside.with_name("agent-graph")], report)


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
@pytest.mark.parametrize("system", ["apple-darwin", "manylinux_2_28", "unknown-linux-musl"])
def test_every_dependency_has_a_wheel(monkeypatch, system, processor, version):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "13.0")
    needed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    words = [UV, "pip", "compile", "-", "--only-binary", ":all:", "--python-version", version]
    words += ["--no-python-downloads", "--python-platform", f"{processor}-{system}"]
    resolved = subprocess.check_output(words, input="\n".join(needed), text=True)
    assert "cerberus==" in resolved


def test_parquet_needs_no_pandas(tmp_path, report):
    inside = new_environment(sys.executable, tmp_path / "env")
    install("uv", inside, f"{built_wheel()}[tables]")
    assert subprocess.run([inside, "-c", "import pandas"], capture_output=True).returncode
    table = pandas.DataFrame({"at": [pandas.Timestamp(1_769_851_800_123_456_789, tz="UTC")]})
    table.assign(tier="1").to_parquet("parts", partition_cols=["tier"])
    words = [inside.with_name("agent-graph"), "batch", "report", "--rows-are-facts"]
    facts = {"at": "2026-01-31T09:30:00.123456789+00:00", "tier": "1"}
    words += ["--input", "parts"]
    assert result(words)["evaluation"] == report.evaluate({"facts": facts}).to_dict()
    subprocess.run([*words, "--output", "answers.parquet"], check=True)
    assert list(pandas.read_parquet("answers.parquet")["status"]) == ["actionable"]


def test_the_extra_serve_is_all_that_the_service_needs(tmp_path, report):
    inside = new_environment(sys.executable, tmp_path / "bare")
    install("uv", inside, built_wheel())
    words = [inside.with_name("agent-graph")]
    result(words, "run", "start", "report", "--store", "runs.db")
    assert result(words, "serve", "--store", "runs.db")["error"]["code"] == "serve-missing"
    install("uv", inside, f"{built_wheel()}[serve]")
    with Server(tmp_path / "log", Path("runs.db").absolute(), program=words) as server:
        operator = server.client(server.announced["token"])
        assert "1 offered" in operator.get("/").text
        assert operator.get("/openapi.json").json()["openapi"].startswith("3.1")


def test_the_single_file_works_and_searches(tmp_path, report):
    words = [new_environment(sys.executable, tmp_path / "bare"), SINGLE_FILE]
    assert_works(words, report)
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
    assert "Built in: pindakaas-cadical" in text
    assert "--- agent_graph/formats/identity/LICENSE-Unicode" in text
    terms = " ".join(re.findall(r"^Built in: \S+ \S+ \((.*?)\), by", text, re.M))
    for name in set(re.findall(r"[\w.-]+", terms)) - {"AND", "OR", "WITH"}:
        assert re.search(rf"^The licence {name}\n\n\s*\S", text, re.M)
    assert "The licence Unicode-3.0" in text
    # A public-domain dedication allows "any purpose, commercial or non-commercial".
    forbidding = r"(?<!commercial or )non-?commercial|research\s+purposes|not\s+for\s+commercial"
    assert not re.search(forbidding, text, re.I)


@pytest.mark.parametrize(
    ("licence", "says"), [("UNKNOWN", "odd states no licence"), ("Odd-1.0", "no text of")]
)
def test_a_package_without_a_known_licence_is_not_packed(tmp_path, licence, says):
    (folder := tmp_path / "odd-1.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: odd\nVersion: 1\nLicense: {licence}\n")
    with pytest.raises(SystemExit, match=says):
        notices(tmp_path, {})
