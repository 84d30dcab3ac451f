"""The document of an execution graph, and each clause of its eleven rules."""

import json
import random

import pytest

from agent_graph import AgentGraphError, ExecutionGraph
from tests.support.execution import FORK, document
from tests.support.providers import refused


def violations(written):
    try:
        ExecutionGraph.from_dict(written).validate()
    except AgentGraphError as error:
        assert error.code == "execution-graph-invalid"
        return [(fault.code, fault.message) for fault in error.diagnostics]
    return []


def long_branch(edges):
    chain = " ".join(f"tool{n}>tool{n + 1}" for n in range(1, edges))
    return f"parallel>tool1:a parallel>agent:b {chain} tool{edges}>join agent>join join>respond"


CHOICE = "supervisor>respond:a supervisor>respond:b"


@pytest.mark.parametrize(
    "written",
    [
        document("agent>tool tool>router router>agent:loop router>respond:resolved", version=1),
        document(FORK),
        document(long_branch(127)),
        document(
            f"{FORK.replace('tool>join', 'tool>router router>tool:loop router>join:resolved')}"
        ),
        document(CHOICE),
        document("supervisor>respond:a supervisor>respond: supervisor>respond", routes=["a", ""]),
        document("approval>respond"),
    ],
)
def test_valid_graphs(written):
    assert violations(written) == []


@pytest.mark.parametrize(
    ("code", "words", "written"),
    [
        ("node-duplicate", "earlier", document("tool>respond", also=["respond"])),
        ("entry-missing", "entry", {**document("tool>respond"), "entry": "x"}),
        ("edge-node-missing", "leads to", document("tool>missing")),
        ("edge-node-missing", "leaves", document("tool>respond missing>respond")),
        ("single-exit-required", "not 0", document("tool>agent")),
        ("single-exit-required", "not 2", document("tool>respond tool>respond")),
        ("router-branch-missing", "loop", document("router>respond:resolved")),
        ("router-branch-missing", "resolved", document("router>respond:loop")),
        ("respond-has-exit", "no edge may", document("respond>respond2")),
        ("kind-needs-v2", "approval", document("approval>respond", version=1)),
        ("supervisor-invalid", "two routes", document("supervisor>respond:a", routes=["a"])),
        ("supervisor-invalid", "2 routes labelled", document(CHOICE, routes=["a", "b", "b"])),
        ("supervisor-invalid", '"c", not 0', document(CHOICE, routes=["a", "b", "c"])),
        ("supervisor-invalid", '"a", not 2', document(f"{CHOICE} supervisor>respond:a")),
        ("supervisor-invalid", "no route", document(f"{CHOICE} supervisor>respond:c")),
        ("supervisor-invalid", "no label", document(f"{CHOICE} supervisor>respond")),
        ("parallel-invalid", "two outgoing", document(FORK.replace("parallel>agent:b ", ""))),
        ("parallel-invalid", "2 edges labelled", document(FORK.replace(":b", ":a"))),
        ("parallel-invalid", "no label", document(FORK.replace(":b", ":"))),
        ("parallel-invalid", "0 joins", document(FORK.replace("tool>join", "tool>tool"))),
        ("parallel-invalid", "2 joins", document(f"{FORK} tool>join2")),
        ("parallel-invalid", "different joins", document(FORK.replace("tool>join", "tool>join2"))),
        ("parallel-invalid", "shares", document(FORK.replace("tool>join", "tool>agent"))),
        ("parallel-invalid", "holds the parallel", document(f"{FORK} tool>parallel")),
        ("parallel-invalid", "holds the respond", document(f"{FORK} tool>respond")),
        ("parallel-invalid", "more than 127", document(long_branch(128))),
        ("join-invalid", "two incoming", document(FORK.replace("tool>join", "tool>tool"))),
        ("join-invalid", "one outgoing", document(f"{FORK} join>respond")),
        ("join-invalid", "no parallel leads", document(f"{FORK} tool2>join")),
        ("join-invalid", "no parallel leads", document(f"{FORK} parallel>join:empty")),
        ("approval-no-exit", "outgoing", document("tool>approval")),
    ],
)
def test_each_clause(code, words, written):
    assert any(found == code and words in message for found, message in violations(written))


def test_every_violation_is_reported_at_once_with_its_line():
    text = json.dumps(document("tool>agent router>missing", version=1), indent=1)
    with refused("execution-graph-invalid") as caught:
        ExecutionGraph.from_json(text).validate()
    assert len(caught.value.diagnostics) == 4
    for fault in caught.value.diagnostics:
        assert fault.detail["excerpt"].split('"')[3] in fault.message


@pytest.mark.parametrize(
    "wrong",
    [
        {"schemaVersion": 2.0},
        {"schemaVersion": None},
        {"nodes": [{"id": "a", "kind": 0}]},
        {"nodes": [{"id": "a", "kind": "router", "maxIterations": True}]},
        {"nodes": [{"id": "a", "kind": "router", "maxIterations": 2**32}]},
        {"nodes": [{"id": "a", "kind": "approval", "title": "", "mode": None}]},
        {"edges": [["a", "b"]]},
    ],
)
def test_a_wrong_shape(wrong):
    with refused("schema-invalid"):
        ExecutionGraph.from_dict(document(FORK) | wrong)


def test_versions():
    graph = ExecutionGraph.from_dict(document(FORK))
    for version, code in ((1, "execution-graph-invalid"), (3, "execution-version-unsupported")):
        with refused(code):
            graph.validate(version)


def test_lookups():
    graph = ExecutionGraph.from_dict(document(FORK))
    assert (graph.entry, graph.node("tool").kind, graph.node("other")) == ("parallel", "tool", None)
    assert [edge.branch for edge in graph.edges_from("parallel")] == ["b", "a"]
    assert [edge.source for edge in graph.edges_to("join")] == ["agent", "tool"]


@pytest.mark.parametrize("seed", range(50))
def test_writing_and_reading_back_loses_nothing(seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices('aé"\\\n😀\ud800', k=rng.randint(0, 4)))

    def some(**fields):
        return {name: value for name, value in fields.items() if rng.random() < 0.6}

    prompted, routes = (
        {"systemPrompt": text(), "model": text()},
        [{"branch": text(), "description": text()}],
    )
    limits = some(risk_threshold=rng.random(), confidence_threshold=0, deadline_ms=2**64 - 1)
    kinds = {
        "agent": prompted
        | some(tools=[text()], provider=text(), agentRef=text(), inheritFrom=text()),
        "supervisor": prompted | {"routes": routes} | some(provider=text(), agentRef=text()),
        "approval": {"title": text()} | some(mode=text()) | limits,
        "tool": {"toolName": text()},
        "router": some(maxIterations=rng.choice([0, 2**32 - 1])),
        **{kind: {} for kind in ("respond", "parallel", "join")},
    }
    nodes = [{"id": text(), "kind": kind, **fields} for kind, fields in kinds.items()]
    edges = [{"from": text(), "to": text(), **some(branch=text())} for _ in range(4)]
    graph = ExecutionGraph.from_dict(
        {"entry": text(), "nodes": nodes, "edges": edges, "schemaVersion": 2}
    )
    written = json.loads(graph.to_json())
    assert ExecutionGraph.from_json(graph.to_json()) == graph
    assert written["edges"] == edges
    assert all(
        after.items() >= before.items()
        for before, after in zip(nodes, written["nodes"], strict=True)
    )
