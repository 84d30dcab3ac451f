"""The JavaScript implementation, on the same inputs."""

import json
import subprocess
from pathlib import Path

import agent_graph
from benchmarks.batch import STATES
from benchmarks.timing import Row, best_times, process
from benchmarks.workloads import chain_state, write_chain, write_lines


def peer(work):
    if not work.peer:
        return
    package = json.loads((work.peer / "package.json").read_text())
    name = f"JavaScript {package['version']}"
    driver = ["node", Path(__file__).with_name("peer.mjs"), work.peer.absolute()]
    yield from _batch(work, name, driver)
    yield _chain(work, name, driver)
    evaluate = work.command("evaluate", "--format", "json")
    script = package["bin"] if isinstance(package["bin"], str) else package["bin"]["agent-graph"]
    theirs, ours = best_times(
        process(["node", work.peer / script, *evaluate[1:]]), process(evaluate), rounds=10
    )
    yield Row(
        f"{name}: one evaluate, whole process", f"{theirs * 1000:.0f} ms", _against(theirs, ours)
    )


def _batch(work, name, driver):
    states, outputs = work.states(STATES), [work.scratch / f"{who}.jsonl" for who in ("js", "py")]
    theirs, ours = best_times(
        process([*driver, work.manifest, work.graph, work.entry, states], outputs[0]),
        process(work.command("batch", "--workers", 1, "--input", states), outputs[1]),
        rounds=2,
    )
    each = work.microseconds[name] = theirs / STATES * 1e6
    yield Row(f"{name}: the same batch", f"{each:.0f} µs a state", _against(theirs, ours), "15")
    with open(outputs[0]) as js, open(outputs[1]) as py:
        pairs = ((json.loads(a), json.loads(b)["evaluation"]) for a, b in zip(js, py, strict=True))
        alike = sum(_unworded(a) == _unworded(b) for a, b in pairs)
    yield Row(f"{name}: Evaluations equal to ours, messages aside", f"{alike:,} of {STATES:,}")


def _chain(work, name, driver):
    manifest, state = write_chain(work.scratch, 1_000), chain_state(1_000)
    lines = write_lines(work.scratch / "chain.jsonl", [state] * 5)
    done = subprocess.run(
        ["env", "TIMED=1", *driver, manifest, "main", "default", lines],
        capture_output=True,
        check=True,
    )
    theirs = float(done.stderr) / 5 / 1000
    graph = agent_graph.load(manifest).graph("main", cache=False)
    (ours,) = best_times(lambda: graph.evaluate(agent_graph.State(**state)), rounds=5)
    ratio = f"{_against(theirs, ours)} without the trie"
    return Row(f"{name}: one state of a 1,000-node chain", f"{theirs * 1000:,.0f} ms", ratio, "50")


def _against(theirs, ours):
    return f"{theirs / ours:.1f} times ours"


def _unworded(evaluation):
    return {**evaluation, "diagnostics": [each["code"] for each in evaluation["diagnostics"]]}
