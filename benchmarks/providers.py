"""The Providers that are measured."""

import json
from functools import partial
from itertools import pairwise

from agent_graph.formats.files.yaml_writer import yaml_text

DONE = {"id": "done", "kind": "terminal", "terminalOutcome": "completed"}
STEPS = ("build", "test", "approve", "deploy")


def write_chain(scratch, length):
    """A chain of actions, each proven by a fact of its own."""
    nodes = [*(_action(f"n{i}", ".".join(chain_fact(i))) for i in range(length)), DONE]
    return _write(scratch / f"chain-{length}", main=(nodes, _edges(*(n["id"] for n in nodes))))


def chain_state(length, stuck_at=None):
    facts = {}
    for i in range(length):
        group, name = chain_fact(i)
        facts.setdefault(group, {})[name] = i != stuck_at
    return {"facts": facts}


def chain_fact(step):
    return f"stage_{step // 3}", f"step_{step}_is_complete"


def write_lanes(scratch, count):
    """Services released side by side, in four steps each, with retries, a Gate and a final join."""
    nodes, edges = [_action("begin"), _action("announce"), DONE], _edges("announce", "done")
    for lane in range(count):
        steps = [
            _action(f"{step}-{lane}", f"service{lane}.{step}", priority=lane % 1000)
            for step in STEPS
        ]
        steps[2] = _as_gate(steps[2], f"release.{lane}")
        nodes += steps
        edges += _edges("begin", *(step["id"] for step in steps), "announce")
        edges += [_retry(step["id"], step["id"], "partial") for step in steps]
    return _write(scratch / f"lanes-{count}", main=(nodes, edges))


def write_regions(scratch, count):
    """Branches of equal priority that compare text, each ending in a call of one Subgraph."""
    nodes, edges = [_action("begin", "change.isOpen"), DONE], []
    for region in range(count):
        build, test = (
            _action(f"{job}-{region}", f"regions.r{region}.{job}Status", "passed")
            for job in STEPS[:2]
        )
        call = {"id": f"roll-{region}", "kind": "subgraph", "graph": "rollout", "entry": "default"}
        nodes += [build, test, call]
        edges += _edges("begin", build["id"], test["id"], call["id"], "done")
        edges.append(_retry(test["id"], build["id"], "failed"))
    watch = _action("watch", requiresFacts=[{"path": "change.monitoring", "equals": "on"}])
    rollout = [_action("apply"), _action("probe"), watch, _as_gate(_action("keep"), "keep"), DONE]
    joined = _edges("apply", "probe", "keep", "done") + _edges("apply", "watch", "keep")
    return _write(scratch / f"regions-{count}", main=(nodes, edges), rollout=(rollout, joined))


def write_nested(scratch, depth):
    """Each Graph does a step, and then calls the next Graph twice."""
    names, graphs = ["main", *(f"level{n}" for n in range(1, depth))], {}
    for name, callee in zip(names, [*names[1:], None], strict=True):
        call = {"kind": "subgraph", "graph": callee, "entry": "default"}
        rest = [{"id": each, **call} if callee else _action(each) for each in ("first", "second")]
        nodes = [_action("step"), *rest, DONE]
        graphs[name] = nodes, _edges(*(node["id"] for node in nodes))
    return _write(scratch / f"nested-{depth}", **graphs)


def write_deep(scratch, depth):
    """Graphs of 34 nodes, with a Gate, retries, an escalation and, halfway, a call of the next."""
    names, graphs = ["main", *(f"level{n}" for n in range(1, depth))], {}
    for name, callee in zip(names, [*names[1:], None], strict=True):
        nodes = [_action(f"n{i}", f"{name}.n{i}" if i % 2 else None) for i in range(31)]
        nodes[5] = _as_gate(nodes[5], "approve")
        if callee:
            nodes[15] = {"id": "n15", "kind": "subgraph", "graph": callee, "entry": "default"}
        edges = _edges(*(node["id"] for node in nodes), "done") + _edges("escalate", "given-up")
        edges += [_retry("n3", "n2", "failed"), _retry("n20", "n20", "partial")]
        edges.append({"from": "n15", "to": "escalate", "outcomes": ["failed"]})
        given_up = {**DONE, "id": "given-up", "terminalOutcome": "failed"}
        graphs[name] = [*nodes, _action("escalate"), given_up, DONE], edges
    return _write(scratch / f"deep-{depth}", **graphs)


def write_execution_chain(scratch, length):
    """Agents in a row, and a router that sends the walk back to the first."""
    nodes = [
        {"id": f"a{i}", "kind": "agent", "systemPrompt": "", "model": ""} for i in range(length)
    ]
    nodes += [
        {"id": "again", "kind": "router", "maxIterations": 10**9},
        {"id": "end", "kind": "respond"},
    ]
    edges = [{"from": a["id"], "to": b["id"]} for a, b in pairwise(nodes[:-1])]
    edges += [
        {"from": "again", "to": to, "branch": b} for to, b in (("a0", "loop"), ("end", "resolved"))
    ]
    path = scratch / f"flow-{length}.json"
    path.write_text(json.dumps({"entry": "a0", "nodes": nodes, "edges": edges}))
    return path


def write_file(folder, name, kind, /, **fields):
    (folder / f"{name}.yaml").write_text(yaml_text({"schema": f"agent-graph.{kind}.v1", **fields}))


def _action(name, path=None, value=True, **fields):
    proof = {"satisfiedBy": [{"path": path, "equals": value}]} if path else {}
    work = {"kind": "action", "reasonCode": "route.step", "action": "step.yaml"}
    return {"id": name, **work, **proof, **fields}


def _as_gate(action, authority):
    gate = {"id": action["id"], "prompt": "Go on?", "authority": authority, "delegatable": True}
    return {k: v for k, v in action.items() if k != "action"} | {"kind": "gate", "gate": gate}


def _edges(*names):
    return [{"from": source, "to": target} for source, target in pairwise(names)]


def _retry(source, target, outcome):
    return {"from": source, "to": target, "kind": "repeat", "outcomes": [outcome]}


def _write(folder, **graphs):
    """A Graph is its nodes and its edges, and is entered at its first node."""
    write = partial(write_file, folder)
    folder.mkdir(exist_ok=True)
    for name, (nodes, edges) in graphs.items():
        write(
            name,
            "graph",
            id=name,
            entrypoints={"default": nodes[0]["id"]},
            nodes=nodes,
            edges=edges,
        )
    write("step", "action", id="step", runner="command", effect="write", command="true")
    write(
        "provider",
        "provider",
        id=folder.name,
        version="1.0.0",
        graphs=[f"{g}.yaml" for g in graphs],
    )
    return folder / "provider.yaml"
