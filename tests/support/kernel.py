"""Comparing the kernel with the Python path, on seeded odd input."""

import io
import json
from contextlib import contextmanager

import agent_graph
from agent_graph import AgentGraphError
from agent_graph.kernel import native
from agent_graph.sources.csv_rows import csv_items
from agent_graph.sources.json_layouts import values_as_lines
from tests.support.providers import action, edge, equals, exists, gate, graph, terminal
from tests.support.providers import write_provider as write

TIME = "2026-01-31T09:30:00.000Z"
RUN = {
    "schema": "agent-graph.run.v1",
    "id": "r",
    "provider": "test",
    "graph": "main",
    "entry": "default",
    "workspace": "/w",
    "createdAt": TIME,
    "updatedAt": TIME,
    "facts": {"a": "go"},
    "authorities": ["ship", "x"],
    "outcomes": {"main/n0": {"outcome": "failed", "recordedAt": TIME, "detail": [1]}},
    "events": [
        {"sequence": 1, "at": TIME, "type": "run.started"},
        {"sequence": 2, "at": TIME, "type": "t", "node": "n", "outcome": "failed", "detail": None},
    ],
}
READINGS = [
    {"routes": True},
    {"keep": ["a", "id", "updatedAt"], "drop_nulls": True},
    {"rows_are_facts": True, "keep": ["B"]},
    {"format": "csv", "keep": ["a"], "where": {"not": {"fact": {"path": "b", "equals": 1}}}},
]

_CHECKS = [
    *(equals("a", value) for value in ("go", "é\n", "", "7", "null", 7, 0, 0.1, 1e21, True, None)),
    *(exists("a"), exists("a.0"), exists("B", False), equals("a.1.b", 1), equals("A.a", False)),
]
_NUMBERS = (
    "0 -0 -0.0 1 7 7.0 70e-1 0.1 0.10 1e21 1E+21 1e20 1e-6 1e-7 -1.5e300 5e-324 1e-999 1e999 07 1."
    " 9007199254740993 18446744073709551616 12345678901234567890123 0.12345678901234567890123 NaN"
)
_TEXTS = (
    r'"go" "\u0067o" "é\n" "" "7" "null" "%s" "\"\\\/" "\u0000\u001f\u007f" "\ud83d\ude00" "😀"'
    r' "\ud800" "completed" "failed" "ship" "\uffff" "=1,2" "\x"'
)
_KEYS = (
    r'"a" "a" "a" "A" "b" "B" "aB" "Ab" "a_" "a1" "0" "1" "10" "01" "4294967294" "4294967295" ""'
    r' "中" "文" "é" "e\u0301" "É" "a\u0001" "a\t" "😀" "\ud800" "main/n0" "main/n1" "main/ask"'
    r' "outcome" "a-long-key-B" "a-long-key-b" "a-long-key-a-" "id"'
)


def every_check(folder):
    """A Graph that offers one node for each check that holds, and so shows all their results."""
    nodes = [action(f"n{at}", requiresFacts=checks) for at, checks in enumerate(_CHECKS)]
    nodes.append(gate("ask", "ship"))
    edges = [edge(*ends) for n in nodes for ends in (("start", n["id"]), (n["id"], "done"))]
    start = action("start", satisfiedBy=exists("never", False))
    return agent_graph.load(write(folder, graph([start, *nodes, terminal()], edges)))


def random_text(rng, depth=3):
    """JSON text that is often odd, and now and then not valid."""
    kind, comma = rng.random(), rng.choice([",", ", "])
    if depth and kind < 0.3:
        return _object(rng, lambda: random_text(rng, depth - 1))
    if depth and kind < 0.4:
        return f"[{comma.join(random_text(rng, depth - 1) for _ in range(rng.randint(0, 3)))}]"
    return rng.choice(rng.choice([_NUMBERS, _TEXTS, "true false null"]).split())


