"""What Greentic's users bring: packs, the records of runs, and graphs near its runtime's limits."""

import json
import zipfile

import pytest

import agent_graph
from agent_graph import ExecutionGraph, State
from agent_graph.core import limits
from agent_graph.evaluator.execution_graphs.findings import findings_of
from tests.support.execution import FORK, document
from tests.support.logs import warnings_in
from tests.support.providers import refused

LOOP = "agent>tool tool>router router>agent:loop router>respond:resolved"
TEXT = json.dumps(document(LOOP))


@pytest.fixture
def pack(tmp_path):
    def write(files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(path := tmp_path / "desk.gtpack", "w", method) as written:
            for name, content in files.items():
                written.writestr(name, content)
        return path

    return write


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "desk.json").write_text(TEXT)
    return agent_graph.load(tmp_path / "desk.json").graph()


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_pack_is_read_as_the_graph_in_it(pack, desk, method):
    packed = agent_graph.load(pack({"manifest.cbor": b"\xa0", "agent-graph.json": TEXT}, method))
    assert packed.graph().evaluate() == desk.evaluate()


@pytest.mark.parametrize(
    ("code", "files", "says"),
    [
        ("file-missing", {"other.json": TEXT}, "no agent-graph.json"),
        ("parse-failed", {"agent-graph.json": "{\n,"}, "desk.gtpack/agent-graph.json:2:1"),
        ("schema-invalid", {"agent-graph.json": "{}"}, "an execution graph needs"),
    ],
)
def test_a_pack_without_a_graph(pack, code, files, says):
    with refused(code) as caught:
        agent_graph.load(pack(files))
    assert says in caught.value.message


def test_a_damaged_pack_is_refused_or_read_right(pack, desk):
    path = pack({"agent-graph.json": TEXT})
    whole, codes = path.read_bytes(), set()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert agent_graph.load(path).graph().evaluate() == desk.evaluate()
            except agent_graph.AgentGraphError as error:
                codes.add(error.code)
    assert "parse-failed" in codes


def test_a_pack_is_not_unpacked_past_the_limit(pack):
    with refused("limit-exceeded"):
        agent_graph.load(pack({"agent-graph.json": TEXT + " " * limits.DOCUMENT_BYTES.most}))
    with refused("parse-failed"):
        agent_graph.load(pack({"agent-graph.json": TEXT}, zipfile.ZIP_BZIP2))


def test_the_record_of_a_run_gets_one_warning_without_its_values(desk, caplog):
    record = State({"run_id": "secret", "status": "succeeded", "visits_json": '{"agent": 1}'})
    for state in (State(), State({"visits": {}, "other": 1})):
        desk.evaluate(state)
    assert warnings_in(caplog) == []
    assert desk.evaluate(record).primary_route.node == desk.route(record).node == "agent"
    [warning] = warnings_in(caplog)
    assert "no visits" in warning.message
    assert "GraphRunRecord" in warning.advice
    assert "secret" not in str(vars(warning))


def test_results_of_no_node_get_a_warning(desk, caplog):
    desk.evaluate(State({"visits": {"agnet": [{}], "tool": []}}))
    assert [(each.key, each.nearest) for each in warnings_in(caplog)] == [("agnet", "agent")]


def notes(written):
    graph = ExecutionGraph.from_dict(written)
    graph.validate()
    found = findings_of("g", graph._topology, graph._document)
    return [each for each in found if each.severity == "info"]


def with_most(text, **routers):
    written = document(text)
    for node in written["nodes"]:
        if node["id"] in routers:
            node["maxIterations"] = routers[node["id"]]
    return written


AROUND = "router>{}:loop router>respond:resolved"


@pytest.mark.parametrize(
    ("text", "most"),
    [
        (LOOP, 21),  # 21 laps of 3, and the respond
        ("tool1>agent " + LOOP, 20),
        ("agent>router " + AROUND.format("agent"), 31),
        ("agent>agent1 agent1>router " + AROUND.format("agent"), 42),
        # The longer choice counts, and the cycle that only the supervisor governs does not.
        (
            "supervisor>agent:a supervisor>tool:b tool>tool1 tool1>agent agent>router "
            + AROUND.format("supervisor"),
            12,
        ),
        (
            "agent>router router>agent:loop router>supervisor:resolved "
            "supervisor>tool:a tool>supervisor supervisor>respond:b",
            31,
        ),
        # Both branches count as visits, and only one as iterations.
        (
            "parallel>agent:a parallel>agent1:b agent>join agent1>join join>router "
            + AROUND.format("parallel"),
            12,
        ),
        (
            "parallel>agent:a parallel>tool:b agent>router router>agent:loop router>join:resolved "
            "tool>join join>respond",
            30,
        ),
        ("tool>router " + AROUND.format("tool"), 0),  # with no agent, iterations never grow
    ],
)
def test_the_most_iterations_that_fit_in_64_visits(text, most):
    assert notes(with_most(text, router=most)) == []
    for more in (most + 1, 2**32 - 1):
        [note] = notes(with_most(text, router=more))
        assert (note.code, note.node) == ("visit-limit-exceeded", "g/router")


def test_of_two_loops_the_long_one_is_named():
    text = "agent1>router1 router1>agent1:loop router1>agent:resolved " + LOOP
    assert [note.node for note in notes(with_most(text, router1=2, router=30))] == ["g/router"]


def test_long_loops_that_share_a_node_are_each_named():
    lane = "supervisor>agent{0}:{1} agent{0}>router{0} router{0}>respond:resolved"
    text = " ".join(f"{lane} router{{0}}>supervisor:loop".format(*each) for each in ("1a", "2b"))
    found = notes(with_most(text, router1=30, router2=30))
    assert sorted(note.node for note in found) == ["g/router1", "g/router2"]


def test_a_cycle_that_does_no_work_is_not_also_called_long():
    assert notes(document("router>router:loop router>respond:resolved")) == []


def test_a_field_in_the_wrong_case_style_is_noted():
    written = document("approval>parallel:yes " + FORK) | {"schema_version": 2, "layout": {}}
    written["nodes"][0] |= {"riskThreshold": 0.5, "position": 1}
    written["edges"][1]["Branch"] = "x"
    found = {(note.code, note.node, note.message.split('"')[3]) for note in notes(written)}
    assert found == {
        ("field-ignored", "g/approval", "schemaVersion"),
        ("field-ignored", "g/approval", "risk_threshold"),
        ("field-ignored", "g/parallel", "branch"),
    }
