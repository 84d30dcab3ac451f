"""Lists, the inbox, statistics, the audit trail, and batches over a store."""

import csv
import io

import pyarrow.parquet
import pytest

from agent_graph import NodeStats, Percentiles
from tests.support.providers import action, equals, refused
from tests.support.stores import at, ids, release, to_deploy, to_review, to_the_end


@pytest.fixture
def team(store, main):
    store.start(main, id="slow", now=at(0))
    to_review(store, main, "quick", now=at(10))
    store.run("slow").step("main/write", "completed", patch={"sha": "b"}, by="=1+1", now=at(20))
    to_deploy(store, main, "deploying", now=at(30))
    to_the_end(store, main, "done", now=at(40))
    store.start(main, id="stuck", now=at(50))
    store.run("stuck").step("main/write", "failed", now=at(50))
    return store


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, ["slow", "quick", "deploying", "done", "stuck"]),
        ({"waiting": True}, ["quick", "slow"]),
        ({"status": ["blocked", "complete"]}, ["done", "stuck"]),
        ({"at": ["main/write", "main/deploy"]}, ["deploying", "stuck"]),
        ({"at": ["main/write", "main/deploy"], "status": ["blocked"]}, ["stuck"]),
        ({"at": ["main/deploy"], "waiting": True}, []),
    ],
)
def test_a_list_is_the_same_in_pages_of_any_size(team, asked, expected):
    for limit in (1, 2, 100):
        found = ids(page := team.list(limit=limit, **asked))
        while page.next:
            found += ids(page := team.list(limit=limit, after=page.next, **asked))
        assert found == expected


@pytest.mark.parametrize("asked", [{"limit": 0}, {"after": "1 OR 1"}, {"status": ["done"]}])
def test_a_list_that_makes_no_sense_is_refused(team, asked):
    with refused("option-invalid"):
        team.list(**asked)


def test_counts_say_where_runs_stand(team):
    (counts,) = team.counts()
    assert counts.by_status == {"waiting-user": 2, "actionable": 1, "blocked": 1, "complete": 1}
    assert (counts.offered, counts.waiting, counts.stuck) == (
        {"main/deploy": 1},
        {"main/review": 2},
        {"main/write": 1},
    )


def test_stats_say_where_time_goes_and_what_is_redone(store, main):
    run = store.run(store.start(main, now=at(0)).id)
    run.claim(by="dead", lease=10, now=at(2))
    _, claim = run.claim(by="alive", now=at(12))
    run.step("main/write", "completed", patch={"sha": "a"}, claim=claim.number, now=at(19))
    run.step("main/review", "failed", now=at(119))
    run.step("main/write", "completed", patch={"sha": "b"}, now=at(149))
    assert store.stats().nodes == {
        "main/review": NodeStats(1, 1, 0, 0, Percentiles(100, 100), Percentiles()),
        "main/write": NodeStats(2, 0, 1, 1, Percentiles(2, 30), Percentiles(7, 7)),
    }
    assert list(store.stats(since=at(120)).nodes) == ["main/write"]
    assert store.stats(since="1d").nodes == {}


def test_the_audit_trail_has_the_facts_as_they_were(team, tmp_path):
    rows = [row for row in team.events(facts=["sha"]) if row["id"] == "slow"]
    assert [(row["type"], row["by"], row["sha"]) for row in rows] == [
        ("run.started", None, None),
        ("run.stepped", "=1+1", "b"),
    ]
    team.write_events(tmp_path / "trail.csv", facts=["sha"])
    team.write_events(tmp_path / "trail.parquet", facts=["sha"])
    in_csv = list(csv.DictReader(io.StringIO((tmp_path / "trail.csv").read_text())))
    assert in_csv[1]["by"] == "'=1+1"
    in_parquet = pyarrow.parquet.read_table(tmp_path / "trail.parquet").to_pylist()
    assert in_parquet == list(team.events(facts=["sha"]))
    assert len(in_csv) == len(in_parquet)


def test_batch_diff_and_draw_read_the_live_runs(team, address, provider, command):
    def on(loaded, *words):
        return command("-m", loaded.manifest, *words, "--store", address)

    same, edited = release(provider), release(provider, action("lint", satisfiedBy=equals("ok")))
    summary = on(same, "--format", "json", "batch", "main", "--summary").json
    assert summary["states"] == 4
    assert '"id":"quick"' in on(same, "batch", "main").out
    assert "review" in on(same, "draw", "main").out
    assert on(same, "--format", "json", "diff", edited.manifest, "main").json["changed"] == 3
