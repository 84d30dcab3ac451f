"""Past a limit there is a clear refusal, just under it things work, and damage never crashes."""

import io
import json
import random
import shutil
from contextlib import suppress

import pytest

import agent_graph
from agent_graph import AgentGraphError, State
from agent_graph.core import limits
from agent_graph.formats.files.document import parse_document, read_document
from tests.support.providers import EXAMPLES, action, call, graph, refused, terminal


def nested(depth):
    return b"[" * depth + b"]" * depth


@pytest.mark.parametrize("name", ["f.yaml", "f.json"])
def test_nesting(name):
    assert parse_document(name, nested(200)).value
    for depth in (201, 200_000):
        with refused("limit-exceeded"):
            parse_document(name, nested(depth))


def test_nesting_through_aliases():
    with refused("limit-exceeded"):
        parse_document("f.yaml", b"a: &a %b\nb: %b" % (nested(150), b"[" * 99 + b"*a" + b"]" * 99))


def test_nesting_in_a_batch_line_and_in_the_librarys_facts(report):
    lines = [b'{"facts":{"a":%b}}' % nested(depth) for depth in (198, 199, 200_000)]
    summary = report.batch(io.BytesIO(b"\n".join(lines)), explain=True)
    assert (summary.states, summary.by_error) == (1, {"limit-exceeded": 2})
    endless = {}
    endless["again"] = endless
    with refused("limit-exceeded"):
        report.evaluate(State(endless))


def test_a_deep_value_is_refused_before_it_is_indented(report, monkeypatch):
    (file := agent_graph.RunFile("run.json")).start(report)
    before, deep = file.path.read_bytes(), json.loads("[" * 190 + "1," * 100_000 + "1" + "]" * 190)
    monkeypatch.delattr("agent_graph.formats.files.json_text.json_file")
    with refused("limit-exceeded"):
        file.patch_facts({"a": deep})
    assert file.path.read_bytes() == before


def laughs(levels, word="x"):
    rows = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels + 1)]
    return "\n".join([f"a0: &a0 {word}", *rows]).encode()


def test_aliases():
    assert len(parse_document("f.yaml", laughs(6)).value) == 7
    for bomb in (laughs(9), laughs(6, "x" * 1000)):
        with refused("limit-exceeded"):
            parse_document("f.yaml", bomb)


def test_size_of_a_file_and_of_a_line(tmp_path, report):
    def line(size):
        return b'{"facts":{"a":"' + b"x" * (size - 18) + b'"}}'

    most, file = limits.DOCUMENT_BYTES.most, tmp_path / "f.json"
    file.write_bytes(line(most))
    assert read_document(file).value
    file.write_bytes(line(most + 1))
    with refused("limit-exceeded"):
        read_document(file)
    output = io.BytesIO()
    report.batch(io.BytesIO(b"\n".join([line(most), line(most + 1), b"{}"])), output, workers=1)
    answers = map(json.loads, output.getvalue().splitlines())
    assert [(each["line"], "error" in each) for each in answers] == [
        (1, False),
        (2, True),
        (3, False),
    ]


def levels(count, calls):
    callers = [
        graph([*(call(f"c{n}", f"g{i + 1}") for n in range(calls)), terminal()], id=f"g{i}")
        for i in range(count)
    ]
    return [*callers, graph([action("a"), terminal()], id=f"g{count}")]


def test_subgraph_calls(provider):
    assert len(provider(*levels(100, 1)).graph("g0").route().call_path) == 100
    assert provider(*levels(15, 2)).graph("g0").route().node == "a"
    for too_much in (levels(101, 1), levels(16, 2), levels(30, 2)):
        with refused("limit-exceeded"):
            provider(*too_much)


def test_nothing_recurses_on_the_length_of_a_chain(provider):
    chain = graph([*(action(f"n{i}") for i in range(3000)), terminal()])
    main = provider(chain).graph("main")
    assert len(main.explain(node="main/n2999").remedy.changes) == 2999
    assert main.draw(format="dot").count("->") == 3000
    with refused("limit-exceeded"):
        main.draw(format="svg")


SPLINTERS = [
    *(bytes([b]) for b in b"{}[]:,\"'-&*!|#\n\t \x00\xff"),
    b"null",
    b"1e999",
    b"\\ud800",
    b"../",
]


def damaged(rng, content):
    start = rng.randrange(len(content))
    end = start + rng.choice([0, 1, 1, 5, 40])
    lines = content.split(b"\n")
    key = rng.choice(lines).split(b":")[0]
    retyped = b"%b: %b #" % (key, rng.choice([b"[]", b"{}", b"7", b"null", b"[[1]]", b'"\\0"']))
    spliced = content[:start] + rng.choice([b"", *SPLINTERS]) + content[end:]
    return rng.choice([spliced, content.replace(key + b":", retyped, 1)])


@pytest.mark.parametrize("example", ["weekly-report", "release-notes", "support-desk"])
@pytest.mark.parametrize("trials", [60, pytest.param(250, marks=pytest.mark.slow)])
def test_damaged_definitions_give_an_answer_or_our_error(tmp_path, example, trials):
    rng, folder = random.Random(0), shutil.copytree(EXAMPLES / example, tmp_path / "p")
    manifest = next(p for p in sorted(folder.iterdir()) if p.name in ("provider.yaml", "desk.json"))
    files, answered = sorted(p for p in folder.rglob("*") if p.is_file()), 0
    for _ in range(trials):
        file = rng.choice(files)
        whole = file.read_bytes()
        file.write_bytes(damaged(rng, whole))
        with suppress(AgentGraphError):
            answered += agent_graph.load(manifest).test(folder / "tests").total > 0
        file.write_bytes(whole)
    assert 0 < answered < trials


def test_damaged_state_lines_each_get_one_answer(weekly, report):
    rng, whole = random.Random(0), (weekly / "states.jsonl").read_bytes().splitlines()
    lines = [damaged(rng, rng.choice(whole)).replace(b"\n", b"") for _ in range(3000)]
    lines = [b"{}", *(line for line in lines if line.strip())]
    summary = report.batch(io.BytesIO(b"\n".join(lines)), io.BytesIO(), routes=True)
    assert summary.states + summary.errors == len(lines)
    assert min(summary.states, summary.errors) > 100
