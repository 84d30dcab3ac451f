"""The kernel gives the Python path's bytes, and keeps ordinary data to itself."""

import hashlib
import io
import json
import logging
import math
import random
import struct
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from agent_graph import AgentGraphError, Run, State
from agent_graph.batch import changed_runs
from agent_graph.batch.read import ChunkRows
from agent_graph.core import limits
from agent_graph.evaluator.agent_graphs.masks import Scanner
from agent_graph.evaluator.projection import identity_template
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.identity.canonical import (
    KERNEL_COLLATION,
    canonical_json,
    digest_of_bytes,
    plain_canonical_json,
)
from agent_graph.formats.identity.collation import sort_key
from agent_graph.kernel import native
from agent_graph_rulesets.language import Outcome
from tests.support.kernel import (
    READINGS,
    RUN,
    altered,
    assert_same_answers,
    assert_same_values,
    batch_result,
    every_check,
    random_line,
    random_text,
)
from tests.support.providers import action, edge, equals, exists, gate, graph, refused, terminal
from tests.support.random_graphs import random_graphs, random_states

DEEPEST = limits.NESTING.most


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    return every_check(tmp_path_factory.mktemp("checks"))


@pytest.fixture
def left_to_python(monkeypatch):
    """The rows that the kernel has not understood."""
    rows, read = [], ChunkRows._read_in_python
    monkeypatch.setattr(
        ChunkRows, "_read_in_python", lambda *call: (rows.append(call[1]), read(*call))
    )
    return rows


def canonical(text):
    return native.canonical(text.encode(), KERNEL_COLLATION, DEEPEST)


def answers(graph, *lines, **options):
    return list(map(json.loads, batch_result(graph, "\n".join(lines).encode(), **options)[0]))


def test_sha256_is_that_of_python_at_every_length_around_a_block():
    text = random.Random(0).randbytes(100_000)
    for size in (*range(200), len(text)):
        assert native.sha256(text[:size]) == hashlib.sha256(text[:size]).digest()


def test_canonical_json_is_that_of_python():
    rng = random.Random(0)
    written = {text: canonical(text) for text in (random_text(rng) for _ in range(10_000))}
    understood = {text: result for text, result in written.items() if result}
    assert len(understood) > len(written) / 3
    assert understood == {text: plain_canonical_json(json.loads(text)) for text in understood}


def test_numbers_are_written_as_python_writes_them():
    rng = random.Random(0)
    doubles = [
        *struct.unpack("20000d", rng.randbytes(160_000)),
        *(2.0**n for n in range(-1074, 1024)),
    ]
    texts = [repr(each) for each in doubles if math.isfinite(each)]
    texts += [
        f"{rng.getrandbits(rng.randint(1, 90))}e{rng.randint(-30, 25)}" for _ in range(20_000)
    ]
    texts += [str(rng.getrandbits(rng.randint(40, 80)) * rng.choice([1, -1])) for _ in range(5000)]
    text = f"[{','.join(texts)}]"
    assert canonical(text).split(b",") == plain_canonical_json(json.loads(text)).split(b",")


