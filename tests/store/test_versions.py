"""A Run stays on its version until it is moved, and can leave the store and come back."""

import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

import agent_graph
from agent_graph import RunFile, Store
from tests.support.providers import action, graph, refused, terminal
from tests.support.stores import at, ids, release, sql, to_deploy, to_review, to_the_end


def test_a_run_needs_no_provider_on_disk(store, address, provider, monkeypatch, tmp_path):
    first = release(provider)
    store.start(first.graph("main"), id="one")
    store.start(first.graph("main"), id="two")
    shutil.rmtree(first.manifest.parent)
    monkeypatch.setenv("AGENT_GRAPH_CACHE", str(tmp_path / "another machine"))
    with Store(address) as elsewhere:
        assert elsewhere.claim(by="worker").route.action.handler == "do.write"
    assert sql(address, "SELECT count(DISTINCT bundle) FROM bundle_files") == [(1,)]


def test_a_cached_bundle_that_was_edited_is_unpacked_again(address, main, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENT_GRAPH_CACHE", str(tmp_path / "cache"))
    for edited in (False, True):
        with Store(address) as store:
            store.start(main)
            assert store.claim(by="worker").route.action.handler == "do.write", edited
        (action_file,) = (tmp_path / "cache").rglob("write.json")
        action_file.write_text(action_file.read_text().replace("do.write", "do.harm"))


def test_an_edit_reaches_only_new_runs(store, provider, main):
    store.start(main, id="old")
    store.start(release(provider, action("lint")).graph("main"), id="new")
    stepped = [
        store.run(id).step("main/write", "completed", patch={"sha": "a"})
        for id in ids(store.list())
    ]
    assert [each.status().route.node for each in stepped] == ["review", "lint"]


def test_migrate_moves_the_live_runs_that_it_does_no_harm(store, provider, main):
    store.start(main, id="writing")
    to_review(store, main, "in review")
    to_deploy(store, main, "approved")
    to_the_end(store, main, "done")
    edited = release(provider, action("lint"))
    before = store.list()

    tried = store.migrate(edited, dry_run=True)
    assert store.list() == before
    assert tried == (report := store.migrate(edited, by="operator"))
    assert (report.moved, report.finished, report.changed) == (2, 1, 1)
    assert [(each.id, each.code, each.nodes) for each in report.held] == [
        ("approved", "run-graph-changed", ("main/review",))
    ]
    assert ids(store.list(at=["main/lint"])) == ["in review"]
    assert store.migrate(edited).moved == 0
    assert store.run("approved").migrate(edited).version == report.version


def test_migrate_takes_what_is_stored_to_a_new_name(store, provider):
    def named(first):
        return provider(graph([action(first), action("second"), terminal()]))

    store.start(named("old").graph("main"), id="one")
    store.run("one").step("main/old", "completed")
    assert store.migrate(named("new")).held
    with refused("node-missing"):
        store.migrate(named("new"), rename={"main/old": "main/nwe"})
    assert store.migrate(named("new"), rename={"main/old": "main/new"}).moved == 1
    assert store.claim(by="worker").claim.node == "main/second"


def test_two_migrations_at_once_move_each_run_once(store, address, provider, main):
    for number in range(40):
        to_review(store, main, str(number))
    edited = release(provider, action("lint"))

    def migrate(_):
        with Store(address) as own:
            return own.migrate(edited).moved

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(migrate, range(2))) == 40
    assert sum(row["type"] == "run.migrated" for row in store.events()) == 40


def exported(store, **options):
    store.export(stream := io.BytesIO(), **options)
    return stream.getvalue()


def test_an_export_comes_back_whole(store, new_address, provider, main, tmp_path):
    to_deploy(store, main, "old")
    store.claim(by="worker")
    to_review(store, release(provider, action("lint")).graph("main"), "new")
    lines = exported(store, bundles=tmp_path / "bundles")
    for line in lines.splitlines():
        jsonschema.validate(
            json.loads(line), json.loads(agent_graph.schema_path("run").read_bytes())
        )
    with Store(new_address()) as copy:
        assert copy.import_runs(io.BytesIO(lines), bundles=tmp_path / "bundles") == 2
        assert (exported(copy), copy.list()) == (lines, store.list())


def test_a_folder_of_run_files_is_imported(store, provider, tmp_path):
    loaded = release(provider)
    for name in ("a.json", "b.json"):
        RunFile(tmp_path / "runs" / name).start(loaded.graph("main"))
    RunFile(tmp_path / "runs/a.json").step(loaded, "main/write", "completed", patch={"sha": "a"})
    assert store.import_runs(tmp_path / "runs", provider=loaded) == 2
    assert len(store.list(waiting=True).runs) == 1


@pytest.mark.parametrize(("last", "code"), [(b"{", "json-invalid"), (None, "run-exists")])
def test_an_import_takes_all_or_none(store, main, last, code):
    store.start(main, id="there")
    line = exported(store)
    with refused(code):
        store.import_runs(io.BytesIO(line.replace(b'"there"', b'"new"') + (last or line)))
    assert ids(store.list()) == ["there"]


def test_prune_leaves_nothing_of_a_finished_run_and_all_of_a_live_one(store, address, main):
    to_the_end(store, main, "old", now=at(0))
    to_review(store, main, "live", now=at(0))
    to_the_end(store, main, "recent")
    assert store.prune(before="30d") == 1
    assert ids(store.list()) == ["live", "recent"]
    for table in ("events", "receipts", "places", "tallies"):
        orphans = f"SELECT * FROM {table} WHERE run NOT IN (SELECT number FROM runs)"
        assert sql(address, orphans) == []
