"""A store: a durable step beside DBOS and LangGraph, and what growth and many workers cost."""

import io
import json
import multiprocessing
import os
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from operator import truediv
from pathlib import Path

import psycopg

import agent_graph
from benchmarks import providers
from benchmarks.durable_peers import LENGTH
from benchmarks.timing import Row, all_times
from tests.support import postgres

MIGRATION = Path(__file__).parents[1] / "examples/db-migration/provider.yaml"
_PEERS = Path(__file__).with_name("durable_peers.py")
_RUNS, _ROUNDS = 20, 16
_NUMBERS = count()


@contextmanager
def databases(bench):
    """For each database, its name and a function that gives the address of a new store."""
    os.environ["AGENT_GRAPH_CACHE"] = str(bench.scratch / "cache")
    with postgres.running() as server:
        yield [
            ("SQLite", lambda: str(bench.scratch / f"store-{next(_NUMBERS)}.db")),
            ("PostgreSQL", server.new_store),
        ]


def chain_of_ten(bench):
    folder = bench.scratch / f"chain-{next(_NUMBERS)}"
    folder.mkdir()
    return agent_graph.load(providers.write_chain(folder, LENGTH)).graph("main")


def evidence_of(key):
    group, name = providers.chain_fact(int(key.removeprefix("main/n")))
    return {group: {name: True}}


def durable_steps(bench):
    graph = chain_of_ten(bench)

    def stepping(store):
        run = store.run(store.start(graph).id)
        for key in (f"main/n{number}" for number in range(LENGTH)):
            run.step(key, "completed", patch=evidence_of(key))

    def claiming(store):
        store.start(graph)
        work_through(store, "worker")

    @contextmanager
    def ours(chain, address):
        with agent_graph.Store(address) as store:
            yield lambda runs: sum(all_times(lambda: chain(store), rounds=runs)[0])

    @contextmanager
    def peer(name, address):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([bench.durable_peers, _PEERS, name, address], **pipes) as process:

            def seconds_for(runs):
                print(runs, file=process.stdin, flush=True)
                return float(process.stdout.readline())

            yield seconds_for

    rivals = {"a step": partial(ours, stepping), "a claim and its step": partial(ours, claiming)}
    peers = ["DBOS", "LangGraph"] if bench.durable_peers else []
    rivals |= {name: partial(peer, name) for name in peers}
    with databases(bench) as both:
        for (database, new_store), aim in zip(both, ("2 (goal 4)", "1 (goal 2)"), strict=True):
            with ExitStack() as stack:
                timers = [stack.enter_context(rival(new_store())) for rival in rivals.values()]
                rounds = [
                    [timer(_RUNS) / _RUNS / LENGTH for timer in timers] for _ in range(_ROUNDS)
                ]
            # By the end of the first round, a new write-ahead log no longer grows.
            times = dict(zip(rivals, zip(*rounds[1:], strict=True), strict=True))
            fastest = min((times[name] for name in peers), key=statistics.median, default=None)
            for name, taken in times.items():
                row = Row(f"{database}: {name}", f"{_spread([1000 * each for each in taken])} ms")
                if fastest and name not in peers:
                    ratio = f"{_spread(list(map(truediv, fastest, taken)))} times as fast"
                    row = row._replace(ratio=ratio, aim=aim if name == "a step" else "")
                yield row


def _spread(figures):
    return f"{statistics.median(figures):.2f} ({min(figures):.2f} to {max(figures):.2f})"


def work_through(store, name):
    steps = 0
    while work := store.claim(by=name):
        key = work.claim.node
        store.run(work.id).step(key, "completed", claim=work.claim.number, patch=evidence_of(key))
        steps += 1
    return steps


def long_runs(bench):
    provider = agent_graph.load(providers.write_lanes(bench.scratch, 1))
    with databases(bench) as both:
        for database, new_store in both:
            with agent_graph.Store(new_store()) as store:

                def with_events(events, store=store):
                    run = store.run(store.start(provider.graph("main")).id)
                    run.step("main/begin", "completed")
                    while _retry(run).sequence < events:
                        pass
                    return run

                long, short = with_events(10_000), [with_events(10) for _ in range(200)]
                times = all_times(
                    lambda runs=short: _retry(runs.pop()), lambda run=long: _retry(run), rounds=200
                )
            yield _ratio(
                f"{database}: a step at 10,000 events, over one at 10", *times, "1.5 (goal 1)"
            )


def _retry(run):
    return run.step("main/build-0", "partial", by="worker", request_id=str(next(_NUMBERS)))


