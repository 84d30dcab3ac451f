"""`init` and `import`."""

import os

import pytest

import agent_graph
from agent_graph import State
from agent_graph.authoring.slugs import slug
from tests.support.providers import edit, refused, snapshot, write_files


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
    edit(home / "codes.yaml", "done yet.\n", "done yet. # also mine")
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
