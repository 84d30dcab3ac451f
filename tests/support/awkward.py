"""Graphs whose ids and text would break a careless picture."""

from itertools import pairwise

import agent_graph
from tests.support.providers import (
    action,
    call,
    edge,
    gate,
    graph,
    repeat,
    terminal,
    write_files,
    write_provider,
)

TEXTS = [
    "end",
    "<script>alert(1)</script>",
    '"quoted" \\ [bold]x[/bold]',
    "`a` **b** #1; &amp; fa:fa-car $$x$$ \\n",
    "é 中",
]


def awkward_provider(folder):
    child = graph([action("end"), terminal("subgraph")], id="a/b.c")
    nodes = [
        action("end", description=TEXTS[1]),
        call("a/b.c", "a/b.c"),
        gate("class"),
        terminal("graph"),
    ]
    main = graph(nodes)
    main["edges"] += [
        repeat("class", "end", "failed"),
        repeat("end", "end", "partial"),
        edge("end", "class", "skipped"),
    ]
    return agent_graph.load(write_provider(folder, main, child)).graph("main")


def awkward_execution(folder):
    nodes = [{"id": text, "kind": "approval", "title": text} for text in TEXTS]
    nodes.append({"id": "\x1b[2J\x00", "kind": "respond"})
    edges = [{"from": a["id"], "to": b["id"], "branch": a["id"]} for a, b in pairwise(nodes)]
    write_files(
        folder, {"flow.json": {"schemaVersion": 2, "entry": "end", "nodes": nodes, "edges": edges}}
    )
    return agent_graph.load(folder / "flow.json").graph()
