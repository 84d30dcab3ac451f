"""Small Providers, written to a folder from plain values."""

import json
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path

import pytest

import agent_graph

EXAMPLES = Path(__file__).parents[2] / "examples"
WEEKLY = EXAMPLES / "weekly-report"


def action(id, effect="write", **fields):
    reason = {"reasonCode": f"route.{id}"}
    return {"id": id, "kind": "action", **reason, "action": f"{effect}.json", **fields}


def gate(id, authority=None, **fields):
    policy = {"authority": authority, "delegatable": True} if authority else {}
    written = {"id": id, "prompt": "Go on?", **policy}
    return {"id": id, "kind": "gate", "reasonCode": f"route.{id}", "gate": written, **fields}


def call(id, graph, **fields):
    return {"id": id, "kind": "subgraph", "graph": graph, "entry": "default", **fields}


def terminal(id="done", outcome="completed", **fields):
    return {"id": id, "kind": "terminal", "terminalOutcome": outcome, **fields}


def edge(source, target, *outcomes, kind=None):
    given = {"outcomes": list(outcomes), "kind": kind}
    return {"from": source, "to": target, **{k: v for k, v in given.items() if v}}


def repeat(source, target, *outcomes):
    return edge(source, target, *outcomes, kind="repeat")


def equals(path, value=True):
    return [{"path": path, "equals": value}]


def exists(path, wanted=True):
    return [{"path": path, "exists": wanted}]


def graph(nodes, edges=None, id="main", **entries):
    """With no edges given, the nodes form a chain."""
    if edges is None:
        edges = [edge(a["id"], b["id"]) for a, b in pairwise(nodes)]
    return {
        "schema": "agent-graph.graph.v1",
        "id": id,
        "entrypoints": {"default": nodes[0]["id"], **entries},
        "nodes": nodes,
        "edges": edges,
    }


def proven_chain(length):
    steps = [action(f"n{i}", satisfiedBy=equals(f"ok.n{i}")) for i in range(length)]
    return graph([*steps, terminal()])


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def action_file(id, effect="read", **fields):
    fields = fields or {"runner": "command", "command": "true"}
    return {"schema": "agent-graph.action.v1", "id": id, "effect": effect, **fields}


def write_provider(folder, *graphs, files=None, **manifest):
    paths = {f"{each['id']}.graph.json": each for each in graphs}
    manifest = {
        "schema": "agent-graph.provider.v1",
        "id": "test",
        "version": "1.0.0",
        "graphs": list(paths),
        **manifest,
    }
    actions = {f"{e}.json": action_file(e, e) for e in ("read", "write", "external")}
    write_files(folder, {"provider.yaml": manifest, **paths, **actions, **(files or {})})
    return folder / "provider.yaml"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def snapshot(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


@contextmanager
def refused(code):
    with pytest.raises(agent_graph.AgentGraphError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


def lanes(count):
    steps = [[action(f"s{lane}-{step}") for step in range(3)] for lane in range(count)]
    ways = (["start", *(each["id"] for each in lane), "announce"] for lane in steps)
    edges = [edge(*ends) for way in ways for ends in pairwise(way)]
    return graph(
        [action("start"), *chain(*steps), action("announce"), terminal()],
        [*edges, edge("announce", "done")],
    )
