"""Batches give what single calls give, and input is read as people have it."""

import copy
import gzip
import io
import json
import logging
import subprocess
import sys
import traceback
from itertools import pairwise, product
from unittest.mock import Mock

import pytest

import agent_graph
from agent_graph import State
from agent_graph.batch import explanations, run
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.search import finder
from agent_graph.sources import chunks, reader
from tests.support.providers import lanes, refused, write_files
from tests.support.random_graphs import random_graphs, random_states, seeds


def written(graph, source, **options):
    output = io.BytesIO()
    graph.batch(io.BytesIO(source) if isinstance(source, bytes) else source, output, **options)
    return output.getvalue().splitlines()


def answers(graph, source, **options):
    return list(map(json.loads, written(graph, source, **options)))


def as_lines(states):
    return "\n".join(map(json.dumps, states)).encode()


@pytest.mark.parametrize("seed", range(20))
def test_a_batch_gives_what_single_calls_give(provider, monkeypatch, seed):
    graphs = random_graphs(seed)
    main, states = (
        provider(*graphs.values()).graph("main"),
        list(random_states(graphs, seed, 15)) * 4,
    )
    monkeypatch.setattr(reader, "_MOST_LINES", 20)
    states = [
        {**s, "id": n, "facts": {**s["facts"], "n": f"100% {n}"}} for n, s in enumerate(states)
    ]
    for number, (state, line) in enumerate(
        zip(states, written(main, as_lines(states), routes=True), strict=True)
    ):
        given = State(state["facts"], state["outcomes"], state["authorities"])
        evaluation = main.evaluate(given)
        route = {"route": main.route(given).to_dict()} if evaluation.primary_route else {}
        answer = {"line": number + 1, "id": number, "evaluation": evaluation.to_dict(), **route}
        assert line == json_bytes(answer)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{", "json-invalid"),
        (b'{"facts":{"a":NaN}}', "json-invalid"),
        (b'{"id":"\xff"}', "json-invalid"),
        (b"[]", "json-object-required"),
        (b'[{"facts":{}}]', "json-object-required"),
        (b'{"outcomes":{"a":"done"}}', "outcome-invalid"),
        (b'{"fact":{}}', "state-invalid"),
        (b'{"facts":[]}', "state-invalid"),
        (b'{"authorities":[1]}', "state-invalid"),
    ],
)
def test_a_bad_line_stops_no_other_even_if_it_is_the_first(report, line, code):
    bad, good = answers(report, line + b"\n\n{}")
    assert (bad["line"], bad["error"]["code"], good["line"]) == (1, code, 3)
    assert "evaluation" in good


STATES = [{"id": 'é]"{', "facts": {"report": {"digest": "中"}}}, {}, {"facts": {"a": [[], {}]}}]
TEXT = "\n".join(json.dumps(state, ensure_ascii=False) for state in STATES)


@pytest.mark.parametrize("block", [1, 7, 4096])
@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.encode()),
        gzip.compress(TEXT.encode()[:30]) + gzip.compress(TEXT.encode()[30:]),
        json.dumps(STATES).encode() + b"\n",
        json.dumps(STATES, indent=2).encode("utf-16"),
        "\n".join(json.dumps(state, indent=2) for state in STATES).encode(),
        TEXT.replace(", ", ",\n ", 1).encode(),
    ],
    ids=[
        "bom-crlf",
        "utf16",
        "gzip",
        "gzips",
        "array",
        "pretty-array",
        "pretty-objects",
        "wrapped",
    ],
)
def test_input_as_people_have_it(report, monkeypatch, content, block):
    expected = answers(report, TEXT.encode())
    monkeypatch.setattr(chunks, "BLOCK_BYTES", block)
    assert answers(report, content) == expected


@pytest.mark.parametrize(
    ("code", "content"),
    [
        ("file-read-failed", gzip.compress(TEXT.encode())[:-9]),
        ("json-invalid", b'[{"id": 1}, {"id"'),
    ],
    ids=["gzip", "array"],
)
def test_input_that_is_cut_short_is_refused_once_and_leaves_no_output(
    weekly, report, code, content
):
    (weekly / "out.jsonl").write_text("earlier")
    names = sorted(weekly.iterdir())
    with refused(code):
        report.batch(io.BytesIO(content), "out.jsonl")
    assert ((weekly / "out.jsonl").read_text(), sorted(weekly.iterdir())) == ("earlier", names)


def test_a_folder_of_runs(weekly, report):
    agent_graph.RunFile("runs/a.json").start(report, workspace="/elsewhere")
    run = (
        agent_graph.RunFile("runs/a.json")
        .update_facts({"report": {"digest": 1, "approved": True}})
        .to_dict()
    )
    others = {
        f"runs/other/{part}.json": {**run, part: "other"} for part in ("entry", "graph", "provider")
    }
    write_files(weekly, {**others, "runs/empty.json": "", "runs/notes.txt": "not a Run"})
    good, *bad = answers(report, "runs", routes=True)
    assert (good["id"], good["file"]) == (run["id"], str(weekly / "runs/a.json"))
    assert good["route"]["commandPlan"][0]["workingDirectory"] == "/elsewhere"
    codes = ["run-entry-mismatch", "run-graph-mismatch", "run-provider-mismatch"]
    assert [(each["line"], each["error"]["code"]) for each in bad] == list(enumerate(codes, 2))


