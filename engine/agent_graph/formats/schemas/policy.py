"""The schema of `provider.policy.yaml`. It is ours alone."""

from agent_graph.formats.schemas.vocabulary import BOOLEAN, REFERENCE, map_of, one_of, record

_NODE = record(
    "a node's policy",
    {},
    {
        "attempts": {"type": "integer", "min": 1, "max": 1_000_000},
        "then": one_of("failed", "skipped", "blocked"),
        "keep": BOOLEAN,
        "evidenceMayChange": BOOLEAN,
    },
)
POLICY = record(
    "a policy",
    {"schema": one_of("agent-graph.policy.v1")},
    {"facts": REFERENCE, "nodes": map_of(_NODE)},
)
