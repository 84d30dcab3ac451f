"""`batch` and `evaluate`, as whole processes."""

import operator
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from agent_graph import State
from benchmarks.timing import Row, all_times, best_times, peak_megabytes, process, processor_time

STATES = 100_000
BASELINE = [sys.executable, Path(__file__).with_name("baseline.py")]
LIMITS = "0.40", "0.45", "0.50", "0.33"  # over the baseline, in the order of the workloads
EXPLAINING_LIMITS = 5, 5, 15, 15


def microseconds_a_state(bench, *rivals, count=STATES, rounds=5):
    """A rival is a command that takes a file last, with a file of `count` states and one of one.

    The difference between the two leaves out start-up. It is processor time, the system's included.
    """
    calls = [process([*words, file], bench.output) for words, files in rivals for file in files]
    times = best_times(*calls, rounds=rounds, clock=processor_time)
    pairs = zip(times[::2], times[1::2], strict=True)
    return [(many - one) / (count - 1) * 1e6 for many, one in pairs]


def speed(bench):
    for workload, limit in zip(bench.workloads, LIMITS, strict=True):
        batch, files = workload.command("batch", "--workers", 1, "--input"), bench.files(workload)
        baseline, plain = microseconds_a_state(bench, (BASELINE, files), (batch, files))
        bench.microseconds[workload.name] = {"batch": plain, "baseline": baseline}
        measured = f"{plain:.1f} µs a state; the baseline takes {baseline:.1f}"
        yield Row(
            f"{workload.name}: batch", measured, f"{plain / baseline:.2f}", f"{limit} at most"
        )


def explanations(bench):
    """The answers are long, so they are written both to a file and to nowhere."""
    for workload, limit in zip(bench.workloads, EXPLAINING_LIMITS, strict=True):
        yield _explaining(bench, workload, STATES // 2, f"{limit} at most")
    yield _explaining(bench, bench.stuck_lanes, STATES // 200)


def _explaining(bench, workload, count, aim=""):
    batch = workload.command("batch", "--workers", 1, "--explain")
    (baseline,) = microseconds_a_state(bench, (BASELINE, bench.files(workload)), rounds=3)
    files = bench.files(workload, count)
    rivals = (([*batch, *more, "--input"], files) for more in ([], ["--output", os.devnull]))
    kept, discarded = microseconds_a_state(bench, *rivals, count=count, rounds=3)
    measured = f"{kept:.0f} µs a state, or {discarded:.0f} with no file"
    ratio = f"{kept / baseline:.1f} and {discarded / baseline:.1f} of the baseline"
    return Row(f"{workload.name}: --explain", measured, ratio, aim)


def workers(bench):
    """Two unrelated processes, on half the states each, show the most that the machine allows."""
    count = 10 * STATES
    for workload in bench.workloads:
        whole, half = (
            workload.command("batch", "--input", bench.lines(workload, n), "--workers")
            for n in (count, count // 2)
        )
        outputs = bench.output, bench.output.with_suffix(".other")
        calls = [process([*whole, n], bench.output, one_core=False) for n in (1, 2)]
        halves = [process([*half, 1], output, one_core=False) for output in outputs]
        # To free a gigabyte of the last call's output is no part of the next call.
        one, two, apart = all_times(
            *calls, partial(_together, halves), rounds=5, before=partial(_remove, outputs)
        )
        name = f"{workload.name}: {count:,} states, one worker and two"
        ratio = f"{_gain(one, two)} times as fast; two separate processes {_gain(one, apart)}"
        yield Row(name, f"{min(one):.1f} s and {min(two):.1f} s", ratio, "1.6 at least")


def _gain(slower, faster):
    """The median and range of the rounds' own ratios, since a machine's speed drifts."""
    ratios = list(map(operator.truediv, slower, faster))
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def _together(calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        list(threads.map(operator.call, calls))


def _remove(files):
    for file in files:
        file.unlink(missing_ok=True)


def memory(bench):
    counts = STATES, 10 * STATES
    for workload in bench.main, bench.lanes:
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
        states = [State.from_dict(state) for state in workload.states(10_000)]
        (seconds,) = best_times(partial(_evaluate_all, graphs[0], states))
        yield Row(f"{workload.name}: evaluate_many of a list", f"{seconds * 100:.0f} µs a state")


def _evaluate_all(graph, states):
    return list(graph.evaluate_many(states))


def start_up(bench):
    imports, evaluate = best_times(
        process([sys.executable, "-c", "import yaml, cerberus, structlog"]),
        process(bench.main.command("evaluate", "--format", "json")),
        rounds=10,
        clock=processor_time,
    )
    ratio = f"{evaluate / imports:.2f} of importing yaml, cerberus and structlog"
    yield Row("one evaluate, whole process", f"{evaluate * 1000:.0f} ms", ratio, "1 at most")
