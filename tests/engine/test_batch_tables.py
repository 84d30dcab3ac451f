"""Exports as pandas, DuckDB and pyarrow write them, and answers as tables."""

import csv
import gzip
import io
import json
import logging
import sys
from datetime import date
from decimal import Decimal

import duckdb
import pandas
import pyarrow
import pyarrow.parquet
import pytest

import agent_graph
from agent_graph.sources.csv_rows import csv_items
from tests.support.logs import warnings_in
from tests.support.providers import EXAMPLES, refused, write_files

FLEET = EXAMPLES / "db-migration/fleet.jsonl"
STATES = [json.loads(line) for line in FLEET.read_text().splitlines()]


@pytest.fixture
def migrate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return agent_graph.load(EXAMPLES / "db-migration/provider.yaml").graph("migrate")


def answers(graph, source, **options):
    graph.batch(source, output := io.StringIO(), **options)
    return list(map(json.loads, output.getvalue().splitlines()))


def routes(answers):
    """Not revisions, since a struct that is left empty stays."""
    evaluations = ((each["id"], each["evaluation"]) for each in answers)
    return [(id, e["statusCode"], e.get("primaryRoute", {}).get("node")) for id, e in evaluations]


def with_json_text():
    return pandas.DataFrame(
        [{k: v if k == "id" else json.dumps(v) for k, v in s.items()} for s in STATES]
    )


def copy_with_duckdb(name, columns="*"):
    duckdb.sql(f"copy (select {columns} from read_json('{FLEET}')) to '{name}'")


AS_JSON = "id, json_merge_patch('{}', to_json(facts)) as facts, to_json(outcomes) as outcomes"
EXPORTS = {
    "pandas.jsonl": lambda name: pandas.DataFrame(STATES).to_json(
        name, orient="records", lines=True
    ),
    "pandas.json": lambda name: pandas.DataFrame(STATES).to_json(name, orient="records", indent=1),
    "pandas.csv": lambda name: with_json_text().to_csv(name),
    "pandas.csv.gz": lambda name: with_json_text().to_csv(name, sep=";", index=False),
    "pandas.tsv": lambda name: with_json_text().to_csv(name, sep="\t", encoding="utf-16"),
    "text.parquet": lambda name: with_json_text().set_axis(list("abcdefghijkl")).to_parquet(name),
    "structs.parquet": lambda name: pandas.DataFrame(STATES).to_parquet(name),
    "duck.parquet": copy_with_duckdb,
    "duck-json.parquet": lambda name: copy_with_duckdb(name, AS_JSON),
    "duck.csv": lambda name: copy_with_duckdb(name, AS_JSON),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_loads_as_it_comes(migrate, name):
    EXPORTS[name](name)
    assert routes(answers(migrate, name)) == routes(answers(migrate, FLEET))
    assert migrate.diff(migrate, name).states == len(STATES)


def test_a_null_that_fills_a_gap_is_warned_of_or_dropped(migrate, caplog):
    states = '{"facts": {"migration": {"digest": null}}}\n' * 3
    with caplog.at_level(logging.WARNING):
        kept = answers(migrate, io.StringIO(states))
        dropped = answers(migrate, io.StringIO(states), drop_nulls=True)
    (warning,) = caplog.records
    assert (warning.line, warning.fact, "--drop-nulls" in warning.message) == (
        1,
        "migration.digest",
        True,
    )
    nodes = [each[0]["evaluation"]["primaryRoute"]["node"] for each in (kept, dropped)]
    assert nodes == ["lint", "write"]


CLEAN = 'id,facts\na,"{""migration"": {""digest"": ""é""}}"\nb,\n'


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,facts", " ID , Facts").rstrip(),
        "Fleet, week 32\n\n" + CLEAN.replace("\nb", "\n,\n\nb") + ",\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n").replace('a,"', 'a, "'),
        CLEAN.replace('{""digest', '{\n  ""digest'),
    ],
)
def test_csv_as_people_save_it(migrate, tmp_path, text):
    write_files(tmp_path, {"clean.csv": CLEAN, "SAVED.CSV": text})
    assert answers(migrate, "SAVED.CSV") == answers(migrate, "clean.csv")


