"""Counts and times for Prometheus. No label holds a Run's id or a fact."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from agent_graph import Store
from agent_graph.core.text import printable

_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60


class Metrics:
    def __init__(self, store: Store, count_waiting: Callable[[], int]) -> None:
        self._registry = own = CollectorRegistry()
        own.register(_StoreCounts(store))
        self.requests = Counter(
            "agent_graph_requests", "Requests answered.", ["route", "status"], registry=own
        )
        self.seconds = Histogram(
            "agent_graph_request_seconds",
            "Time to answer, with any wait for work.",
            ["route"],
            buckets=_SECONDS,
            registry=own,
        )
        waiting = Gauge("agent_graph_waiting_workers", "Claims that wait for work.", registry=own)
        waiting.set_function(count_waiting)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class _StoreCounts(Collector):
    """These are of the whole store, so every server of it gives the same."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        runs = GaugeMetricFamily(
            "agent_graph_runs", "Runs in the store.", labels=["provider", "graph", "status"]
        )
        at_node = GaugeMetricFamily(
            "agent_graph_runs_at_node",
            "Live Runs that offer a node, wait for a user at it, or are stuck at it.",
            labels=["provider", "node", "kind"],
        )
        for each in self._store.counts():
            provider = printable(each.provider)
            for status, count in each.by_status.items():
                runs.add_metric([provider, each.graph, status], count)
            by_kind = {"offered": each.offered, "waiting": each.waiting, "stuck": each.stuck}
            for kind, nodes in by_kind.items():
                for key, count in nodes.items():
                    at_node.add_metric([provider, key, kind], count)
        yield from (runs, at_node)
