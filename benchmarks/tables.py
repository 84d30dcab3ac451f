"""A table in and a table out: the time, and whether memory grows with the input."""

import csv
import json

import pyarrow.csv
import pyarrow.parquet

from benchmarks.timing import Row, best_times, peak_megabytes, process

COUNTS = 20_000, 200_000
COLUMNS = "id", "facts", "outcomes", "authorities"


def tables(bench):
    stems = [_export(bench.lanes, count, bench.scratch / f"table-{count}") for count in COUNTS]
    for kind in "csv", "parquet":
        batch = bench.lanes.command(
            "batch", "--workers", 1, "--output", bench.scratch / f"out.{kind}"
        )
        few, many = ([*batch, "--input", f"{stem}.{kind}"] for stem in stems)
        small, large = map(peak_megabytes, (few, many))
        (seconds,) = best_times(process(many), rounds=1)
        name = f"lanes: {kind} in and out, {COUNTS[0]:,} and {COUNTS[1]:,} states"
        measured = f"{small:.0f} MB and {large:.0f} MB; {seconds / COUNTS[1] * 1e6:.0f} µs a state"
        yield Row(name, measured, f"{large / small:.2f}", "1.25 at most")


def _export(workload, count, stem):
    with open(f"{stem}.csv", "w", newline="") as file:
        csv.writer(file).writerow(COLUMNS)
        rows = (
            [json.dumps(state[column]) for column in COLUMNS] for state in workload.states(count)
        )
        csv.writer(file).writerows(rows)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(f"{stem}.csv"), f"{stem}.parquet")
    return stem
