"""`init` and `import`."""

import os
import re

import pytest

import agent_graph
from agent_graph import State
from agent_graph.authoring.changeset import slug
from tests.support.logs import warnings_in
from tests.support.providers import EXAMPLES, edit, refused, snapshot, write_files


def step(id, *needs):
    return {"id": id, "command": f"do {id}", "dependsOn": list(needs)}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return agent_graph.init_provider("p", "My Team").parent


@pytest.mark.parametrize(
    ("name", "made"), [("My Team", "my-team"), ("..a..b_", "a-b"), ("É/x.y", "x.y")]
)
def test_slugs(name, made):
    assert slug(name) == made


def test_a_new_provider_passes_its_test_and_is_never_overwritten(home):
    assert agent_graph.load_skill(home / "skills/getting-started/SKILL.md").provider == "my-team"
    assert agent_graph.load(home / "provider.yaml").test(home / "tests").passed
    with refused("provider-target-exists"):
        agent_graph.init_provider(home, "again")


def test_a_workflow_keeps_its_dependencies(home, tmp_path):
    write_files(tmp_path, {"ci.json": {"steps": [step("Ship It", "a", "b"), step("a"), step("b")]}})
    agent_graph.import_workflow("ci.json", home)
    ci = agent_graph.load(home / "provider.yaml").graph("ci")
    done = {f"ci/{node}": "completed" for node in ("start", "a")}
    assert ci.route(State(outcomes=done)).node == "b"
    assert (
        ci.route(State(outcomes=done | {"ci/b": "completed"})).command_plan[0].command
        == "do Ship It"
    )


def test_scripts_and_skills_are_copied(home, tmp_path):
    write_files(tmp_path, {"a.py": "", "Tidy Up/SKILL.md": "Tidy.\n", "Tidy Up/deep/x.md": "x"})
    os.chmod("a.py", 0o755)
    agent_graph.import_scripts(["a.py"], home)
    agent_graph.import_skill("Tidy Up/SKILL.md", home)
    assert os.access(home / "scripts/imported-scripts/01-a.py", os.X_OK)
    assert (home / "skills/tidy-up/deep/x.md").read_text() == "x"
    assert (
        agent_graph.load_skill(home / "skills/tidy-up/SKILL.md").select().route().node
        == "use-skill"
    )
    assert (home / "IMPORT_REPORT.md").read_text().count("\n## ") == 2


@pytest.mark.parametrize(
    "graphs", ["graphs: [graphs/main.yaml] # é mine", "graphs:\n- graphs/main.yaml # é mine\n"]
)
def test_an_import_keeps_the_authors_comments(home, tmp_path, graphs):
    edit(home / "provider.yaml", "graphs:\n  - graphs/main.yaml", f"# début\n{graphs}")
    edit(home / "codes.yaml", "be done.\n", "be done. # also mine")
    write_files(tmp_path, {"a.sh": ""})
    agent_graph.import_scripts(["a.sh"], home)
    assert "# é mine" in (home / "provider.yaml").read_text()
    assert "# also mine" in (home / "codes.yaml").read_text()


@pytest.mark.parametrize(
    ("code", "steps", "name"),
    [
        ("workflow-invalid", [], "w"),
        ("workflow-step-duplicate", [step("a"), step("a")], "w"),
        ("workflow-step-id-collision", [step("a b"), step("A-B")], "w"),
        ("workflow-step-id-reserved", [step("Done")], "w"),
        ("workflow-dependency-missing", [step("a", "b")], "w"),
        ("workflow-cycle", [step("a", "b"), step("b", "a")], "w"),
        ("import-target-exists", [step("a")], "main"),
        ("id-invalid", [step("a")], "!!"),
        ("schema-invalid", [step("a" * 159)], "w"),  # found only once its files are written
    ],
)
def test_a_refused_import_leaves_the_provider_as_it_was(home, tmp_path, code, steps, name):
    write_files(tmp_path, {"w.json": {"steps": steps}})
    before = snapshot(home)
    with refused(code):
        agent_graph.import_workflow("w.json", home, graph=name)
    assert snapshot(home) == before


def left_out(home, caplog):
    """What the report and the warnings name, which is the same."""
    named = [f"{record.what}: {record.why}" for record in warnings_in(caplog)]
    assert re.findall(r"- Left out (.*)\.", (home / "IMPORT_REPORT.md").read_text()) == named
    return named


def test_each_field_that_a_workflow_loses_is_named(home, tmp_path, caplog):
    steps = [step("test") | {"efect": "read"}, step("ship") | {"needs": ["test"], "zone": 1}]
    write_files(tmp_path, {"w.json": {"env": {}, "steps": steps}})
    agent_graph.import_workflow("w.json", home)
    assert [re.findall("`(.*?)`", line) for line in left_out(home, caplog)] == [
        ["env"],
        ["steps[0].efect", "effect"],
        ["steps[1].needs", "dependsOn"],
        ["steps[1].zone"],
    ]