def fill(store, runs):
    """Runs of the example: two in five have work, two wait for a person, and one has finished."""
    provider = agent_graph.load(MIGRATION)
    new = agent_graph.Run.start(
        provider.graph("migrate"), facts={"replica": {"fresh": True}}, history=True
    )
    written = new.step(provider, "migrate/write", "completed", patch={"migration": {"digest": "d"}})
    waiting = written.patch_facts({"lint": {"problems": 0}, "rehearsal": {"status": "passed"}})
    kinds = [written, written, waiting, waiting, new.step(provider, "migrate/write", "failed")]
    templates = [each.to_dict() for each in kinds]
    for start in range(0, runs, 5000):
        some = range(start, min(start + 5000, runs))
        lines = (json.dumps(templates[number % 5] | {"id": f"run-{number}"}) for number in some)
        store.import_runs(io.BytesIO("\n".join(lines).encode()), provider=provider)


def many_runs(bench):
    asked = {
        "a claim": lambda store: store.claim(by="worker"),
        "a claim for a node that no Run offers": lambda store: store.claim(
            by="w", nodes=["migrate/write"]
        ),
        "a claim for a handler that no Run needs": lambda store: store.claim(
            by="w", handlers=["migration.write"]
        ),
        "a list of a status that no Run has": lambda store: store.list(status=["error"]),
        "a page of the inbox": lambda store: store.list(waiting=True),
        "a page of the Runs at a node": lambda store: store.list(at=["migrate/review"]),
    }
    with databases(bench) as both:
        for database, new_store in both:
            with agent_graph.Store(new_store()) as few, agent_graph.Store(new_store()) as many:
                fill(few, 1000)
                started = time.perf_counter()
                fill(many, 100_000)
                yield Row(
                    f"{database}: importing 100,000 Runs", f"{time.perf_counter() - started:.0f} s"
                )
                for name, ask in asked.items():
                    times = all_times(
                        lambda ask=ask: ask(few), lambda ask=ask: ask(many), rounds=200
                    )
                    yield _ratio(
                        f"{database}: {name} among 100,000 Runs, over 1,000", *times, "2 (goal 1)"
                    )
                (taken,) = all_times(many.stats)
                yield Row(
                    f"{database}: stats of 100,000 Runs", f"{min(taken):.2f} to {max(taken):.2f} s"
                )


def barred_offers(bench):
    """A worker asks for work while every offer is one that `notBy` keeps it from."""
    folder = bench.scratch / "barred"
    folder.mkdir()
    manifest = providers.write_chain(folder, 2)
    policy = {"schema": "agent-graph.policy.v1", "nodes": {"main/n1": {"notBy": ["main/n0"]}}}
    manifest.with_name("provider.policy.yaml").write_text(json.dumps(policy))
    graph = agent_graph.load(manifest).graph("main")
    runs = 5000
    with databases(bench) as both:
        for database, new_store in both:
            with agent_graph.Store(new_store()) as store:
                for _ in range(runs):
                    run = store.run(store.start(graph).id)
                    run.step("main/n0", "completed", patch=evidence_of("main/n0"), by="author")
                ((first, *later),) = all_times(partial(store.claim, by="author"), rounds=50)
            yield Row(
                f"{database}: a claim past {runs:,} barred offers",
                f"{1000 * statistics.median(later):.1f} ms, and {first:.1f} s the first time",
            )


def _ratio(work, small, large, aim):
    low, high = statistics.median(small), statistics.median(large)
    return Row(work, f"{1000 * high:.2f} ms, over {1000 * low:.2f}", f"{high / low:.2f}", aim)


def workers(bench):
    graph = chain_of_ten(bench)
    runs = 500
    with databases(bench) as both:
        for database, new_store in both:
            for number in (1, 2, 8):
                with agent_graph.Store(address := new_store()) as store:
                    store.start(graph)
                    work_through(store, "first")
                    before = _bytes_of(store, address)
                    for _ in range(runs):
                        store.start(graph)
                    with multiprocessing.get_context("fork").Pool(number, _share, [store]) as pool:
                        started = time.perf_counter()
                        steps = sum(pool.map(_work, range(number), chunksize=1))
                        seconds = time.perf_counter() - started
                    assert steps == runs * LENGTH
                    size = (_bytes_of(store, address) - before) / runs
                yield Row(
                    f"{database}: claims with their steps, by {number} processes",
                    f"{steps / seconds:,.0f} a second",
                )
            yield Row(f"{database}: a finished Run of ten claimed steps", f"{size / 1000:.1f} kB")


def _share(store):
    _work.store = store


def _work(number):
    return work_through(_work.store, f"worker-{number}")


def _bytes_of(store, address):
    """With its indexes and, in PostgreSQL, the dead rows that have not been vacuumed yet."""
    store.close()
    if "://" not in address:
        return os.path.getsize(address)
    with psycopg.connect(address) as connection:
        sql = (
            "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
            " WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace"
        )
        return int(connection.execute(sql).fetchone()[0])
