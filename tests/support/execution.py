"""Execution graphs in short: `source>target:label`, where a node's id starts with its kind."""

FORK = "parallel>agent:b parallel>tool:a agent>join tool>join join>respond"


def document(text, *, version=2, routes=("a", "b"), also=()):
    prompted = {"systemPrompt": "", "model": ""}
    fields = {
        "agent": prompted,
        "supervisor": {**prompted, "routes": [{"branch": r, "description": ""} for r in routes]},
        "tool": {"toolName": "extension/tool"},
        "approval": {"title": "Go on?"},
    }
    edges = []
    for written in text.split():
        ends, colon, label = written.partition(":")
        edges.append(
            dict(zip(("from", "to"), ends.split(">"), strict=True))
            | ({"branch": label} if colon else {})
        )
    ids = [*dict.fromkeys(edge[end] for edge in edges for end in ("from", "to")), *also]
    kinds = [(id, id.rstrip("0123456789")) for id in ids if id != "missing"]
    nodes = [{"id": id, "kind": kind, **fields.get(kind, {})} for id, kind in kinds]
    return {"schemaVersion": version, "entry": ids[0], "nodes": nodes, "edges": edges}
