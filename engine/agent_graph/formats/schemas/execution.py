"""The schema of an execution graph. Unknown fields are ignored."""

from agent_graph.formats.schemas.vocabulary import TEXT, Rules, by_field, fields_of, list_of, record

_U32 = {"type": "digits", "min": 0, "max": 2**32 - 1}
_MAYBE_TEXT = {**TEXT, "nullable": True}
_PROMPTED = fields_of(TEXT, ["systemPrompt", "model"])
_ROUTE = record("a route", fields_of(TEXT, ["branch", "description"]), allow_unknown=True)


def _node(kind: str, required: dict[str, Rules], optional: dict[str, Rules]) -> Rules:
    identity = fields_of(TEXT, ["id", "kind"])
    return record(f"a node of kind {kind}", identity | required, optional, allow_unknown=True)


NODES = {
    "agent": _node(
        "agent",
        _PROMPTED,
        {"tools": list_of(TEXT), **fields_of(_MAYBE_TEXT, ["provider", "agentRef", "inheritFrom"])},
    ),
    "tool": _node("tool", {"toolName": TEXT}, {}),
    "router": _node("router", {}, {"maxIterations": _U32}),
    "respond": _node("respond", {}, {}),
    "supervisor": _node(
        "supervisor",
        {**_PROMPTED, "routes": list_of(_ROUTE)},
        fields_of(_MAYBE_TEXT, ["provider", "agentRef"]),
    ),
    "parallel": _node("parallel", {}, {}),
    "join": _node("join", {}, {}),
    "approval": _node(
        "approval",
        {"title": TEXT},
        {
            "mode": TEXT,
            **fields_of(
                {"type": "number", "nullable": True}, ["risk_threshold", "confidence_threshold"]
            ),
            "deadline_ms": {**_U32, "max": 2**64 - 1, "nullable": True},
        },
    ),
}
_EDGE = record(
    "an edge", fields_of(TEXT, ["from", "to"]), {"branch": _MAYBE_TEXT}, allow_unknown=True
)
EXECUTION_GRAPH = record(
    "an execution graph",
    {"entry": TEXT, "nodes": list_of(by_field("kind", "a node", NODES)), "edges": list_of(_EDGE)},
    {"schemaVersion": _U32},
    allow_unknown=True,
)
