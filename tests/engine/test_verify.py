"""`verify` says "proved" just when trying every state does."""

import json
import random
import shutil
from itertools import combinations
from xml.etree import ElementTree

import psutil
import pytest
from jsonschema import Draft202012Validator

import agent_graph
from agent_graph.formats.files.document import read_document
from tests.support import model
from tests.support.command import eventually, start
from tests.support.every_state import every_state, small_graphs
from tests.support.providers import (
    EXAMPLES,
    action,
    call,
    edit,
    equals,
    exists,
    gate,
    graph,
    proven_chain,
    refused,
    terminal,
    write_files,
)
from tests.support.random_graphs import random_condition, seeds, state_keys


def properties_file(*properties, graph="main", **more):
    named = [{"name": f"p{at}", **each} for at, each in enumerate(properties)]
    return {"schema": "agent-graph.properties.v1", "graph": graph, "properties": named, **more}


def verified(loaded, *properties, file={}, **options):  # noqa: B006
    write_files(folder := loaded.manifest.parent, {"p.json": properties_file(*properties, **file)})
    return loaded.verify(folder / "p.json", **options).results


def sought(claim):
    return (
        claim.get("never")
        or claim.get("possible")
        or {"all": [claim["when"]], "not": claim["then"]}
    )


@pytest.mark.parametrize("seed", seeds(40))
def test_it_agrees_with_trying_every_state(provider, seed):
    graphs, rng = small_graphs(seed), random.Random(seed)
    names = list(state_keys(graphs)), ["ship"] if "'authority'" in str(graphs) else []
    forms = [["never"], ["possible"], ["when", "then"]] * 10
    claims = [{field: random_condition(rng, *names) for field in form} for form in forms]
    graphs["main"]["entrypoints"]["side"] = rng.choice(graphs["main"]["nodes"])["id"]
    file = rng.choice([{}, {}, {"entry": "side"}])
    file |= rng.choice([{}, {"assume": random_condition(rng, *names, 1)}])
    assumed = file.get("assume", {})
    world = [
        (state, model.evaluate(graphs, state, entry=entry))
        for state in every_state(graphs)
        for entry in (["side"] if "entry" in file else ["default", "side"])
    ]
    world = [each for each in world if model.meets(assumed, *each)]

    def happens(condition):
        return any(model.meets(condition, *each) for each in world)

    results = verified(provider(*graphs.values()), *claims, file=file)
    for claim, result in zip(claims, results, strict=True):
        is_found = happens(sought(claim))
        expected = "proved" if is_found == ("possible" in claim) else "violated"
        assert result.result == (expected if happens(claim.get("when", {})) else "vacuous"), claim
        assert (result.state is not None) == is_found
        if is_found:
            state = result.state.to_dict()
            seen = model.evaluate(graphs, state, entry=result.entry)
            assert model.meets({"all": [assumed, sought(claim)]}, state, seen)


@pytest.fixture
def migration(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "db-migration", tmp_path / "migration"))
    return tmp_path / "migration"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("migrate", "{from: review, to: staging, kind: gatedBy}", "{from: lint, to: staging}"),
        (
            "migrate",
            "{from: approve, to: production, kind: gatedBy}",
            "{from: staging, to: production}",
        ),
        ("migrate", "to: staging, kind: gatedBy", "to: staging, outcomes: [completed, skipped]"),
        ("migrate", "  - id: review\n", "  - id: review\n    join: any\n"),
        ("migrate", "{id: review, prompt", "{id: review, authority: x, delegatable: true, prompt"),
        ("rollout", "outcomes: [failed, unverified]", "outcomes: [unverified]"),
    ],
)
def test_the_examples_properties_catch_dangerous_edits(migration, file, old, new):
    assert agent_graph.load().verify().passed
    edit(migration / f"graphs/{file}.yaml", old, new)
    assert "violated" in {each.result for each in agent_graph.load().verify().results}


def test_a_fact_that_the_graph_does_not_read_is_still_bound_to_its_parent(provider):
    loaded = provider(graph([action("a", requiresFacts=equals("x", "text")), terminal()]))
    absent = ({"fact": exists(path, False)[0]} for path in ("x.y", "z"))
    below, apart = verified(
        loaded, *({"when": {"offered": "main/a"}, "then": each} for each in absent)
    )
    assert (below.result, apart.result) == ("proved", "violated")
    assert apart.state.facts == {"x": "text", "z": "<any value>"}


def test_out_of_budget_nothing_is_proved(provider):
    claims = {"never": {"status": "error"}}, {"possible": {"status": "complete"}}
    results = verified(provider(proven_chain(3)), *claims, budget=1e-9)
    assert [each.result for each in results] == ["unknown", "unknown"]


