"""How time grows with the size of a Graph, a ledger and a state. In this process."""

import io
import json
from functools import partial

import agent_graph
from benchmarks.providers import chain_state, write_chain, write_execution_chain, write_lanes
from benchmarks.timing import Row, best_times
from benchmarks.workloads import write_lines

SIZES = (1_000, 10_000)


def growth(bench):
    def chain(size):
        manifest, state = write_chain(bench.scratch, size), agent_graph.State(**chain_state(size))
        return lambda: agent_graph.load(manifest).graph("main").evaluate(state)

    def wide_batch(size):
        graph = agent_graph.load(write_lanes(bench.scratch, size // 4)).graph("main")
        lines = "".join(
            json.dumps(
                {"facts": {f"service{n}": {"build": True}}, "outcomes": {"main/begin": "completed"}}
            )
            + "\n"
            for n in range(250)
        )
        return lambda: graph.batch(io.StringIO(lines), workers=1)

    def long_batch(size):
        graph = agent_graph.load(write_chain(bench.scratch, size)).graph("main")
        states = (chain_state(size, stuck_at=size - n) for n in range(100))
        return partial(graph.batch, write_lines(bench.scratch / f"{size}.jsonl", states), workers=1)

    def ledger(size):
        graph = agent_graph.load(write_execution_chain(bench.scratch, 1)).graph()
        return partial(graph.evaluate, agent_graph.State({"visits": {"a0": [{}] * size}}))

    def keys(size):
        graph = agent_graph.load(write_chain(bench.scratch, 1)).graph("main")
        facts = dict.fromkeys(["é", *(f"key{n}" for n in range(size * 100))], True)
        return partial(graph.evaluate, agent_graph.State(facts))

    def validation(size):
        return partial(agent_graph.load, write_execution_chain(bench.scratch, size))

    for name, prepare, aim in (
        ("load and evaluate a chain of 1,000 and 10,000 nodes", chain, "13 at most"),
        ("a batch of 250 states on lanes of 1,000 and 10,000 nodes", wide_batch, "linear"),
        ("a batch of 100 states on a chain of 1,000 and 10,000 nodes", long_batch, "13 at most"),
        ("replay a ledger of 1,000 and 10,000 visits", ledger, "linear"),
        ("evaluate one accented key among 100,000 and 1,000,000", keys, "n log n"),
        ("validate an execution graph of 1,000 and 10,000 nodes", validation, "linear"),
    ):
        small, large = best_times(*map(prepare, SIZES), rounds=5)
        yield Row(
            name, f"{small * 1000:,.0f} ms and {large * 1000:,.0f} ms", f"{large / small:.1f}", aim
        )
