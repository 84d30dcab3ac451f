"""Building, verifying and moving bundles, and binding Skills."""

import json
import os
import subprocess
import sys

import pytest

import agent_graph
from agent_graph.formats.identity.canonical import digest_of_bytes
from agent_graph.providers.bundles import build as building
from agent_graph.providers.bundles.manifest import bundle_digest
from tests.support.providers import edit, refused, snapshot, write_files

SKILL = "skills/report/SKILL.md"


@pytest.fixture
def bundle(weekly):
    agent_graph.load().build("out")
    return weekly / "out"


def tamper(bundle, change, *, resign=True):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest, bundle)
    if resign:
        manifest["digest"] = bundle_digest(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def list_a_stray_file(manifest, bundle):
    (bundle / "stray").write_bytes(b"")
    manifest["files"].append({"path": "stray", "digest": digest_of_bytes(b"")})


def break_the_graph(manifest, bundle):
    edit(file := bundle / "graphs/report.yaml", "to: publish", "to: nowhere")
    for item in manifest["files"] + manifest["graphs"]:
        if item["path"] == "graphs/report.yaml":
            item["digest"] = digest_of_bytes(file.read_bytes())


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("schema-invalid", lambda m, _: m.pop("files")),
        ("bundle-file-duplicate", lambda m, _: m["files"].append(m["files"][0])),
        ("file-missing", lambda _, b: (b / "codes.yaml").unlink()),
        ("bundle-file-digest-mismatch", lambda _, b: edit(b / "codes.yaml", "Nobody", "No one")),
        ("bundle-catalog-mismatch", lambda m, _: m["graphs"][0].update(digest=m["digest"])),
        ("bundle-provider-unlisted", lambda m, _: m.update(providerManifest="other.yaml")),
        ("bundle-provider-mismatch", lambda m, _: m["provider"].update(version="2.0.0")),
        ("graph-edge-node-missing", break_the_graph),
        ("bundle-catalog-mismatch", lambda m, _: m["actions"].pop()),
        ("bundle-catalog-mismatch", lambda m, _: m["resources"][0].update(id="other")),
        ("bundle-files-mismatch", list_a_stray_file),
        ("bundle-files-mismatch", lambda _, b: (b / "skills/report/added.md").touch()),
        ("bundle-dependencies-mismatch", lambda m, _: m["graphDependencies"]["report"].append("x")),
    ],
)
def test_a_bundle_that_was_tampered_with_and_signed_again(bundle, code, change):
    tamper(bundle, change)
    with refused(code):
        agent_graph.load(bundle / "manifest.json")


def test_a_manifest_that_was_not_signed_again(bundle):
    tamper(bundle, lambda m, _: m["actions"].pop(), resign=False)
    with refused("bundle-digest-mismatch"):
        agent_graph.load(bundle / "manifest.json")


def test_two_builds_give_the_same_bytes_and_keep_permissions(weekly, bundle):
    (weekly / SKILL).chmod(0o750)
    agent_graph.load().build("again")
    assert snapshot(weekly / "again") == snapshot(bundle)
    assert (weekly / "again" / SKILL).stat().st_mode & 0o777 == 0o750


def test_a_moved_bundle_gives_the_same_identities_and_its_skills_resolve(report, bundle, tmp_path):
    moved = bundle.rename(tmp_path / "far away")
    assert agent_graph.load(moved / "manifest.json").graph("report").evaluate() == report.evaluate()
    route = agent_graph.load_skill(moved / SKILL).select().route()
    assert (route.route_id, route.action.skill.file_path) == (
        report.route().route_id,
        moved / SKILL,
    )


@pytest.mark.parametrize(
    ("code", "output"),
    [
        *(("build-output-overlaps-source", each) for each in (".", "..", "graphs", "link")),
        *(("build-output-not-bundle", each) for each in ("tests", "states.jsonl", "app")),
    ],
)
def test_a_build_deletes_nothing_but_a_bundle(weekly, code, output):
    (weekly / "link").symlink_to("actions")
    write_files(weekly, {"app/manifest.json": {"name": "a web app"}})
    before = snapshot(weekly)
    with refused(code):
        agent_graph.load().build(output)
    assert snapshot(weekly) == before


@pytest.mark.parametrize("other", ["run.json", ".git/HEAD", "skills/report/notes.md", "link"])
def test_a_rebuild_deletes_nothing_that_was_put_in_the_bundle(weekly, bundle, other):
    if other == "link":
        (bundle / other).symlink_to(weekly / "tests")
    else:
        write_files(bundle, {other: "{}"})
    before = snapshot(weekly)
    with refused("build-output-not-bundle") as caught:
        agent_graph.load().build(bundle)
    assert other in caught.value.message
    assert snapshot(weekly) == before