@pytest.mark.parametrize(
    ("written", "code", "says"),
    [
        (properties_file({"never": {"not": {"reached": "a"}}}), "node-missing", '"main/a"?'),
        (properties_file({"never": {"outcome": {"main/b": "failed"}}}), "node-missing", "p.json:"),
        (
            properties_file({"never": {"any": [{"offerd": "main/a"}]}}),
            "schema-invalid",
            '"offered"?',
        ),
        (properties_file({"never": {"status": ["bloked"]}}), "schema-invalid", '"blocked"?'),
        (properties_file({"never": {"fact": {"path": "a"}}}), "schema-invalid", "equals"),
        (properties_file({"never": {"offered": "main/done"}}), "condition-invalid", "terminal"),
        (properties_file({"never": {"immediate": "main/c"}}), "condition-invalid", "no action"),
        (properties_file({"never": {"authority": "shipp"}}), "condition-invalid", '"ship"?'),
        (properties_file({"never": {}}, assume={"authority": "x"}), "condition-invalid", "p.json:"),
        (properties_file({"never": {}}, assume=[]), "schema-invalid", "must be a map"),
        (properties_file({"never": None}), "schema-invalid", "must be a map"),
        (properties_file({"when": {}}), "schema-invalid", 'needs the field "then"'),
        (properties_file({"never": {}, "possible": {}}), "schema-invalid", '"possible" is not'),
        (properties_file({"never": {}}, graph="mian"), "graph-missing", '"main"?'),
        (properties_file({"never": {}}, entry="defualt"), "entry-missing", '"default"?'),
        (properties_file(), "properties-missing", "holds no property"),
    ],
)
def test_a_faulty_file_is_refused(provider, tmp_path, written, code, says):
    write_files(tmp_path, {"properties/p.json": written})
    main = graph([action("a"), gate("g", "ship"), call("c", "empty"), terminal()])
    with refused(code) as caught:
        provider(main, graph([terminal()], id="empty")).verify(tmp_path / "properties")
    assert says in caught.value.message


def test_the_command_explains_a_counterexample(migration, command):
    printed = command("verify", "questions.yaml", "--junit", "out.xml")
    assert printed.status == 1
    assert "The primary Route is write" in printed.out
    cases = ElementTree.parse("out.xml").iter("testcase")
    assert [case.find("failure") is None for case in cases] == [True, False]
    assert command("verify", "--format", "json").json["state"] == "passed"
    for budget in ("0", "soon", "nan"):
        assert (
            command("verify", "--budget", budget, "--format", "json").error["code"]
            == "option-invalid"
        )


def test_the_command_says_what_it_covered_and_assumed(migration, command):
    edit(
        migration / "graphs/migrate.yaml", "default: write", "default: write\n  hotfix: production"
    )
    edit(migration / "questions.yaml", "properties:", "assume: {status: actionable}\nproperties:")
    lines = command("verify", "questions.yaml").out.splitlines()
    assert lines[0].startswith("migrate, from entries default and hotfix, in every state that")
    assert lines[0].endswith('meets {"status":"actionable"}:')
    assert lines[3] == "  from entry hotfix, in the state {}"
    first = command("verify", "questions.yaml", "--format", "json").json["results"][0]
    assert (first["entry"], first["entries"]) == ("hotfix", ["default", "hotfix"])
    assert first["assumed"] == {"status": "actionable"}


def test_the_published_schema_takes_what_we_take(migration):
    validator = Draft202012Validator(json.loads(agent_graph.schema_path("properties").read_text()))
    assert validator.is_valid(read_document("properties/safety.yaml").value)
    assert not validator.is_valid(properties_file({"never": {"not": {"all": [{"offerd": "a"}]}}}))
    assert "properties" not in agent_graph.schema_paths()


def pigeonholes(holes):
    """One pigeon too many: no state meets it, and a solver needs ages to prove that."""
    sits = [
        [{"fact": exists(f"{bird}-{hole}")[0]} for hole in range(holes)]
        for bird in range(holes + 1)
    ]
    apart = (
        {"not": {"all": list(two)}}
        for hole in zip(*sits, strict=True)
        for two in combinations(hole, 2)
    )
    return {"never": {"all": [*({"any": each} for each in sits), *apart]}}


@pytest.mark.slow
def test_a_hard_property_leaves_time_for_the_others(provider):
    easy = {"never": {"status": "error"}}
    results = verified(provider(proven_chain(2)), pigeonholes(14), easy, budget=4)
    assert [each.result for each in results] == ["unknown", "proved"]


@pytest.mark.slow
def test_a_search_obeys_sigterm(provider, tmp_path):
    write_files(tmp_path, {"p.json": properties_file(pigeonholes(14))})
    manifest = provider(proven_chain(2)).manifest
    with start("-m", manifest, "verify", tmp_path / "p.json", "--budget", 600) as process:
        eventually(lambda: psutil.Process(process.pid).cpu_times().user > 3)
        process.terminate()
        assert process.wait(timeout=60) == 130


def test_a_file_that_links_reach_twice_counts_once(migration, weekly):
    """As in a mounted ConfigMap, where each name is a link into a hidden folder."""
    for root, name, count in ((migration, "properties", 9), (weekly, "tests", 7)):
        (folder := root / name).rename(root / "moved")
        folder.mkdir()
        (root / "moved").rename(folder / "..version")
        (folder / "..data").symlink_to("..version")
        for file in (folder / "..version").iterdir():
            (folder / file.name).symlink_to(f"..data/{file.name}")
        provider = agent_graph.load(root / "provider.yaml")
        assert len((provider.test if name == "tests" else provider.verify)(folder).results) == count
