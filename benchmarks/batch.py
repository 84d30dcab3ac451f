"""`batch` and `evaluate`, as whole processes."""

import random
import sys
from pathlib import Path

from benchmarks.timing import AGENT_GRAPH, Row, best_times, peak_megabytes, process
from benchmarks.workloads import write_fan, write_lines

STATES = 150_000


def speed(work):
    states, output = work.states(STATES), work.scratch / "out.jsonl"
    command = work.command("batch", "--workers", 1, "--input", states)
    baseline, plain, routes = best_times(
        process([sys.executable, Path(__file__).with_name("baseline.py"), states]),
        process(command, output),
        process([*command, "--routes"], output),
        rounds=5,
    )
    (uncached,) = best_times(process([*command, "--no-cache"], output), rounds=1)
    unlike = work.command("batch", "--workers", 1, "--input", work.states(STATES, unlike=True))
    (parsed,) = best_times(process(unlike, output))
    for name, seconds, ratio, aim in (
        ("parse-and-hash baseline", baseline, "", ""),
        ("batch", plain, f"{plain / baseline:.2f} of the baseline", "0.7 at most"),
        ("batch --routes", routes, f"{routes / plain:.2f} of batch", "2 at most"),
        ("batch, no layout twice", parsed, f"{parsed / plain:.1f} of batch", ""),
        ("batch without the trie", uncached, f"{uncached / plain:.1f} of batch", ""),
    ):
        each = work.microseconds[name] = seconds / STATES * 1e6
        yield Row(f"{name}, {STATES:,} states, one core", f"{each:.1f} µs a state", ratio, aim)


def workers(work):
    command = work.command("batch", "--input", work.states(400_000), "--workers")
    output = work.scratch / "out.jsonl"
    one, two = best_times(
        *(process([*command, n], output, one_core=False) for n in (1, 2)), rounds=5
    )
    measured, ratio = f"{one:.1f} s and {two:.1f} s", f"{one / two:.2f} times as fast"
    yield Row("400,000 states, one worker and two", measured, ratio, "1.5 at least")


def memory(work):
    fan, rng = write_fan(work.scratch, 24), random.Random(1)

    def of_known_kinds(count):
        return work.command("batch", "--input", work.states(count))

    def of_new_kinds(count):
        states = ({"facts": {f"f{i}": rng.random() < 0.5 for i in range(24)}} for _ in range(count))
        path = write_lines(work.scratch / "kinds.jsonl", states)
        return [AGENT_GRAPH, "-m", fan, "batch", "main", "--input", path]

    for what, command, counts in (
        ("states", of_known_kinds, (40_000, 400_000)),
        ("states, each of a new kind", of_new_kinds, (10_000, 100_000)),
    ):
        few, many = (peak_megabytes([*command(count), "--workers", 1]) for count in counts)
        name = f"peak memory, {counts[0]:,} and {counts[1]:,} {what}"
        yield Row(name, f"{few:.0f} MB and {many:.0f} MB", f"{many / few:.2f}", "1.25 at most")


def start_up(work):
    imports, evaluate = best_times(
        process([sys.executable, "-c", "import yaml, cerberus, structlog"]),
        process(work.command("evaluate", "--format", "json")),
        rounds=10,
    )
    ratio = f"{evaluate / imports:.2f} of importing yaml, cerberus and structlog"
    yield Row("one evaluate, whole process", f"{evaluate * 1000:.0f} ms", ratio, "2 at most")
