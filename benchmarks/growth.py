"""How time grows with the size of a Graph, and of a ledger. In this process."""

from functools import partial

import agent_graph
from benchmarks.timing import Row, best_times
from benchmarks.workloads import chain_state, write_chain, write_execution_chain

SIZES = (1_000, 10_000)


def growth(work):
    def chain(size):
        manifest, state = write_chain(work.scratch, size), agent_graph.State(**chain_state(size))
        return lambda: agent_graph.load(manifest).graph("main").evaluate(state)

    def ledger(size):
        graph = agent_graph.load(write_execution_chain(work.scratch, 1)).graph()
        return partial(graph.evaluate, agent_graph.State({"visits": {"a0": [{}] * size}}))

    def validation(size):
        return partial(agent_graph.load, write_execution_chain(work.scratch, size))

    for name, prepare, aim in (
        ("load and evaluate a chain of 1,000 and 10,000 nodes", chain, "13 at most"),
        ("replay a ledger of 1,000 and 10,000 visits", ledger, "linear"),
        ("validate an execution graph of 1,000 and 10,000 nodes", validation, "linear"),
    ):
        small, large = best_times(*map(prepare, SIZES), rounds=5)
        yield Row(
            name, f"{small * 1000:,.0f} ms and {large * 1000:,.0f} ms", f"{large / small:.1f}", aim
        )