def test_a_run_that_starts_during_a_rebuild_is_kept(bundle, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: (bundle / "run.json").touch())
    with refused("build-output-not-bundle"):
        agent_graph.load().build(bundle)
    assert (bundle / "run.json").exists()


def test_caches_do_not_stop_a_rebuild(bundle):
    before = snapshot(bundle)
    write_files(bundle, {"skills/report/__pycache__/a.pyc": "", ".DS_Store": ""})
    agent_graph.load().build(bundle)
    assert snapshot(bundle) == before


def test_a_failed_build_leaves_the_earlier_bundle_whole(weekly, bundle):
    edit(weekly / "resources/outline.md", "NN", str(weekly))
    before = snapshot(weekly)
    with refused("build-absolute-path-leak"):
        agent_graph.load().build(bundle)
    assert snapshot(weekly) == before


def test_a_killed_build_leaves_the_earlier_bundle_whole(weekly, bundle):
    before = snapshot(bundle)
    edit(weekly / "provider.yaml", "1.0.0", "2.0.0")
    code = (
        "import os, agent_graph; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "agent_graph.load().build('out')"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    assert snapshot(bundle) == before


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_rebuild_replaces_the_bundle_and_leaves_nothing_beside_it(
    weekly, bundle, monkeypatch, can_exchange
):
    if not can_exchange:
        monkeypatch.setattr(building, "_exchange", lambda *_: False)
    names = sorted(os.listdir())
    edit(weekly / "provider.yaml", "1.0.0", "2.0.0")
    agent_graph.load().build(bundle)
    assert agent_graph.load(bundle / "manifest.json").inspect().provider.version == "2.0.0"
    assert sorted(os.listdir()) == names


def test_a_file_that_changed_since_loading_is_not_bundled(weekly):
    provider = agent_graph.load()
    edit(weekly / "codes.yaml", "Nobody", "No one")
    with refused("build-source-changed"):
        provider.build()


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("skill-binding-missing", "entry: default", "entry: ' '"),
        ("skill-locator-invalid", "path:../../provider.yaml", "url:x"),
        ("skill-locator-absolute", "path:../..", "path:"),
        ("provider-unresolved", "path:../../provider.yaml", "provider:other"),
        ("provider-id-mismatch", "path:../../provider.yaml", "provider:alias"),
        ("skill-graph-missing", "graph: report", "graph: other"),
        ("skill-entry-missing", "entry: default", "entry: other"),
    ],
)
def test_a_bad_binding(weekly, code, old, new):
    write_files(weekly, {"registry.json": {"alias": "provider.yaml"}})
    edit(weekly / SKILL, old, new)
    with refused(code):
        agent_graph.load_skill(SKILL, "registry.json")


def test_a_registry_resolves_from_its_own_folder(weekly):
    edit(weekly / SKILL, "path:../../provider.yaml", "provider:example/weekly-report")
    listed = {"providers": {"example/weekly-report": "../provider.yaml"}}
    write_files(weekly, {"etc/registry.json": listed, "list.json": []})
    binding = agent_graph.load_skill(SKILL, "etc/registry.json")
    assert binding.manifest_path == weekly / "provider.yaml"
    with refused("skill-graph-conflict"):
        binding.select("other")
    with refused("registry-invalid"):
        agent_graph.load_skill(SKILL, "list.json")


@pytest.mark.parametrize("locator", ["path:../../provider.yaml", "provider:example/weekly-report"])
@pytest.mark.parametrize(
    ("code", "file", "old", "new"),
    [
        ("bundle-file-digest-mismatch", "actions/publish.yaml", "external", "read"),
        ("bundle-digest-mismatch", "manifest.json", "1.0.0", "1.0.1"),
        ("parse-failed", "manifest.json", "}", ""),
    ],
)
def test_a_skill_verifies_its_bundle(weekly, locator, code, file, old, new):
    edit(weekly / SKILL, "path:../../provider.yaml", locator)
    write_files(weekly, {"registry.json": {"example/weekly-report": "out/provider.yaml"}})
    agent_graph.load().build("out")
    binding = agent_graph.load_skill(f"out/{SKILL}", "registry.json")
    assert binding.manifest_path == weekly / "out/provider.yaml"
    edit(weekly / "out" / file, old, new)
    with refused(code):
        agent_graph.load_skill(f"out/{SKILL}", "registry.json")


@pytest.mark.parametrize("content", ['{"manifest_version": 3}', "not JSON", b"\xff"])
def test_another_tools_manifest_does_not_make_a_bundle(weekly, content):
    write_files(weekly, {"manifest.json": content})
    assert agent_graph.load_skill(SKILL).loaded.manifest == weekly / "provider.yaml"