def _object(rng, value):
    keys = rng.sample(_KEYS.split(), rng.choice([0, 1, 1, 2, 2, 3, 5]))
    return "{" + ",".join(f"{key}:{value()}" for key in keys) + "}"


def random_line(rng):
    def outcome():
        word = rng.choice(['"completed"', '"failed"', '"waiting-user"', "null"] * 5 + ['"x"'])
        return rng.choice([word, word, f'{{"outcome":{word},"detail":{random_text(rng, 1)}}}'])

    if rng.random() < 0.1:
        return json.dumps(altered(rng, RUN) if rng.random() < 0.7 else RUN).encode()
    parts = {
        "id": random_text(rng, 1),
        "facts": _object(rng, lambda: random_text(rng)),
        "outcomes": _object(rng, outcome),
        "authorities": f"[{','.join(rng.choices(_TEXTS.split()[:-1], k=rng.randint(0, 3)))}]",
    }
    members = [f'"{name}":{text}' for name, text in parts.items() if rng.random() < 0.7]
    if rng.random() < 0.15:
        members.append(f'"{rng.choice([*parts, "a", "B"])}":{random_text(rng)}')
    line = ("{" + ",".join(rng.sample(members, len(members))) + "}").encode()
    cut = rng.randrange(len(line))
    return rng.choice([line] * 30 + [line[:cut], line[:cut] + b"\xff" + line[cut:], b" \r", b"[]"])


def altered(rng, value):
    """With one part removed, added, or replaced."""
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy, change = value.copy(), rng.random()
        if change < 0.15:
            del copy[place]
        elif change < 0.25:
            copy["more" if isinstance(value, dict) else place - 1] = value[place]
        else:
            copy[place] = altered(rng, value[place])
        return copy
    if value == TIME:
        at = rng.randrange(len(TIME) + 1)
        return TIME[:at] + rng.choice([*"0123469 TZ\0", "", "+01:00"]) + TIME[at + 1 :]
    return rng.choice([None, "", "x", "partial", 0, 1, -1, 2.0, 2.5, True, [], {}, ["x"]])


@contextmanager
def without_kernel():
    """No value or row is given to it. A Graph with `cache=False` gives it no line either."""
    names = "is_plain", "csv_row", "table_row", "object_lines"
    real = {name: getattr(native, name) for name in names}
    vars(native).update(dict.fromkeys(real, _nothing), object_lines=lambda _, start: (b"", start))
    try:
        yield
    finally:
        vars(native).update(real)


def _nothing(*arguments):
    return None


def batch_result(graph, content, **options):
    output = io.BytesIO()
    try:
        summary = graph.batch(io.BytesIO(content), output, workers=1, **options)
    except AgentGraphError as error:
        return error.message, None
    return output.getvalue().splitlines(), summary.to_dict()


def assert_same_answers(provider, content, **options):
    native_result = batch_result(provider.graph("main"), content, **options)
    with without_kernel():
        assert native_result == batch_result(
            provider.graph("main", cache=False), content, **options
        )


def csv_result(content):
    """The kernel keeps the space around a cell's JSON, so lines are compared as values."""
    items = []
    try:
        for item in csv_items(iter([content]), "the table"):
            is_line = isinstance(item, bytes)
            items.append(json.loads(item, parse_int=str, parse_float=str) if is_line else str(item))
    except AgentGraphError as error:
        items.append(error.message)
    return items


def assert_same_values(content):
    """Any text is split into the same values, wherever its blocks are cut."""

    def split(cut, in_array):
        try:
            blocks = iter([content[:cut], content[cut:]])
            return b"".join(values_as_lines(blocks, "the input", in_array=in_array))
        except AgentGraphError as error:
            return error.message

    for way in (len(content), False), (len(content) // 2, True):
        native_result = split(*way)
        with without_kernel():
            assert native_result == split(*way)


def assert_same_rows(content):
    native_result = csv_result(content)
    with without_kernel():
        assert native_result == csv_result(content)
