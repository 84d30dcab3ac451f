"""What options, tables and other kinds of data cost, as multiples of a plain batch."""

import csv
import json

import pyarrow.csv
import pyarrow.parquet

from benchmarks.batch import STATES, microseconds_a_state
from benchmarks.timing import Row, peak_megabytes
from benchmarks.workloads import write_lines

COLUMNS = "id", "facts", "outcomes", "authorities"
TIME = "2026-01-31T09:30:00.000Z"
_OPTIONS = {
    "--routes": ["--routes"],
    "--summary": ["--summary"],
    "--where": ["--where", '{"not": {"status": "complete"}}'],
    "--keep": ["--keep", "id"],
    "CSV out": ["--as", "csv"],
    "Parquet out": ["--as", "parquet"],
}
_LAYOUTS = {
    "a JSON array": ("[", ",", "]", {"separators": (",", ":")}),
    "pretty-printed objects": ("", "\n", "\n", {"indent": 2}),
}
_MORE_FACTS = {
    "Chinese and accented keys": lambda rng: {"标题": "周报", "作者": "张三", "état": "prêt"},
    "three Chinese keys never seen before": lambda rng: {
        f"文档/设计-{rng.getrandbits(30)}.md": True for _ in range(3)
    },
    "twenty fractions": lambda rng: [rng.random() for _ in range(20)],
    "one line in 100 left to Python": lambda rng: "\ud800" if rng.random() < 0.01 else "a",
}


def options(bench):
    for workload in bench.workloads:
        batch, lines = _batch(workload), bench.files(workload)
        rivals = {name: ([*batch, *more, "--input"], lines) for name, more in _OPTIONS.items()}
        for name, files in (
            ("CSV in", [_table(bench, workload, n) for n in (STATES, 1)]),
            ("Parquet in", [_table(bench, workload, n, "parquet") for n in (STATES, 1)]),
            ("Runs as lines", [_runs(bench, workload, n) for n in (STATES, 1)]),
        ):
            rivals[name] = [*batch, "--input"], files
        yield from _against_plain(bench, workload, rivals)


def layouts(bench):
    for workload in bench.workloads:
        rivals = {}
        for name, layout in _LAYOUTS.items():
            files = [_laid_out(bench, workload, name, n, *layout) for n in (STATES, 1)]
            rivals[name] = [*_batch(workload), "--input"], files
        yield from _against_plain(bench, workload, rivals)


def data(bench):
    lanes, rivals = bench.lanes, {}
    for at, (name, more) in enumerate(_MORE_FACTS.items()):
        varied = lanes._replace(name=f"data{at}", draw=_with(lanes.draw, more))
        rivals[name] = [*_batch(lanes), "--input"], bench.files(varied)
    yield from _against_plain(bench, lanes, rivals)


def table_memory(bench):
    for kind in "csv", "parquet":
        batch = [*_batch(bench.lanes), "--as", kind, "--input"]
        counts = STATES, 10 * STATES
        few, many = (peak_megabytes([*batch, _table(bench, bench.lanes, n, kind)]) for n in counts)
        name = f"lanes: {kind} in and out, {counts[0]:,} and {counts[1]:,} states"
        yield Row(name, f"{few:.0f} MB and {many:.0f} MB", f"{many / few:.2f}", "1.25 at most")


def _batch(workload):
    return workload.command("batch", "--workers", 1)


def _against_plain(bench, workload, rivals):
    reference = [*_batch(workload), "--input"], bench.files(workload)
    plain, *times = microseconds_a_state(bench, reference, *rivals.values(), rounds=3)
    for name, time in zip(rivals, times, strict=True):
        ratio = f"{time / plain:.2f} of batch"
        yield Row(f"{workload.name}: {name}", f"{time:.1f} µs a state", ratio)


def _with(draw, more):
    def drawn(rng):
        state = draw(rng)
        return {**state, "facts": {**state["facts"], "more": more(rng)}}

    return drawn


def _laid_out(bench, workload, name, count, start, between, end, style):
    path = bench.scratch / f"{name}-{count}.json"
    states = (json.dumps(state, **style) for state in workload.states(count))
    path.write_text(start + between.join(states) + end)
    return path


def _table(bench, workload, count, kind="csv"):
    path = bench.scratch / f"{workload.name}-{count}.{kind}"
    if path.exists():
        return path
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(_table(bench, workload, count)), path)
        return path
    with open(path, "w", newline="") as file:
        csv.writer(file).writerow(COLUMNS)
        csv.writer(file).writerows(
            [json.dumps(state[c], separators=(",", ":")) if c in state else "" for c in COLUMNS]
            for state in workload.states(count)
        )
    return path


def _runs(bench, workload, count):
    """Each has an event for its start, and one for each outcome."""
    of = {"provider": workload.load().provider_id, "graph": workload.graph, "entry": workload.entry}

    def run(state):
        outcomes = state.get("outcomes", {})
        events = [{"type": "run.started"}]
        events += (
            {"type": "node.outcome-recorded", "node": k, "outcome": v} for k, v in outcomes.items()
        )
        return {
            "schema": "agent-graph.run.v1",
            "id": str(state["id"]),
            **of,
            "workspace": "/work",
            "createdAt": TIME,
            "updatedAt": TIME,
            "facts": state["facts"],
            "outcomes": {k: {"outcome": v, "recordedAt": TIME} for k, v in outcomes.items()},
            "authorities": state.get("authorities", []),
            "events": [{"sequence": n, "at": TIME, **e} for n, e in enumerate(events, 1)],
        }

    path = bench.scratch / f"{workload.name}-runs-{count}.jsonl"
    return write_lines(path, map(run, workload.states(count)))