@pytest.mark.parametrize(
    ("row", "code", "says"),
    [
        (b"a,\"{'n': True}\"", "json-invalid", "json.dumps"),
        (b'a,"{}, ""id"": 3"', "json-invalid", "the column facts"),
        (b'a,{"m": 1, "n": 2}', "state-invalid", "must be quoted"),
        (b"caf\xe9,", "json-invalid", "UTF-8"),
        (b"12 rows", "state-invalid", "footer"),
        (b"a,3", "state-invalid", "facts must be a JSON object"),
    ],
)
def test_a_bad_row_stops_no_other(migrate, tmp_path, row, code, says):
    write_files(tmp_path, {"in.csv": b"id,facts\nfirst,\n" + row + b"\nlast,\n"})
    _, bad, last = answers(migrate, "in.csv")
    assert (bad["line"], bad["error"]["code"], last["line"], last["id"]) == (2, code, 3, "last")
    assert says in bad["error"]["message"]


@pytest.mark.parametrize(
    ("name", "content", "code", "says"),
    [
        ("a.csv", FLEET.read_bytes(), "parse-failed", "but JSON"),
        ("a.csv", "name,size\nx,1\n", "parse-failed", "whose header names"),
        ("a.csv", "id,facts,Facts\n", "parse-failed", "2 columns"),
        ("a.csv", 'id,facts\na,"{\n', "parse-failed", "not valid CSV"),
        ("a.jsonl", CLEAN, "json-invalid", ".csv"),
        ("a.jsonl", b"PAR1\x15\x04\n\n", "json-invalid", ".parquet"),
        ("a.xlsx", b"PK\x03\x04\n", "json-invalid", "workbook"),
        ("a.log", "started\n" * 20, "json-invalid", "other text"),
        ("a.parquet", CLEAN, "parse-failed", "not readable Parquet"),
    ],
)
def test_a_file_of_another_format_is_one_error(migrate, tmp_path, name, content, code, says):
    write_files(tmp_path, {name: content})
    with refused(code) as caught:
        migrate.batch(name)
    assert says in caught.value.message


