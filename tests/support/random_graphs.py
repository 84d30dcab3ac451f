"""Seeded random Providers and states, with joins, repeats, Gates and Subgraphs."""

import random

import pytest

from tests.support.providers import action, call, edge, gate, graph, repeat, terminal

OUTCOMES = [
    "completed",
    "partial",
    "failed",
    "unverified",
    "skipped",
    "pending",
    "blocked",
    "waiting-user",
]
PATHS = ("a", "b", "c", "c.d", "list.0", "list.1")
VALUES = (True, False, 1, "1", None)


def random_graphs(seed, size=7, *, subgraphs=True, paths=PATHS, outcomes=OUTCOMES):
    rng = random.Random(seed)
    names = ["main", "middle", "inner"][: rng.choice([1, 2, 3]) if subgraphs else 1]
    return {
        name: _graph(rng, name, names[at + 1 :], 3 if at else size, paths, outcomes)
        for at, name in enumerate(names)
    }


def _graph(rng, name, callees, size, paths, outcomes):
    def checks():
        tests = [{"exists": rng.random() < 0.7}, {"equals": rng.choice(VALUES)}]
        return [{"path": rng.choice(paths), **rng.choice(tests)}]

    def listed():
        return rng.sample(outcomes, rng.randint(1, 2)) if rng.random() < 0.45 else []

    nodes = []
    for at in range(rng.randint(2, size)):
        fields = {"join": rng.choice(["all", "any"]), "priority": rng.choice([0, 0, 1])}
        if rng.random() < 0.15:
            fields["requiresFacts"] = checks()
        if callees and rng.random() < 0.3:
            nodes.append(call(f"n{at}", rng.choice(callees), **fields))
            continue
        if rng.random() < 0.4:
            fields["satisfiedBy"] = checks()
        is_gate, authority = rng.random() < 0.3, rng.choice([None, "ship"])
        nodes.append(gate(f"n{at}", authority, **fields) if is_gate else action(f"n{at}", **fields))
    work = list(nodes)
    for at in range(rng.randint(1, 2)):
        ending = rng.choice(["completed", "completed", "failed"])
        nodes.append(terminal(f"end{at}", ending, join=rng.choice(["all", "any"])))
    edges = [
        edge(source["id"], node["id"], *listed())
        for at, node in enumerate(nodes[1:], 1)
        for source in rng.sample(work[:at], min(at, rng.choice([1, 1, 2])))
    ]
    targets = [node for node in work if node["kind"] != "subgraph"]
    pairs = [(source["id"], target["id"]) for source in work for target in targets]
    for ends in rng.sample(pairs, min(len(pairs), rng.choice([0, 1, 2, 3]))):
        edges.append(repeat(*ends, *listed()))
    rng.shuffle(edges)
    return graph(nodes, edges, name)


def state_keys(graphs, name="main", prefix=""):
    for node in graphs[name]["nodes"]:
        yield (key := f"{prefix}{name}/{node['id']}")
        if node["kind"] == "subgraph":
            yield from state_keys(graphs, node["graph"], f"{key}>")


def random_states(graphs, seed, count):
    rng, keys = random.Random(seed), list(state_keys(graphs))
    for _ in range(count):
        facts = {name: rng.choice(VALUES) for name in "abc" if rng.random() < 0.6}
        if rng.random() < 0.4:
            facts["c"] = {"d": rng.choice(VALUES)}
        if rng.random() < 0.5:
            facts["list"] = rng.choices(VALUES, k=rng.randint(0, 3))
        share = rng.choice([0, 0.5, 0.9])
        outcomes = {
            key: "completed" if rng.random() < 0.65 else rng.choice(OUTCOMES)
            for key in keys
            if rng.random() < share
        }
        yield {"facts": facts, "outcomes": outcomes, "authorities": ["ship"] * rng.randint(0, 1)}


def honest_states(graphs, seed, count):
    """Those that a host can produce: nothing is recorded for a terminal."""
    for state in random_states(graphs, seed, count):
        yield {**state, "outcomes": {k: v for k, v in state["outcomes"].items() if "/end" not in k}}


def random_condition(rng, keys, authorities=(), depth=2):
    offerable = [key for key in keys if not key.rpartition("/")[2].startswith("end")]
    leaves = [
        *({name: rng.choice(offerable)} for name in ("offered", "immediate")),
        {"reached": rng.choice(keys)},
        {
            "outcome": {
                rng.choice(keys): rng.choice(["completed", "failed", ["completed", "failed"]])
            }
        },
        {"status": rng.sample(["actionable", "waiting-user", "blocked", "complete", "error"], 2)},
        {"fact": {"path": "a", **rng.choice([{"exists": False}, {"equals": rng.choice(VALUES)}])}},
        *({"authority": each} for each in authorities),
    ]
    if not depth or rng.random() < 0.5:
        return rng.choice(leaves)
    one, other = (random_condition(rng, keys, authorities, depth - 1) for _ in range(2))
    return rng.choice([{"all": [one, other]}, {"any": [one, other]}, {"not": one}, one | other])


def seeds(count):
    """The first few of them run in `make test`, and the rest in `make test-slow`."""
    quick = max(count // 8, 4)
    return [pytest.param(n, marks=[pytest.mark.slow] if n >= quick else []) for n in range(count)]
