"""What Spark, DuckDB and pandas write is read exactly, or is refused with the cause."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime, time
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from agent_graph import AgentGraphError
from agent_graph.sources.reader import SourceReader
from tests.support.providers import refused, write_files

LONG = 12345678901234567890123


@pytest.fixture(autouse=True)
def here(weekly):
    """Files are written in a copy of the weekly report."""


def answers(graph, source, **options):
    graph.batch(source, output := io.StringIO(), **options)
    return [json.loads(line, parse_float=Decimal) for line in output.getvalue().splitlines()]


def without_places(answers):
    rest = [{k: v for k, v in each.items() if k not in ("line", "file")} for each in answers]
    return sorted(rest, key=repr)


def rows(path, rows_are_facts=True):
    """Each row as it is handed to the evaluator, or why it is refused."""
    found = []
    for chunk in SourceReader(1, rows_are_facts).chunks(path):
        found += [chunk.refusal.message] if chunk.refusal else []
        found += [json.loads(line, parse_float=Decimal) for line in chunk.lines.splitlines()]
    return found


def write_parquet(columns, **options):
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet", **options)
    return "a.parquet"


COLUMNS = {
    "truth": "[true, false, null]",
    "count": "[10, -2, null]",
    "ratio": "[1.5, 1e21, 2]::double[]",
    "code": "['007', '12', null]",
    "name": "['a/b c', 'é=%', 'true']",
    "day": "['2026-01-31', null, null]::date[]",
    "moment": "['2026-01-31 09:30:00', '2026-01-31 09:30:00.25', null]::timestamp[]",
}


@pytest.mark.parametrize("column", COLUMNS)
def test_a_partition_s_column_is_among_the_facts(report, column):
    table = f"select unnest({COLUMNS[column]}) as _{column}, unnest([1, 2, 3]) as n"
    duckdb.sql(f"copy ({table}) to 'one.parquet'")
    duckdb.sql(f"copy ({table}) to 'parts' (format parquet, partition_by (_{column}))")
    whole, parts = (answers(report, name, rows_are_facts=True) for name in ("one.parquet", "parts"))
    assert without_places(parts) == without_places(whole)
    assert len({each["evaluation"]["revision"] for each in parts}) == 3


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_a_partition_s_column_may_be_a_part_of_the_state_or_kept(report, kind):
    table = """from (values ('a b', '{"report/draft": "failed"}', 2025, 'x', '{"n": 1}'::json),
        (null, null, null, 'y', '{}'::json)) as states(id, outcomes, year, unused, facts)"""
    one, first_year = ("one.csv", "2025") if kind == "csv" else ("one.parquet", 2025)
    duckdb.sql(f"copy (select * exclude (unused) {table}) to '{one}'")
    for row, name in enumerate(["id=a%20b/outcomes=%7B%22report%2Fdraft%22%3A%22failed%22}", "."]):
        year = ("2025", "__HIVE_DEFAULT_PARTITION__")[row]
        (folder := Path(f"parts/{name}/year={year}/unused=x")).mkdir(parents=True)
        duckdb.sql(f"copy (select facts {table} limit 1 offset {row}) to '{folder}/0.{kind}'")
    whole, parts = (answers(report, name, keep=["year"]) for name in (one, "parts"))
    assert without_places(parts) == without_places(whole)
    assert (whole[0]["id"], whole[0]["kept"]) == ("a b", {"year": first_year})


def test_one_partition_keeps_its_column_and_a_row_s_own_column_wins():
    write_files(Path("t/a=1/b=x"), {"0.jsonl": '{ }\n{"b": "own"}\n'})
    assert rows("t/a=1") == [{"a": 1, "b": "x"}, {"a": 1, "b": "own"}]


def test_digits_in_a_name_are_text_if_pandas_or_the_graph_says_so(report, weekly, command):
    pandas.DataFrame({"tier": ["1"], "size": [1], "n": [0]}).to_parquet(
        "pandas", partition_cols=["tier", "size"]
    )
    assert rows("pandas") == [{"tier": "1", "size": 1, "n": 0}]
    graph = weekly / "graphs/report.yaml"
    text = graph.read_text().replace("report.digest", "tier", 1)
    graph.write_text(text.replace("exists: true", 'equals: "1"', 1))
    write_files(Path("t/tier=1"), {"0.jsonl": "{}"})
    answer = command("batch", "report", "--input", "t", "--rows-are-facts").json
    assert answer["evaluation"]["primaryRoute"]["node"] == "approve"


def test_every_column_of_a_csv_table_is_text():
    write_files(Path("t/id=1"), {"0.csv": "facts\n{}\n"})
    assert rows("t", False) == [{"id": "1", "facts": {}}]


def test_work_folders_and_hidden_files_are_skipped(report):
    names = "_temporary/0/part-0.jsonl", ".cache/part-0.jsonl", "_stats.json", "._part-0.jsonl"
    write_files(Path("_out"), dict.fromkeys(["part-0.jsonl", *names], '{"id": "a"}\n'))
    assert [each["id"] for each in answers(report, "_out")] == ["a"]


@pytest.mark.parametrize("given", ["lake", "lake/t", "lake/t/data/k=1"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/00001-5d1e.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_that_keeps_deleted_rows_is_refused(report, log, kind, given):
    write_files(Path("lake/t"), {log: "{}", "data/k=1/part-0.parquet": ""})
    with refused("table-unsupported") as caught:
        report.batch(given)
    assert kind in caught.value.message and "export" in caught.value.message


def test_a_folder_that_is_only_called_metadata_is_read(report):
    write_files(Path("t"), {"metadata/a.metadata.json": "{}"})
    assert report.batch("t").states == 1


@pytest.mark.parametrize("rows_are_facts", [False, True])
def test_a_variant_is_not_read_as_its_storage(report, rows_are_facts):
    duckdb.sql("""copy (select '{"a": 1}'::json::variant as facts) to 'a.parquet'""")
    with refused("parse-failed") as caught:
        report.batch("a.parquet", rows_are_facts=rows_are_facts)
    assert "the column facts" in caught.value.message and "VARIANT" in caught.value.message


@pytest.mark.parametrize(
    ("value", "says"),
    [
        ("'infinity'::timestamp", "infinite"),
        ("'-infinity'::timestamptz", "infinite"),
        ("'infinity'::timestamp_ns", "infinite"),
        ("'-infinity'::date", "infinite"),
        ("'12000-01-01'::date", "9999"),
        ("{'a': [map {'k': 'infinity'::timestamp}]}", "infinite"),
        ("'24:00:00'::time", "24:00"),
        ("'infinity'::double", "infinity"),
        ("interval 1 day", "the type"),
        ("'\\xff'::blob", "UTF-8"),
    ],
)
def test_a_value_with_no_json_form_fails_its_own_row_only(value, says):
    duckdb.sql(f"copy (select unnest([null, {value}, null]) as x) to 'a.parquet'")
    first, bad, last = rows("a.parquet")
    assert (first, last) == ({}, {})
    assert "the column x" in bad and says in bad


def test_an_extension_is_not_read_as_its_storage():
    pandas.DataFrame({"x": pandas.period_range("2026-01", periods=1, freq="M")}).to_parquet(
        "a.parquet"
    )
    assert "pandas.period" in rows("a.parquet")[0]
    field = pyarrow.field("x", pyarrow.int64(), metadata={"ARROW:extension:name": "acme.money"})
    pyarrow.parquet.write_table(pyarrow.table([[1]], pyarrow.schema([field])), "a.parquet")
    assert "acme.money" in rows("a.parquet")[0]


def test_decimals_keep_every_digit():
    fraction = Decimal("0.12345678901234567890123")
    path = write_parquet({"id": [Decimal(LONG), Decimal(LONG + 1)], "share": [fraction, None]})
    assert rows(path) == [{"id": LONG, "share": fraction}, {"id": LONG + 1}]


@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.parquet"])
def test_long_ids_stay_apart_in_the_answers(report, output, partitioned):
    table = f"select ({LONG} + range)::decimal(38, 0) as id, '{{}}' as facts from range(2)"
    duckdb.sql(f"copy ({table}) to 'a.parquet' {'(partition_by id)' if partitioned else ''}")
    report.batch("a.parquet", output)
    text = str(duckdb.sql(f"from '{output}'").fetchall()) if "parquet" in output else None
    assert all(str(LONG + n) in (text or Path(output).read_text()) for n in range(2))


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_has_its_whole_range_and_its_nanoseconds(store_schema):
    columns = {
        "far": [[datetime(9999, 12, 31)], [datetime(1, 1, 1, microsecond=1)]],
        "fine": pyarrow.array([1_000_000_001, None], pyarrow.timestamp("ns")),
    }
    path = write_parquet(columns, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert rows(path) == [
        {"far": ["9999-12-31T00:00:00"], "fine": "1970-01-01T00:00:01.000000001"},
        {"far": ["0001-01-01T00:00:00.000001"]},
    ]


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata", "-03:30"])
def test_timestamps_are_written_as_pandas_writes_them(zone):
    counts = [0, -1, 1_500_000_000, 1_769_851_800_123_456_789]
    array = pyarrow.array(counts, pyarrow.timestamp("ns", zone))
    assert rows(write_parquet({"t": array})) == [{"t": t.isoformat()} for t in array.to_pylist()]


def test_nested_values_across_batches_are_pyarrow_s_own():
    rng = random.Random(0)

    def maybe(value):
        return value if rng.random() < 0.8 else None

    def row():
        pairs = {rng.choice("abc"): maybe([maybe("é")] * rng.randrange(3)) for _ in range(2)}
        return maybe(
            [maybe({"map": pairs, "pair": [1, maybe(2)]}) for _ in range(rng.randrange(3))]
        )

    inner = pyarrow.map_(pyarrow.string(), pyarrow.large_list(pyarrow.large_string()))
    kind = pyarrow.list_(pyarrow.struct({"map": inner, "pair": pyarrow.list_(pyarrow.int8())}))
    values = [row() for _ in range(1500)]
    path = write_parquet({"x": pyarrow.array(values, kind)}, row_group_size=700)
    assert [each.get("x") for each in rows(path)] == values


def test_times_and_keys_that_are_not_text():
    by_number = pyarrow.map_(pyarrow.int8(), pyarrow.timestamp("ms", "UTC"))
    columns = {
        "at": pyarrow.array([1], pyarrow.time64("ns")),
        "noon": pyarrow.array([time(12)], pyarrow.time32("ms")),
        "by": pyarrow.array([[(7, datetime(2026, 1, 1, tzinfo=UTC))]], by_number),
    }
    assert rows(write_parquet(columns)) == [
        {"at": "00:00:00.000000001", "noon": "12:00:00", "by": {"7": "2026-01-01T00:00:00+00:00"}}
    ]


def test_a_damaged_file_is_an_error_of_ours():
    columns = {"id": ["é"], "facts": [{"at": [datetime(2026, 1, 1, tzinfo=UTC)], "n": Decimal(1)}]}
    whole, rng = Path(write_parquet(columns, compression=None)).read_bytes(), random.Random(0)
    refusals = 0
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        Path("a.parquet").write_bytes(damaged)
        try:
            rows("a.parquet", False)
        except AgentGraphError:
            refusals += 1
    assert refusals > 50


def as_spark_writes(cell, delimiter):
    if set(cell).isdisjoint(f'"\n{delimiter}'):
        return cell
    return '"{}"'.format(cell.replace("\\", "\\\\").replace('"', '\\"'))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("indent", [None, 1])
def test_csv_is_the_same_with_either_kind_of_escape(delimiter, indent):
    rng = random.Random(0)

    def text():
        return "x" + "".join(rng.choices('\\\\"",;\t\n{[ é', k=rng.randrange(6)))

    states = [{"id": text() + "x", "facts": {text(): [text(), ""]}} for _ in range(300)]
    table = [[each["id"], json.dumps(each["facts"], indent=indent)] for each in states]
    table = [["id", "facts"], *table]
    with open("doubled.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(table)
    lines = (delimiter.join(as_spark_writes(c, delimiter) for c in row) for row in table)
    Path("spark.csv").write_text("\n".join(lines), encoding="utf-8")
    assert rows("spark.csv", False) == rows("doubled.csv", False) == states


@pytest.mark.parametrize("first_id", ["a\nb", "a\\b\nc", 'a\n"b"', 'a\n5"', "a,\\b", "a\n\\"])
@pytest.mark.parametrize("first_facts", [{}, {"path": "C:\\new"}])
@pytest.mark.parametrize("indent", [None, 1])
def test_spark_s_first_row_is_read_like_any_other(first_id, first_facts, indent):
    states = [{"id": first_id, "facts": first_facts}, {"id": "b", "facts": {"n": 1}}]
    table = [[each["id"], json.dumps(each["facts"], indent=indent)] for each in states]
    lines = (",".join(as_spark_writes(cell, ",") for cell in row) for row in table)
    Path("spark.csv").write_text("\n".join(["id,facts", *lines]))
    assert rows("spark.csv", False) == states


def test_one_row_with_backslashes_does_not_change_how_the_others_are_read():
    doubled = '"{""path"": ""C:\\\\new""}"'
    Path("a.csv").write_text(f'facts\n"{{\\"n\\": 1}}"\n{doubled}\n')
    assert rows("a.csv", False) == [{"facts": {"n": 1}}, {"facts": {"path": "C:\\new"}}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_its_mark_is_one_error(report, encoding, pack):
    with refused("file-read-failed") as caught:
        report.batch(io.BytesIO(pack("{}\n{}\n".encode(encoding))))
    assert "byte-order mark" in caught.value.message


@pytest.mark.parametrize("words", ["batch report", "draw report", "diff provider.yaml report"])
def test_every_command_names_a_null_that_satisfies_exists(command, words):
    states = b"{}\n" + b'{"facts": {"report": {"digest": null}}}\n' * 2
    warned = command(*words.split(), "--input", "-", stdin=states).err
    assert warned.count("--drop-nulls") == 1
    assert "fact=report.digest line=2" in warned
    assert not command(*words.split(), "--input", "-", "--drop-nulls", stdin=states).err