def test_an_import_that_loses_nothing_says_nothing_of_it(home, tmp_path, caplog):
    write_files(tmp_path, {"w.json": {"id": "w", "steps": [step("a")]}})
    agent_graph.import_workflow("w.json", home)
    assert warnings_in(caplog) == []
    assert "left out" not in (home / "IMPORT_REPORT.md").read_text().lower()


def import_skill(home, text):
    write_files(home.parent, {"tidy/SKILL.md": text})
    agent_graph.import_skill("tidy/SKILL.md", home)
    assert agent_graph.load_skill(home / "skills/tidy/SKILL.md").graph == "tidy"
    return (home / "skills/tidy/SKILL.md").read_bytes().decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rest",
    [
        "",
        "notes: |+\n  é\n\n# last\n",
        "metadata:\n    build: 007 # mine\n    deep:\n    - 1.0\nafter: 1\n",
        "metadata: &m\n  build: >\n    007\n",
        "metadata:\nafter: 1\n",
        "metadata: # none yet\n",
        "metadata:\n  agent-graph.entry: default\n",
    ],
)
def test_a_skill_keeps_its_lines_and_gains_the_binding(home, caplog, rest, newline):
    text = f"---\n# 注\nname: tidy\ndescription: As #12 asks\nversion: 1.10\n{rest}--- \nBody.\n"
    lines = text.replace("\n", newline).splitlines(keepends=True)
    written = import_skill(home, "".join(lines)).splitlines(keepends=True)
    assert [line for line in written if line in lines] == lines
    assert {line.endswith("\r\n") for line in written} == {newline == "\r\n"}
    assert all("agent-graph" in line or "metadata" in line for line in {*written} - {*lines})
    assert left_out(home, caplog) == []


@pytest.mark.parametrize(
    ("front", "kept", "lost"),
    [
        ("metadata: {build: 007} # mine", "{build: 007, ", None),
        ("metadata:\n  \u2028a: 1.10", "a: 1.10", None),
        ("metadata: {} # mine", "# mine", None),
        ("metadata: ~ # mine", "# mine", None),
        ("{name: tidy, version: 1.10}", "version: 1.10, ", None),
        ("metadata:\n  agent-graph.graph: old # mine", "# mine", '`agent-graph.graph: "old"`'),
        ("metadata: notes # mine", "# mine", '`metadata: "notes"`'),
        ("a: &a {b: 1}\nmetadata: *a", "b: 1", "the comments and layout"),
    ],
)
def test_what_the_binding_displaces_is_named(home, caplog, front, kept, lost):
    assert kept in import_skill(home, f"---\n{front}\n---\nBody.")
    assert [line.startswith(lost) for line in left_out(home, caplog)] == ([True] if lost else [])


@pytest.mark.parametrize(
    ("own", "text", "folder", "agrees"),
    [
        ("tidy", "---\nname: tidy\n---\n", "tidy", True),
        ("整理", "---\nname: 整理\n---\n", "整理", True),
        ("Tidy Up", "No front matter.", "tidy-up", True),
        ("整理", "No front matter.", "other", True),
        ("Tidy Up", "---\nname: tidy\n---\n", "tidy-up", False),
    ],
)
def test_a_skill_s_copy_is_named_after_its_own_folder(home, own, text, folder, agrees):
    write_files(home.parent, {f"{own}/SKILL.md": text})
    agent_graph.import_skill(f"{own}/SKILL.md", home, graph="other")
    assert agent_graph.load_skill(skill := home / "skills" / folder / "SKILL.md").graph == "other"
    assert (f"name: {folder}\n" in skill.read_text()) == agrees
    assert ("Agent Skills requires" not in (home / "IMPORT_REPORT.md").read_text()) == agrees


def test_every_skill_that_we_write_is_named_after_its_folder(home):
    skills = [*EXAMPLES.glob("*/skills/*/SKILL.md"), *home.glob("skills/*/SKILL.md")]
    assert len(skills) > 1
    for skill in skills:
        assert f"\nname: {skill.parent.name}\n" in skill.read_text()


def test_a_new_provider_declares_the_version_of_the_format(home):
    assert "compatibility:\n  agentGraph: ^0.3.0\n" in (home / "provider.yaml").read_text()


def test_each_file_that_a_skill_loses_is_named(home, tmp_path, caplog):
    folder = tmp_path / "tidy"
    write_files(folder, {".git/HEAD": "", "vendor/.git": "", "vendor/a": "", ".gitignore": ""})
    (folder / "empty").mkdir()
    (folder / "link").symlink_to("vendor")
    os.mkfifo(folder / "pipe")
    import_skill(home, "Tidy.")
    named = {line.split("`")[1] for line in left_out(home, caplog)}
    assert named == {".git", "vendor/.git", "empty", "link", "pipe"}
    copied = set(map(str, snapshot(home / "skills/tidy")))
    assert copied == {"SKILL.md", ".gitignore", "vendor", "vendor/a"}