def test_parquet_types_become_json(migrate):
    pairs = pyarrow.map_(pyarrow.string(), pyarrow.int8())
    columns = {
        "map": pyarrow.array([[("a", None), ("b", 1)]], pairs),
        "list": [[1, None]],
        "struct": pyarrow.array([{"gap": None}], pyarrow.struct([("gap", pyarrow.int8())])),
        "day": [date(2026, 1, 31)],
        "price": [Decimal("1.50")],
        "word": pyarrow.array(["{}"]).dictionary_encode(),
        "gap": [float("nan")],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet")
    facts = {"map": {"a": None, "b": 1}, "list": [1, None], "struct": {}}
    facts |= {"day": "2026-01-31", "price": 1.5, "word": "{}"}
    (answer,) = answers(migrate, "a.parquet", rows_are_facts=True)
    assert answer["evaluation"]["revision"] == migrate.evaluate({"facts": facts}).revision


def test_without_pyarrow_the_error_says_what_to_install(migrate, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    for source, output in (("a.parquet", None), (FLEET, "out.parquet")):
        with refused("tables-missing") as caught:
            migrate.batch(source, output)
        assert "[tables]" in caught.value.message


def test_a_row_that_is_cut_off_after_a_cell_is_an_error(migrate, tmp_path):
    write_files(tmp_path, {"in.csv": "id,facts,outcomes,\nwhole,{},\ncut,{}"})
    whole, cut = answers(migrate, "in.csv")
    assert (whole["id"], cut["error"]["code"]) == ("whole", "state-invalid")
    assert "2 cells" in cut["error"]["message"]


def test_a_row_over_many_lines_is_not_read_past_the_limit():
    block = (b"x" * 1000 + b'\n","') * 1000  # each cell is short, and no line ends the row
    blocks = iter([b'id,facts\n"', *[block] * 100])
    with refused("limit-exceeded"):
        list(csv_items(blocks, "in.csv"))
    assert len(list(blocks)) > 60


def test_a_folder_tells_of_each_file_that_it_passes_over(migrate, tmp_path, caplog):
    others = "a.jsonl.1", "b.jsonl.bz2", "day/part-0"
    write_files(tmp_path / "logs", dict.fromkeys(("a.jsonl", "_SUCCESS", *others), "{}\n"))
    (tmp_path / "logs/c.jsonl").symlink_to("gone.jsonl")
    assert len(answers(migrate, "logs")) == 1
    broken, passed_over = warnings_in(caplog)
    assert broken.file.endswith("c.jsonl")
    assert passed_over.files == "a.jsonl.1, b.jsonl.bz2 and day/part-0"


def test_a_folder_of_parts(migrate, tmp_path, caplog):
    parts = {
        "part-0.json": '{"id": "a"}\n\n{"id": "b"}\n',
        "part-1.json.gz": gzip.compress(b'[{"id": "c"}]'),
        "part-2.json": "",
        "part-3.json": '{"id":\n"d"}',
        "_SUCCESS": "",
        "notes.csv": "id\nx\n",
    }
    write_files(folder := tmp_path / "parts", parts)
    (folder / "twice.json").symlink_to("part-0.json")
    got = [
        (a["line"], a["id"], a["file"].removeprefix(f"{folder}/")) for a in answers(migrate, folder)
    ]
    assert got == [
        (1, "a", "part-0.json"),
        (2, "b", "part-0.json"),
        (3, "c", "part-1.json.gz"),
        (4, "d", "part-3.json"),
    ]
    (tmp_path / "none").mkdir()
    assert answers(migrate, "none") == []
    assert ["other kinds" in caplog.messages[0], "no state" in caplog.messages[1]] == [True, True]


def test_other_columns_are_kept_even_from_a_partitioned_folder(migrate):
    frame = with_json_text().assign(tenant=["a b", "c"] * 6, size=range(12))
    frame.to_parquet("parts", partition_cols=["tenant"])
    assert "--keep" in answers(migrate, "parts")[0]["error"]["message"]
    assert answers(migrate, "parts", keep=["tenant", "size"])[1]["kept"] == {
        "tenant": "a b",
        "size": 2,
    }


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_answers_come_back_as_a_table(migrate, tmp_path, name, workers):
    states = [{**each, "status": len(each["id"])} for each in STATES] + [{"id": "bad", "facts": 1}]
    write_files(tmp_path, {"in.json": states})
    migrate.batch("in.json", name, keep=["status"], workers=workers)
    table = duckdb.sql(f"from '{name}'")
    assert table.columns[:5] == ["line", "id", "kept.status", "status", "outcome"]
    rows = {row[1]: dict(zip(table.columns, row, strict=True)) for row in table.fetchall()}
    assert (rows["prices"]["node"], rows["prices"]["kept.status"]) == (
        "migrate/staging>rollout/snapshot",
        6,
    )
    assert (rows["users"]["stuckAt"], rows["users"]["missingFact"]) == (
        "migrate/rehearse",
        "replica.fresh",
    )
    assert rows["bad"]["error"].startswith("state-invalid")
    assert rows["orders"]["routeId"] == migrate.evaluate().primary_route.route_id


@pytest.mark.parametrize(
    ("last", "expected"), [(2**60, 2**60), (0.5, 0.5), ("x", "x"), ([1], "[1]")]
)
def test_a_parquet_column_has_a_type_that_fits_every_row(migrate, last, expected):
    migrate.batch(io.StringIO('{"id": 1}\n' * 2100 + json.dumps({"id": last})), "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet")["id"][-1].as_py() == expected


def test_a_formula_stays_text(migrate):
    ids = ["=1+1", "@x", "-1", -1]
    migrate.batch(
        io.StringIO(json.dumps([{"id": id} for id in ids])), out := io.StringIO(), format="csv"
    )
    rows = csv.DictReader(io.StringIO(out.getvalue()))
    assert [row["id"] for row in rows] == ["'=1+1", "'@x", "'-1", "-1"]


def test_many_bad_lines_at_the_start_do_not_hide_a_state(migrate):
    summary = migrate.batch(io.StringIO("started\n" * 20 + "{}\n"))
    assert (summary.errors, summary.states) == (20, 1)
