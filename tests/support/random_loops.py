"""Seeded random Graphs with loops and a policy, and their proofs over Runs."""

import json
import random

from tests.support.providers import action, call, edge, gate, graph, repeat, terminal
from tests.support.run_model import Plan


def random_plan(seed, size=6):
    rng = random.Random(seed)
    graphs = {"main": _graph(rng, "main", rng.randint(3, size), calls=rng.random() < 0.35)}
    if any(node["kind"] == "subgraph" for node in graphs["main"]["nodes"]):
        graphs["child"] = _graph(rng, "child", rng.randint(1, 2), calls=False)
    plan, policy = Plan(graphs, {}), {}
    for key, node in plan.nodes.items():
        fields = {name: True for name in ("keep", "evidenceMayChange") if rng.random() < 0.12}
        repeats = {
            word for a, _, words, probe in plan.edges if a == key and probe for word in words
        }
        is_target = any(target == key and probe for _, target, _, probe in plan.edges)
        if key in plan.work and rng.random() < (0.85 if is_target else 0.15):
            then = rng.choice([each for each in ("failed", "skipped") if each not in repeats])
            fields |= {"attempts": rng.randint(1, 3), "then": then}
        if fields and node["kind"] != "terminal":
            policy[key] = fields
    return Plan(graphs, policy)


def policy_file(nodes):
    return {"provider.policy.yaml": {"schema": "agent-graph.policy.v1", "nodes": nodes}}


def _graph(rng, name, size, calls):
    nodes = [_node(rng, name, at, calls and at) for at in range(size)]
    edges = [edge(nodes[-1]["id"], "done")]
    for at, node in enumerate(nodes):
        for source in rng.sample(nodes[max(at - 2, 0) : at], min(at, rng.choice([1, 1, 2]))):
            listed = rng.choice([[]] * 5 + [["completed", "skipped"], ["completed", "failed"]])
            edges.append(edge(source["id"], node["id"], *listed))
        targets = [each["id"] for each in nodes[:at] if each["kind"] != "subgraph"]
        if targets and rng.random() < 0.5:
            edges.append(repeat(node["id"], rng.choice(targets), "failed"))
        elif rng.random() < 0.4:
            edges.append(edge(node["id"], "undo", "failed"))
        if node["kind"] != "subgraph" and rng.random() < 0.15:
            edges.append(repeat(node["id"], node["id"], "partial"))
    ends = [action("undo", "external", join="any"), terminal(), terminal("stopped", "failed")]
    return graph([*nodes, *ends], [*edges, edge("undo", "stopped")], name)


def _node(rng, graph_id, at, may_call):
    name, fields = f"n{at}", {"join": rng.choice(["all", "all", "any"])}
    if rng.random() < 0.15:
        fields["requiresFacts"] = [{"path": "ready", "equals": True}]
    if may_call and rng.random() < 0.3:
        return call(name, "child", **fields)
    if rng.random() < 0.65:
        check = rng.choice([{"exists": True}, {"equals": "passed"}])
        fields["satisfiedBy"] = [{"path": f"{graph_id}-{name}", **check}]
        if rng.random() < 0.15:
            fields["satisfiedBy"].append({"path": "built", "equals": True})
    is_gate = rng.random() < 0.25
    return gate(name, rng.choice([None, "ship"]), **fields) if is_gate else action(name, **fields)


def verified(loaded, *properties, options=None, **fields):
    named = [{"name": f"p{at}", **each} for at, each in enumerate(properties)]
    written = {"schema": "agent-graph.properties.v1", "graph": "main", "over": "runs", **fields}
    (path := loaded.manifest.with_name("runs.json")).write_text(
        json.dumps(written | {"properties": named})
    )
    return loaded.verify(path, **options or {}).results
