"""Claims across Runs, and the leases and deadlines that end."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_graph import TickReport
from tests.support.providers import action, edge, gate, graph, lanes, refused, terminal
from tests.support.stores import at, ids, release, sql, to_deploy, to_review


def test_the_oldest_offer_is_claimed_first(store, main):
    store.start(main, id="started first", now=at(0))
    store.start(main, id="started second", now=at(1))
    store.run("started first").step("main/write", "completed", patch={"sha": "a"}, now=at(2))
    store.run("started first").step("main/review", "completed", now=at(3))
    taken = [store.claim(by="worker") for _ in range(3)]
    assert [work and (work.id, work.claim.node) for work in taken] == [
        ("started second", "main/write"),
        ("started first", "main/deploy"),
        None,
    ]
    assert (taken[1].facts, taken[1].route.node) == ({"sha": "a"}, "deploy")


def test_a_gate_is_for_no_worker(store, main):
    to_review(store, main, "one")
    assert store.claim(by="worker") is None


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"handlers": ["do.external"]}, "deploying"),
        ({"nodes": ["main/deploy", "main/other"]}, "deploying"),
        ({"handlers": ["do.external", "do.write"]}, "writing"),
        ({"handlers": ["do.write"], "nodes": ["main/deploy"]}, None),
        ({"handlers": ["'; DROP TABLE runs; --", "\0", "\ud800"]}, None),
    ],
)
def test_a_worker_gets_only_what_it_can_do(store, main, wanted, expected):
    store.start(main, id="writing", now=at(0))
    to_deploy(store, main, "deploying", now=at(1))
    work = store.claim(by="worker", **wanted)
    assert (work and work.id) == expected


def test_threads_never_get_the_same_work(store, provider):
    main = provider(lanes(3)).graph("main")
    for _ in range(12):
        store.start(main)

    def work_through(name):
        done = []
        while store.list(status=["actionable"], limit=1).runs:
            if work := store.claim(by=name):
                store.run(work.id).step(work.claim.node, "completed", claim=work.claim.number)
                done.append((work.id, work.claim.node))
        return done

    with ThreadPoolExecutor(6) as pool:
        done = Counter(each for some in pool.map(work_through, "abcdef") for each in some)
    assert (len(done), set(done.values())) == (12 * 11, {1})


def test_a_claim_that_is_sent_again_takes_no_more(store, main):
    for name in "abcdefgh":
        store.start(main, id=name)
    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(lambda _: store.claim(by="one", request_id="7"), range(4)))
    assert len({(work.id, work.claim.number) for work in taken}) == 1
    assert store.claim(by="two", request_id="7").id != taken[0].id
    assert sum(bool(run.offered[0].by) for run in store.list().runs) == 2


def test_a_worker_that_waits_gets_work_that_comes(store, main):
    to_review(store, main, "one")
    threading.Timer(0.2, store.run("one").step, ["main/review", "completed"]).start()
    assert store.claim(by="worker", wait=60).claim.node == "main/deploy"


def test_an_ended_lease_is_offered_again_unless_it_may_have_had_an_effect(store, main):
    store.start(main, id="writing", now=at(0))
    to_deploy(store, main, "deploying", now=at(0))
    for id in ("writing", "deploying"):
        store.run(id).claim(by="dead", lease=10, now=at(1))
    work = store.claim(by="alive")
    assert (work.id, work.claim.attempt) == ("writing", 2)
    assert store.claim(by="alive") is None
    assert store.run("deploying").snapshot().state().outcomes["main/deploy"] == "unverified"
    assert store.tick() == TickReport(0, 0)


def test_tick_ends_what_is_due_and_no_more(store, provider):
    main = release(provider, review={"deadline": "3d", "then": "failed"}).graph("main")
    to_review(store, main, "overdue", now=at(0))
    to_review(store, main, "in time")
    store.start(main, id="abandoned", now=at(0))
    store.run("abandoned").claim(by="dead", lease=10, now=at(0))
    assert store.tick() == TickReport(expired=1, timed_out=1)
    assert ids(store.list(waiting=True)) == ["in time"]
    assert store.list(waiting=True).runs[0].offered[0].deadline


def test_a_node_that_backs_off_is_passed_over(store, provider):
    main = release(provider, write={"retries": 1, "backoff": "1h"}).graph("main")
    for id, sending in (("waited", {"now": at(0)}), ("waits", {})):
        store.start(main, id=id, **sending)
        store.run(id).step("main/write", "failed", **sending)
    assert store.claim(by="worker").id == "waited"
    assert store.claim(by="worker") is None


def test_a_worker_is_not_given_what_it_may_not_complete(store, provider):
    main = release(provider, deploy={"notBy": ["main/write"]}).graph("main")
    to_deploy(store, main, "own", by="author", now=at(0))
    to_deploy(store, main, "another's", by="colleague", now=at(1))
    assert store.claim(by="author").id == "another's"
    assert store.claim(by="author") is None
    assert store.claim(by="colleague").id == "own"


def test_offers_that_a_worker_may_not_take_are_put_to_the_rules_only_once(
    store, provider, monkeypatch
):
    main = release(provider, deploy={"notBy": ["main/write", "main/review"]}).graph("main")
    for number in range(5):
        to_review(store, main, str(number), by="author", now=at(number))
        store.run(str(number)).step("main/review", "completed", by="100%", now=at(number))
    assert store.claim(by="author") is store.claim(by="100%") is None

    with monkeypatch.context() as patched:
        patched.setattr(store._keeper, "locked", None)  # so that to look at a Run fails
        for worker in ("author", "100%"):
            for wanted in ({}, {"nodes": ["main/deploy"]}, {"handlers": ["do.external"]}):
                assert store.claim(by=worker, **wanted) is None
    assert store.claim(by="AUTHOR") is None
    assert [store.claim(by=name).id for name in ("%", "1001", "_uthor")] == ["0", "1", "2"]


def test_a_worker_that_was_barred_gets_the_run_s_other_work(store, provider):
    policy = {"schema": "agent-graph.policy.v1", "nodes": {"main/audit": {"notBy": ["main/write"]}}}
    nodes = [action("write"), action("audit"), gate("review"), action("pack"), terminal()]
    ways = [("write", "audit"), ("write", "review"), ("review", "pack"), ("pack", "done")]
    edges = [edge(*ends) for ends in [*ways, ("audit", "done")]]
    main = provider(graph(nodes, edges), files={"provider.policy.yaml": policy}).graph("main")
    run = store.run(store.start(main).id)
    run.step("main/write", "completed", by="author")
    assert store.claim(by="author") is None
    run.step("main/review", "completed", by="reviewer")
    assert store.claim(by="author").claim.node == "main/pack"


def test_a_migration_that_lifts_not_by_frees_the_offer(store, provider):
    main = release(provider, deploy={"notBy": ["main/write"]}).graph("main")
    to_deploy(store, main, "own", by="author")
    assert store.claim(by="author") is None
    assert store.migrate(release(provider)).moved == 1
    assert store.claim(by="author").id == "own"


def test_a_cancelled_run_offers_nothing(store, main):
    store.start(main, id="one")
    assert store.run("one").cancel(by="operator").status().status == "cancelled"
    assert store.claim(by="worker") is None
    assert ids(store.list(status=["cancelled"])) == ["one"]


def test_a_damaged_run_does_not_stop_the_queue(store, address, main):
    store.start(main, id="damaged", now=at(0))
    store.start(main, id="sound", now=at(1))
    sql(address, "UPDATE runs SET head = '{' WHERE id = 'damaged'")
    assert store.claim(by="worker").id == "sound"
    with refused("run-damaged"):
        store.run("damaged").snapshot()
