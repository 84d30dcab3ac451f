"""`batch` and `evaluate`, as whole processes."""

import os
import sys
from functools import partial
from pathlib import Path

from agent_graph import State
from benchmarks.timing import Row, best_times, peak_megabytes, process

STATES = 100_000
_OPTIONS = {"--routes": "2 at most", "--summary": "1 at most"}
BASELINE = [sys.executable, Path(__file__).with_name("baseline.py")]
LIMITS = "0.7", "1.5", "2.0", "2.5"  # over the baseline, in the order of the workloads


def microseconds_a_state(bench, workload, *commands, count=STATES, rounds=5):
    """Of commands that take a file last. What each takes on an empty file is left out."""
    files = bench.lines(workload, count), os.devnull
    calls = [process([*command, file], bench.output) for command in commands for file in files]
    times = best_times(*calls, rounds=rounds)
    return [
        (full - empty) / count * 1e6 for full, empty in zip(times[::2], times[1::2], strict=True)
    ]


def speed(bench):
    for workload, limit in zip(bench.workloads, LIMITS, strict=True):
        batch = workload.command("batch", "--workers", 1)
        commands = BASELINE, [*batch, "--input"], *([*batch, o, "--input"] for o in _OPTIONS)
        baseline, plain, *others = microseconds_a_state(bench, workload, *commands)
        bench.microseconds[workload.name] = {"batch": plain, "baseline": baseline}
        measured = f"{plain:.1f} µs a state; the baseline takes {baseline:.1f}"
        yield Row(
            f"{workload.name}: batch", measured, f"{plain / baseline:.2f}", f"{limit} at most"
        )
        for (option, aim), time in zip(_OPTIONS.items(), others, strict=True):
            name, ratio = f"{workload.name}: batch {option}", f"{time / plain:.2f} of batch"
            yield Row(name, f"{time:.1f} µs a state", ratio, aim)


def workers(bench):
    for workload, count in ((bench.main, 400_000), (bench.lanes, 200_000)):
        command = workload.command("batch", "--input", bench.lines(workload, count), "--workers")
        calls = (process([*command, n], bench.output, one_core=False) for n in (1, 2))
        one, two = best_times(*calls, rounds=5)
        name, ratio = f"{workload.name}: {count:,} states, one worker and two", one / two
        yield Row(
            name, f"{one:.1f} s and {two:.1f} s", f"{ratio:.2f} times as fast", "1.5 at least"
        )


def memory(bench):
    for workload, counts in ((bench.main, (40_000, 400_000)), (bench.lanes, (20_000, 200_000))):
        command = workload.command("batch", "--workers", 1, "--input")
        few, many = (peak_megabytes([*command, bench.lines(workload, n)]) for n in counts)
        name = f"{workload.name}: peak memory, {counts[0]:,} and {counts[1]:,} states"
        yield Row(name, f"{few:.0f} MB and {many:.0f} MB", f"{many / few:.2f}", "1.25 at most")


def single(bench):
    for workload in bench.main, bench.lanes:
        states = [State.from_dict(state) for state in workload.states(100)]
        graphs = workload.load(), workload.load(cache=False)
        calls = (partial(_evaluate_all, graph, states) for graph in graphs)
        known, new = (seconds / 100 * 1e6 for seconds in best_times(*calls, rounds=15))
        yield Row(
            f"{workload.name}: Graph.evaluate, cached and not", f"{known:.0f} µs and {new:.0f} µs"
        )


def _evaluate_all(graph, states):
    return list(graph.evaluate_many(states))


def start_up(bench):
    imports, evaluate = best_times(
        process([sys.executable, "-c", "import yaml, cerberus, structlog"]),
        process(bench.main.command("evaluate", "--format", "json")),
        rounds=10,
    )
    ratio = f"{evaluate / imports:.2f} of importing yaml, cerberus and structlog"
    yield Row("one evaluate, whole process", f"{evaluate * 1000:.0f} ms", ratio, "2 at most")
