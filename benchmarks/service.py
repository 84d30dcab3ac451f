"""The service, with its clients on the same machine: steps, waiting workers, and the console."""

import http.client
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import agent_graph
from benchmarks import providers
from benchmarks.durable_peers import LENGTH
from benchmarks.store import MIGRATION, databases, evidence_of, fill
from benchmarks.timing import AGENT_GRAPH, Row, all_times, best_times, process
from tests.support.command import eventually
from tests.support.serving import Server

_RUNS, _WAITERS = 200, 200


class Client:
    """The standard library's, which takes less of the machine from the server than httpx would."""

    def __init__(self, server, token):
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self._headers = {"Authorization": f"Bearer {token}"}
        self.close = self._connection.close

    def send(self, method, path, body=None):
        self._connection.request(method, path, body and json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        content = response.read()
        assert response.status < 300, content
        return content

    def claim_and_step(self):
        """False if there was nothing to claim."""
        if not (content := self.send("POST", "/v1/claims")):
            return False
        claim = (work := json.loads(content))["claim"]
        step = {"node": claim["node"], "outcome": "completed", "claim": claim["number"]}
        self.send(
            "POST", f"/v1/runs/{work['id']}/steps", step | {"patch": evidence_of(claim["node"])}
        )
        return True


@contextmanager
def serving(bench, address, provider=None):
    """The store, and a function that connects a new client."""
    with agent_graph.Store(address) as store:
        token = store.tokens.create("operator", "operator")
        with Server(bench.scratch / "server.log", address, provider) as server:
            yield store, lambda: closing(Client(server, token))


def _chain(bench):
    (folder := bench.scratch / "served").mkdir(exist_ok=True)
    return agent_graph.load(providers.write_chain(folder, LENGTH))


def _work_off(store, graph, connect, clients, runs=_RUNS):
    """The steps a second, and the seconds of each claim with its step."""

    def work(_):
        taken = []
        with connect() as client:
            while (started := time.perf_counter()) and client.claim_and_step():
                taken.append(time.perf_counter() - started)
        return taken

    for _ in range(runs):
        store.start(graph)
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        times = [each for some in pool.map(work, range(clients)) for each in some]
    assert len(times) == runs * LENGTH
    return len(times) / (time.perf_counter() - started), times


def steps(bench):
    provider = _chain(bench)
    validate = process([AGENT_GRAPH, "-m", provider.manifest, "validate"])
    with databases(bench) as both:
        for database, new_store in both:
            with serving(bench, new_store(), provider) as (store, connect):
                _work_off(store, provider.graph("main"), connect, 1, runs=5)
                for clients in (1, 32):
                    rate, times = _work_off(store, provider.graph("main"), connect, clients)
                    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
                    spread = f"median {1000 * median:.1f} ms, p99 {1000 * p99:.1f} ms"
                    row = Row(
                        f"{database}: claims with their steps over HTTP, by {clients} clients",
                        f"{rate:,.0f} a second; {spread}",
                    )
                    if clients == 1:
                        (whole,) = best_times(validate, rounds=5)
                        row = row._replace(ratio=f"1/{whole / median:.0f} of validate", aim="1/20")
                    yield row


def waiting_workers(bench):
    chain = _chain(bench).graph("main")
    migrate = agent_graph.load(MIGRATION).graph("migrate")
    with databases(bench) as both:
        for database, new_store in both:
            with serving(bench, new_store()) as (store, connect):
                for work, measured, *rest in _with_waiters(store, connect, chain, migrate):
                    yield Row(f"{database}: {work}", measured, *rest)


def _with_waiters(store, connect, chain, migrate):
    def wait_for_work(number):
        wanted = {"wait": 600, "handlers": ["migration.write", f"only-{number}"]}
        with connect() as client:
            id = json.loads(client.send("POST", "/v1/claims", wanted))["id"]
        return id, time.perf_counter()

    def median_step():
        return statistics.median(_work_off(store, chain, connect, 1, runs=50)[1])

    def are_all_waiting():
        with connect() as client:
            return f"waiting_workers {_WAITERS}".encode() in client.send("GET", "/metrics")

    median_step()
    before = median_step()
    with ThreadPoolExecutor(_WAITERS) as pool:
        claims = [pool.submit(wait_for_work, number) for number in range(_WAITERS)]
        eventually(are_all_waiting)
        beside = median_step()
        offered = {store.start(migrate).id: time.perf_counter() for _ in claims}
        delays = [got - offered[id] for id, got in (each.result() for each in claims)]
    alone = (before + median_step()) / 2
    yield (
        f"a claim and its step beside {_WAITERS} waiting workers, over none",
        f"{1000 * beside:.1f} ms, over {1000 * alone:.1f}",
        f"{beside / alone:.2f}",
        "1",
    )
    spread = f"{min(delays):.2f} to {max(delays):.2f} s"
    yield f"until they have work, when {_WAITERS} Runs start in a row", spread, "", "1 s"


def console(bench):
    pages = "/", "/runs?at=migrate/review", "/inbox", "/run?id=run-2", "/timeline?id=run-2", "/time"
    # With these filters no Run is found, so every one that might be is looked at.
    pages += "/inbox?at=migrate/approve", "/runs?at=migrate/review&status=blocked"
    with databases(bench) as both:
        for database, new_store in both:
            with serving(bench, new_store()) as (store, connect):
                fill(store, 100_000)
                with connect() as client:
                    for path in (*pages, "/metrics"):
                        (taken,) = all_times(lambda path=path: client.send("GET", path), rounds=5)
                        spread = f"{1000 * min(taken):.0f} to {1000 * max(taken):.0f} ms"
                        yield Row(f"{database}: `{path}`, among 100,000 Runs", spread, "", "1 s")