def test_the_output_is_never_the_input(weekly, report):
    (weekly / "link.jsonl").symlink_to("states.jsonl")
    write_files(weekly, {"runs/a.json": {}})
    with open("states.jsonl", "rb") as stream:
        for source, output in (
            ("states.jsonl", "link.jsonl"),
            (stream, "states.jsonl"),
            ("runs", "runs/a.json"),
        ):
            with refused("batch-output-is-input"):
                report.batch(source, output)


def test_any_number_of_workers_gives_the_same_bytes(weekly, report, monkeypatch):
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(run, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(run, "_FEW_LINES", 0)
    (weekly / "many.jsonl").write_bytes(((weekly / "states.jsonl").read_bytes() + b"{\n\n") * 60)
    summaries = [
        report.batch("many.jsonl", f"{n}.out", routes=True, workers=n) for n in (1, 3, None)
    ]
    assert len({(weekly / f"{n}.out").read_bytes() for n in (1, 3, None)}) == 1
    assert summaries[0] == summaries[1] == summaries[2]
    assert summaries[0].by_status == {
        "actionable": 180,
        "complete": 120,
        "blocked": 60,
        "waiting-user": 60,
    }
    assert (summaries[0].by_diagnostic, summaries[0].by_error) == (
        {"no-route": 60},
        {"json-invalid": 60},
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_an_unknown_outcome_key_is_warned_of_once(report, caplog, monkeypatch, workers):
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 500)
    with caplog.at_level(logging.WARNING, "agent_graph"):
        answers(report, as_lines([{"outcomes": {"report/drft": "failed"}}] * 100), workers=workers)
    assert [(record.key, record.nearest) for record in caplog.records] == [
        ("report/drft", "report/draft")
    ]


def test_explanations_in_a_batch(report):
    (answer,) = answers(report, b"{}", explain=True)
    assert answer["explanation"] == report.explain().to_dict()


@pytest.mark.parametrize("seed", seeds(48))
def test_shared_explanations_are_those_of_each_state_alone(provider, seed):
    graphs = random_graphs(seed, 7 + seed % 2 * 5)
    main = provider(*graphs.values()).graph("main")
    states = list(random_states(graphs, seed, 60))
    # Near twins are where a kind that is too wide would show.
    states += [{**a, part: b[part]} for a, b in pairwise(states) for part in a]
    for state in states[::7]:
        state["facts"] = {**state["facts"], "b": [1.0, "é", {"x": 1}, "\ud800"][seed % 4]}
    explained = [answer["explanation"] for answer in answers(main, as_lines(states), explain=True)]
    alone = [main.explain(state).to_dict() for state in states]
    assert list(map(json.dumps, explained)) == list(map(json.dumps, alone))


def test_lanes_share_an_explanation_whatever_the_other_lanes_do(provider, monkeypatch):
    main = provider(lanes(6)).graph("main")
    monkeypatch.setattr(explanations, "Explainer", explainer := Mock(wraps=explanations.Explainer))
    words = product(["failed", "skipped", "blocked"], repeat=5)
    others = ({f"main/s{n}-0": word for n, word in enumerate(each)} for each in words)
    states = [{"outcomes": {"main/start": "completed", **each}} for each in others]
    explained = [answer["explanation"] for answer in answers(main, as_lines(states), explain=True)]
    assert len({json.dumps(each["deadEnds"]) for each in explained}) == 243
    assert explainer.call_count == 1


def test_states_that_are_stuck_alike_share_a_search_and_keep_their_facts(report, monkeypatch):
    monkeypatch.setattr(finder, "remedy_for", search := Mock(wraps=finder.remedy_for))
    states = [{"facts": {"n": n}, "outcomes": {"report/draft": "completed"}} for n in range(20)]
    explained = [each["explanation"] for each in answers(report, as_lines(states), explain=True)]
    assert [each["remedy"]["state"]["facts"]["n"] for each in explained] == list(range(20))
    assert search.call_count == 1


def test_many_short_lines_keep_their_numbers(report):
    numbers = [answer["line"] for answer in answers(report, b"{}\n\n" * 2500)]
    assert numbers == list(range(1, 5000, 2))


def test_a_big_graph_gets_smaller_chunks():
    def longest(nodes):
        lines = io.BytesIO(b"{}\n" * 5000)
        return max(
            chunk.lines.count(b"{") for chunk in reader.SourceReader(nodes, False).chunks(lines)
        )

    assert [longest(nodes) for nodes in (10_000, 200_000)] == [1000, 51]


def test_an_exception_in_a_worker_is_reported_with_its_traceback(report):
    class Unpicklable(dict):
        def __reduce__(self):
            return json.loads, ("not JSON",)

    broken = copy.deepcopy(report)
    broken._program.definitions.__dict__["codes"] = Unpicklable()
    with refused("worker-failed") as caught:
        broken.batch(io.BytesIO(b"{}"), workers=2)
    assert "JSONDecodeError: Expecting value" in caught.value.message
    assert "died" not in caught.value.message
    assert "in raw_decode" in "".join(traceback.format_exception(caught.value))


def test_a_message_too_large_for_shared_memory_goes_through_the_pipe(weekly, command):
    (weekly / "many.jsonl").write_text("{}\n" * 500)
    arguments = "batch", "report", "--input", "many.jsonl", "--workers"
    code = (
        "from agent_graph.batch import pool; pool._SHARED_BYTES = 100_000;"
        "import agent_graph_cli.__main__"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments, "2"], text=True)
    assert len(printed) > 100_000
    assert printed == command(*arguments, 1).out


def test_text_streams(report):
    output = io.StringIO()
    report.batch(io.StringIO(TEXT), output)
    assert output.getvalue().encode().splitlines() == written(report, TEXT.encode())
