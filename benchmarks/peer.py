"""The JavaScript implementation, on the same inputs."""

import json
import subprocess
from pathlib import Path

import agent_graph
from benchmarks.batch import microseconds_a_state
from benchmarks.providers import chain_state, write_chain
from benchmarks.timing import Row, best_times, process
from benchmarks.workloads import write_lines

STATES = 50_000


def peer(bench):
    if not bench.peer:
        return
    package = json.loads((bench.peer / "package.json").read_text())
    name = f"JavaScript {package['version']}"
    driver = ["node", Path(__file__).with_name("peer.mjs"), bench.peer.absolute()]
    yield from (_batch(bench, workload, name, driver) for workload in bench.workloads)
    yield _chain(bench, name, driver)
    evaluate = bench.main.command("evaluate", "--format", "json")
    script = package["bin"] if isinstance(package["bin"], str) else package["bin"]["agent-graph"]
    theirs, ours = best_times(
        process(["node", bench.peer / script, *evaluate[1:]]), process(evaluate), rounds=10
    )
    yield Row(
        f"{name}: one evaluate, whole process", f"{theirs * 1000:.0f} ms", _against(theirs, ours)
    )


def _batch(bench, workload, name, driver):
    theirs = [*driver, workload.manifest, workload.graph, workload.entry]
    ours = workload.command("batch", "--workers", 1, "--input")
    files = bench.files(workload, STATES)
    slow, fast = microseconds_a_state(bench, (theirs, files), (ours, files), count=STATES, rounds=3)
    bench.microseconds.setdefault(workload.name, {})[name] = slow
    js, py = (
        subprocess.check_output([*map(str, words), bench.lines(workload, STATES)]).splitlines()
        for words in (theirs, ours)
    )
    pairs = ((json.loads(a), json.loads(b)["evaluation"]) for a, b in zip(js, py, strict=True))
    alike = sum(_unworded(a) == _unworded(b) for a, b in pairs)
    measured = f"{slow:.0f} µs a state; {alike:,} of {STATES:,} Evaluations equal ours"
    return Row(f"{workload.name}: {name}", measured, _against(slow, fast))


def _chain(bench, name, driver):
    manifest, state = write_chain(bench.scratch, 1_000), chain_state(1_000)
    lines = write_lines(bench.scratch / "chain.jsonl", [state] * 5)
    done = subprocess.run(
        ["env", "TIMED=1", *driver, manifest, "main", "default", lines],
        capture_output=True,
        check=True,
    )
    theirs = float(done.stderr) / 5 / 1000
    graph = agent_graph.load(manifest).graph("main", cache=False)
    (ours,) = best_times(lambda: graph.evaluate(agent_graph.State(**state)), rounds=5)
    ratio = f"{_against(theirs, ours)}, uncached"
    return Row(f"{name}: one state of a 1,000-node chain", f"{theirs * 1000:,.0f} ms", ratio, "50")


def _against(theirs, ours):
    return f"{theirs / ours:.1f} times ours"


def _unworded(evaluation):
    return {**evaluation, "diagnostics": [each["code"] for each in evaluation["diagnostics"]]}