@pytest.mark.parametrize(
    "alphabet",
    ["aAbB_01", "".join(map(chr, range(32, 127))), "aAéÉ中文1 ", "lL·иЙйเกำ가😀ßs\ufdd14"],
)
@pytest.mark.parametrize("size", [2, 30, 2000])
def test_keys_are_ordered_as_python_orders_them(alphabet, size):
    rng = random.Random(0)
    for _ in range(4000 // size):
        start = rng.choice(["", "", "a-long-start/"])
        keys = (start + "".join(rng.choices(alphabet, k=rng.randint(0, 4))) for _ in range(size))
        value = dict.fromkeys({sort_key(key): key for key in keys}.values(), 0)
        assert canonical(json.dumps(value)) == plain_canonical_json(value)


@pytest.mark.parametrize("value", [uuid.UUID(int=0), logging.root.manager, [{1: 2}], b"a"])
def test_what_only_orjson_would_write_is_not_json(value):
    with refused("state-invalid"):
        canonical_json({"a": value})


def test_the_kernel_knows_every_outcome():
    assert set(native.OUTCOME_WORDS) == set(Outcome)


@pytest.mark.parametrize("options", READINGS)
def test_odd_lines_get_the_answers_of_the_python_path(checks, options):
    rng = random.Random(str(options))
    lines = [b"{}", *(random_line(rng) for _ in range(1500))]
    assert_same_answers(checks, b"\n".join(lines), **options)


@pytest.mark.parametrize("seed", range(5))
def test_many_equal_candidates_are_ranked_as_python_ranks_them(provider, seed):
    rng = random.Random(seed)
    nodes = [
        rng.choice([action, gate])(
            f"n{at}", priority=rng.randint(0, seed), satisfiedBy=exists(f"n{at}")
        )
        for at in range(12)
    ]
    edges = [edge(*ends) for n in nodes for ends in (("start", n["id"]), (n["id"], "done"))]
    start = action("start", satisfiedBy=exists("never", False))
    main = provider(graph([start, *nodes, terminal()], edges)).graph("main")
    shares = (rng.random() for _ in range(200))
    states = [{"facts": {f"n{n}": 1 for n in range(12) if rng.random() < s}} for s in shares]
    lines, summary = batch_result(main, b"\n".join(map(json_bytes, states)))
    evaluations = list(map(main.evaluate, states))
    expected = ({"line": n, "evaluation": e.to_dict()} for n, e in enumerate(evaluations, 1))
    assert lines == list(map(json_bytes, expected))
    assert summary == main.batch(io.BytesIO(b"\n".join(map(json_bytes, states)))).to_dict()
    primary = [f"main/{e.primary_route.node}" for e in evaluations if e.primary_route]
    assert summary["byNode"] == {key: primary.count(key) for key in primary}


def test_text_that_differs_in_any_one_place_is_told_apart(provider):
    texts = ["a" * size for size in range(1, 27)]
    nodes = [action(f"n{len(t)}", requiresFacts=equals(t, t)) for t in texts]
    edges = [edge(*ends) for n in nodes for ends in (("start", n["id"]), (n["id"], "done"))]
    start = action("start", satisfiedBy=exists("never", False))
    others = [(t, f"{t[:at]}b{t[at + 1 :]}") for t in texts for at in range(len(t))]
    facts = [each for t, other in others for each in ({t: t}, {t: other}, {other: t})]
    content = b"\n".join(json_bytes({"facts": each}) for each in facts)
    assert_same_answers(provider(graph([start, *nodes, terminal()], edges)), content)


def test_the_kernel_takes_only_valid_runs_and_nearly_all_of_them():
    rng, valid, taken = random.Random(0), set(), set()
    for text in {json.dumps(altered(rng, RUN)) for _ in range(3000)}:
        with suppress(AgentGraphError):
            valid.add(Run.from_dict(json.loads(text)) and text)
        if native.is_run(text.encode(), DEEPEST):
            taken.add(text)
    assert taken <= valid
    assert len(taken) > 0.8 * len(valid) > 50


@pytest.mark.parametrize(
    "line",
    [
        '{"facts": {"报告": {"标题": "周报", "état": "prêt"}, "z": "😀"}, "authorities": ["审批"]}',
        r'{"facts":{"a":"\"x\"\n\u00e9\ud83d\ude00","\u4e2d":0}}',
        '{"id": 1.5, "facts": {"a": [0.30000000000000004, -0, 1e-7, 12345678901234567890123]}} \r',
        json.dumps({"facts": {"a": list(range(10_000)), **dict.fromkeys(map(str, range(99)))}}),
        '{"facts": null, "outcomes": {"main/n0": null, "stray": {"outcome": "failed"}}}',
        json.dumps(RUN),
    ],
    ids=["non-ascii", "escapes", "numbers", "long", "nulls", "run"],
)
@pytest.mark.parametrize("options", READINGS)
def test_ordinary_data_stays_in_the_kernel(checks, left_to_python, line, options):
    odd = r'{"facts": {"a": "\ud800"}}'
    _, summary = batch_result(checks.graph("main"), f"{line}\n{odd}\n{line}".encode(), **options)
    assert (summary["states"], left_to_python) == (3, [1])


@pytest.mark.parametrize("part", ["facts", "id", "a"])
def test_nesting_has_the_same_limit_in_the_kernel(checks, part):
    levels = DEEPEST - 2, DEEPEST - 1, 100_000
    lines = [f'{{"{part}":{{"a":{"[" * each}{"]" * each}}}}}' for each in levels]
    results = answers(checks.graph("main"), *lines, keep=["a"])
    assert [each.get("error", {}).get("code") for each in results] == [None] + [
        "limit-exceeded"
    ] * 2
    assert_same_answers(checks, "\n".join(lines).encode(), keep=["a"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["items", "keys", "escapes", "cut short"])
def test_a_line_of_the_largest_size(checks, left_to_python, kind):
    """The facts are canonical already, since Python would take minutes to make them so."""
    size, main = limits.DOCUMENT_BYTES.most - 100, checks.graph("main")
    if kind == "keys":
        facts = b"{%b}" % b",".join(b'"k%020d":0' % n for n in range(size // 26))
    elif kind == "items":
        facts = b'{"a":[%b0]}' % (b"1," * (size // 2))
    else:
        facts = b'{"a":"%b"}' % ('é\\n\\"'.encode() * (size // 6))
    line = (b'{"facts":%b}' % facts)[: -3 if kind == "cut short" else None]
    (answer,), _ = batch_result(main, line.ljust(limits.DOCUMENT_BYTES.most), counts=False)
    if kind == "cut short":
        assert json.loads(answer)["error"]["code"] == "json-invalid"
    else:
        around = identity_template(main.entry, main.id, main._program.digest)
        identity = b"".join(map(bytes.__add__, around, (b"[]", facts, b"{}", b"")))
        assert digest_of_bytes(identity).encode() in answer
        assert not left_to_python


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("number", ["12345678901234567890123", "0.12345678901234567890123", "1.50"])
def test_an_id_and_a_kept_field_keep_every_digit(checks, cache, number):
    main, line = checks.graph("main", cache=cache), f'{{"id": {number}, "a": [{number}]}}'.encode()
    (answer,), _ = batch_result(main, line, keep=["a"])
    assert answer.startswith(f'{{"line":1,"id":{number},"kept":{{"a":[{number}]}},'.encode())
    (_, row), _ = batch_result(main, line, keep=["a"], format="csv")
    assert row.startswith(f"1,{number},[{number}],".encode())


def test_a_diff_keeps_every_digit_of_an_id(provider):
    before, after = (provider(graph([action(n), terminal()])).graph("main") for n in "ab")
    line, output = b'{"id":%d,"kept":[%d]}' % (10**22 + 1, 10**22 + 2), io.BytesIO()
    before.diff(after, io.BytesIO(line), output=output, keep=["kept"])
    changed = json.loads(output.getvalue())
    assert (changed["id"], changed["kept"]) == (10**22 + 1, {"kept": [10**22 + 2]})


@pytest.mark.parametrize(
    "state",
    [
        {"facts": [1]},
        {"outcomes": "x"},
        {"authorities": "ship"},
        {"outcomes": {"main/n0": "done"}},
        *({k: v for k, v in RUN.items() if k != part} for part in ("schema", "facts", "events")),
        {**RUN, "events": [{}]},
        {**RUN, "authorities": None},
        {**RUN, "outcomes": {"main/n0": "failed"}},
    ],
)
def test_a_batch_and_evaluate_refuse_a_state_alike(checks, command, tmp_path, state):
    (tmp_path / "state.json").write_text(json.dumps(state))
    (answer,) = answers(checks.graph("main"), json.dumps(state))
    with refused(answer["error"]["code"]) as caught:
        checks.graph("main").evaluate(state)
    assert caught.value.message == answer["error"]["message"]
    arguments = "evaluate", "main", "--state", tmp_path / "state.json", "--format", "json"
    assert command("-m", checks.manifest, *arguments).error["code"] == caught.value.code


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("bad", [{"facts": 1}, State({"a": {1}})])
def test_a_long_list_is_evaluated_as_its_states_are_one_by_one(provider, seed, bad):
    graphs = random_graphs(seed)
    main, states = provider(*graphs.values()).graph("main"), list(random_states(graphs, seed, 520))
    states[7]["facts"]["odd"] = states[-1]["facts"]["odd"] = "\ud800"
    evaluations = main.evaluate_many([*states, bad, {}])
    assert [next(evaluations) for _ in states] == list(map(main.evaluate, states))
    with refused("state-invalid"):
        next(evaluations)
    assert list(evaluations) == [main.evaluate()]


def test_a_number_that_is_not_finite_is_not_null_in_a_long_list(checks):
    main, states = checks.graph("main"), [State({"a": a}) for a in (math.nan, math.inf, None)]
    assert list(main.evaluate_many(states * 200))[:3] == list(map(main.evaluate, states))


def test_threads_share_a_graph(checks):
    rng, main = random.Random(0), checks.graph("main")
    inputs = [b"\n".join([b"{}", *(random_line(rng) for _ in range(100))]) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda content: batch_result(main, content), inputs))
    assert together == [batch_result(main, content) for content in inputs]


def kernel_calls(program):
    """Between them, they reach every allocation in the kernel."""
    scanner = Scanner(program, program.compiled.checks.values(), ["ship"])
    stepped = {**RUN, "events": [{**RUN["events"][0], "type": "run.stepped"}]}
    facts = {"中": {"a": False, "é": 0.1}, "a": ["x" * 5000, dict.fromkeys(map(str, range(200)))]}
    lines = json_bytes(stepped), json_bytes({"id": 1, "facts": facts, "outcomes": {"x": "failed"}})
    around = scanner._identity_template, scanner._run_of, (b"id",), False, False
    pieces = ((b"\1", b"\xffP" * 500),), ((b"\1", b"\xffI", b"", 0, b""),), ((b"\1", b""),)
    columns = (b'"id"', b'"facts"'), b"vj", DEEPEST
    return [
        (native.trie, ((native.FACTS, b"a", 9),), 10),
        (native.read, b"\n".join(lines), scanner._trie, KERNEL_COLLATION, DEEPEST, *around),
        (native.write, 1, ((b"sha256:",),), *pieces, 4),
        (native.line_starts, b"\n" * 500),
        (native.canonical, lines[1], KERNEL_COLLATION, DEEPEST),
        (native.csv_row, 'é,"{""a"":1}"'.encode(), columns, b",", False),
        (native.table_row, ("é", '"é"'), columns, lambda cell: b"1"),
    ]


@pytest.mark.parametrize("call", range(7))
def test_a_failed_allocation_never_gives_a_wrong_result(checks, call):
    hooks = pytest.importorskip("_testcapi")
    function, *arguments = kernel_calls(checks.graph("main")._program)[call]
    expected, failures, since_a_failure = function(*arguments), 0, 0
    for at in count():
        try:
            hooks.set_nomemory(at, at + 1)
            result = function(*arguments)
        except MemoryError:
            result = None
        finally:
            hooks.remove_mem_hooks()
        if function is native.read and result:  # it may leave a line that it cannot parse
            result = result if result[0][native.UNDERSTOOD][0] == 0b11 else None
        assert result in (None, expected) or function is native.trie
        failures, since_a_failure = (failures, since_a_failure + 1) if result else (failures + 1, 0)
        if since_a_failure > 50:
            break
    assert failures


@pytest.mark.parametrize("call", range(7))
def test_the_kernel_frees_what_it_allocates(checks, call):
    function, *arguments = kernel_calls(checks.graph("main")._program)[call]
    function(*arguments)
    tracemalloc.start()
    try:
        for _ in range(1000):
            function(*arguments)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 8000


@pytest.mark.parametrize("seed", range(10))
def test_a_batch_warns_of_the_first_run_that_a_change_has_harmed(provider, caplog, seed):
    rng, graphs = random.Random(seed), random_graphs(seed)
    before, runs = provider(*graphs.values()), []
    for state in random_states(graphs, seed, 12):
        run = Run.start(before.graph("main"), facts=state["facts"])
        for _ in range(rng.randint(0, 4)):
            if before.graph("main").evaluate(run.state()).primary_route:
                key = before.graph("main").route(run.state()).after_action.record_node
                run = run.step(before, key, rng.choice(["completed", "completed", "failed"]))
        runs.append(run)
    work = [
        node for each in graphs.values() for node in each["nodes"] if node["kind"] != "terminal"
    ]
    rng.choice(work)["requiresFacts"] = exists("a")
    after, harmed = provider(*graphs.values()), []
    for line, run in enumerate(runs, 1):
        try:
            run.check_graph(after)
        except AgentGraphError as error:
            harmed.append((line, error.message))
    content = b"\n".join(json_bytes(run.to_dict()) for run in runs)
    for use in (
        after.graph("main").batch,
        lambda f: before.graph("main").diff(after.graph("main"), f),
    ):
        caplog.clear()
        assert use(io.BytesIO(content)).states == len(runs)
        warned = [(each.line, each.msg) for each in caplog.records if hasattr(each, "code")]
        assert warned == harmed[:1]


@pytest.mark.parametrize(("name", "looks"), [("a", 0), ("renamed", 1)])
def test_only_runs_that_a_change_may_have_harmed_are_looked_at(provider, monkeypatch, name, looks):
    before = provider(graph([action("a"), action("b"), terminal()]))
    after = provider(graph([action(name), action("new"), action("b"), terminal()]))
    run = Run.start(before.graph("main")).step(before, "main/a", "completed")
    seen, harm_to = [], changed_runs.harm_to
    monkeypatch.setattr(changed_runs, "harm_to", lambda *call: seen.append(1) or harm_to(*call))
    after.graph("main").batch(io.BytesIO((json_bytes(run.to_dict()) + b"\n") * 5))
    assert len(seen) == looks


@pytest.mark.parametrize("seed", range(4))
def test_objects_are_split_as_python_splits_them(seed):
    rng = random.Random(seed)
    pieces = [*'{{}}[]""\\,\n ', '\\"', "\\\\", "é", "a run of plain text", '{"a": {"b": [1]}}']
    for _ in range(2_000):
        assert_same_values("".join(["{", *rng.choices(pieces, k=rng.randint(0, 40))]).encode())
