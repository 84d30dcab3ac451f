"""Tables: the kernel reads their rows as Python does, and writes what the JSON lines say."""

import csv
import io
import json
import random

import pyarrow.parquet
import pytest

from agent_graph.sources import csv_rows, parquet_rows
from tests.support.kernel import (
    assert_same_rows,
    batch_result,
    csv_result,
    every_check,
    random_text,
    without_kernel,
)

TEXTS = [
    "",
    "a",
    " ",
    " a",
    "\u3000",
    "中",
    'a"b',
    "a,b;\t",
    "a\\",
    '\\"',
    "a\nb",
    "\0",
    "=1",
    "\ufeffa",
]


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    return every_check(tmp_path_factory.mktemp("checks")).graph("main")


def random_cells(rng):
    facts = rng.choice([random_text(rng, 2)] * 5 + ["", " ", " {}", "{\n}", '{},"id":1'])
    return [rng.choice(TEXTS), facts, rng.choice(TEXTS)]


def as_csv(cell, is_spark):
    if cell.isalnum() or not cell:
        return cell
    escaped = cell.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + (escaped if is_spark else cell.replace('"', '""')) + '"'


@pytest.mark.parametrize("header", ["id,facts,tenant", ";facts;id", "id\tfacts\t"])
@pytest.mark.parametrize("is_spark", [False, True])
def test_csv_rows_are_read_as_python_reads_them(header, is_spark):
    rng, delimiter = random.Random(0), header.strip("id")[0]
    for _ in range(100):
        rows = [delimiter.join(as_csv(c, is_spark) for c in random_cells(rng)) for _ in range(15)]
        text = rng.choice(["\n", "\r\n"]).join([header, *rows]).encode()
        at = rng.randrange(len(header), len(text))
        assert_same_rows(text[:at] + rng.choice([b"", b"", b'"', b",", b" ", b"\xff"]) + text[at:])


@pytest.mark.parametrize("is_spark", [False, True])
def test_ordinary_csv_rows_stay_in_the_kernel(monkeypatch, is_spark):
    left, item = [], csv_rows._item
    monkeypatch.setattr(csv_rows, "_item", lambda *call: left.append(1) or item(*call))
    facts = {"中": 'said "go"\n', "a": ["x", "y"]}
    row = f"订单, {as_csv(json.dumps(facts), is_spark)},\r\n"
    items = csv_result(("id,facts,outcomes\n" + row * 5).encode())
    assert items == [{"id": "订单", "facts": facts}] * 5
    assert not left


def test_parquet_rows_are_read_as_python_reads_them(tmp_path):
    def items():
        read = parquet_rows.parquet_items(tmp_path / "t.parquet", False)
        return [repr(json.loads(each)) if isinstance(each, bytes) else str(each) for each in read]

    rng = random.Random(0)
    rows = [[*random_cells(rng), rng.choice([None, 1.5, float("inf")])] for _ in range(1000)]
    columns = dict(zip(["id", "facts", "outcomes", "size"], zip(*rows, strict=True), strict=True))
    columns["outcomes"] = rng.choices([None, "", "{}"], k=len(rows))
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "t.parquet")
    with without_kernel():
        expected = items()
    assert items() == expected


def table_of(main, lines, **options):
    output = io.BytesIO()
    main.batch(io.BytesIO("\n".join(lines).encode()), output, format="parquet", **options)
    return pyarrow.parquet.read_table(pyarrow.BufferReader(output.getvalue()))


def test_any_text_reaches_a_table_whole(main):
    texts = [*TEXTS, None, "NA", "null", "a\rb", "x" * 2_000_000]
    lines = [json.dumps({"id": text, "a": text}) for text in texts]
    table = table_of(main, lines, keep=["a"])
    assert table["id"].to_pylist() == table["a"].to_pylist() == texts
    output = io.StringIO(newline="")
    main.batch(io.StringIO("\n".join(lines[:-1])), output, format="csv")
    ids = [row["id"] for row in csv.DictReader(io.StringIO(output.getvalue(), newline=""))]
    assert ids == ["'=1" if text == "=1" else text or "" for text in texts[:-1]]


@pytest.mark.parametrize(
    ("ids", "values"),
    [
        ("1 -0 null 9223372036854775807", [1, 0, None, 2**63 - 1]),
        ("1 0.5 1e2", [1.0, 0.5, 100.0]),
        ("true false", [True, False]),
        *(
            (ids, ids.split())
            for ids in (
                "12345678901234567890123 12345678901234567890124",
                "0.5 9007199254740993",
                "0.5 0.12345678901234567890123",
                "1e999 1e99999999999999999999",
                "1 true [1.50]",
            )
        ),
    ],
)
def test_a_parquet_column_has_a_type_that_holds_every_digit(main, ids, values):
    column = table_of(main, [f'{{"id":{each}}}' for each in ids.split()])["id"].to_pylist()
    assert (column, list(map(type, column))) == (values, list(map(type, values)))


def test_a_table_says_what_the_json_lines_say(main):
    lines = [json.dumps({"facts": {"a": a, "B": 1}}) for a in ("go", 7, None, [0], {})] + ["{"]
    answers = map(json.loads, batch_result(main, "\n".join(lines).encode())[0])
    for row, answer in zip(table_of(main, lines).to_pylist(), answers, strict=True):
        evaluation = answer.get("evaluation", {})
        primary = evaluation.get("primaryRoute", {})
        assert (row["revision"], row["status"]) == tuple(
            map(evaluation.get, ("revision", "statusCode"))
        )
        assert all(row[name] == primary.get(name) for name in ("routeId", "reasonCode"))
        assert bool(row["error"]) == ("error" in answer)
