"""Measure, and print the figures as a Markdown table. Nothing here asserts on a time."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import (
    batch,
    growth,
    history,
    insight,
    peer,
    plot,
    proofs,
    runs,
    service,
    store,
    variants,
    workloads,
)

PARTS = {
    "speed": batch.speed,
    "explain": batch.explanations,
    "layouts": variants.layouts,
    "options": variants.options,
    "data": variants.data,
    "workers": batch.workers,
    "memory": batch.memory,
    "tables": variants.table_memory,
    "single": batch.single,
    "start": batch.start_up,
    "growth": growth.growth,
    "insight": insight.insight,
    "proofs": proofs.proofs,
    "steps": runs.steps,
    "run-proofs": runs.run_proofs,
    "largest-run-proofs": runs.largest_run_proofs,
    "history": history.history,
    "durable-steps": store.durable_steps,
    "long-runs": store.long_runs,
    "many-runs": store.many_runs,
    "barred-offers": store.barred_offers,
    "store-workers": store.workers,
    "service": service.steps,
    "waiting-workers": service.waiting_workers,
    "console": service.console,
    "peer": peer.peer,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
parser.add_argument("--manifest", type=Path, help="a Provider, in place of the 33-node chain")
parser.add_argument("--graph", help="default: its first Graph")
parser.add_argument("--entry", help="default: that Graph's first entry")
parser.add_argument("--states", type=Path, help="JSON Lines to draw states from")
parser.add_argument("--peer", type=Path, help="the folder of an installed @c4a/agent-graph")
parser.add_argument("--durable-peers", type=Path, help="a Python that has DBOS and LangGraph")
parser.add_argument("--plot", type=Path, help="write the batch figures as an SVG bar chart")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
if options.states and not options.manifest:
    parser.error("--states needs --manifest")

with tempfile.TemporaryDirectory() as scratch:
    bench = workloads.Bench(Path(scratch), options)
    print(f"Python {platform.python_version()}; {os.cpu_count()} cores\n")
    print("| work | measured | ratio | aim |\n|---|---|---|---|")
    for name in options.parts or PARTS:
        for row in PARTS[name](bench):
            print(f"| {' | '.join(row)} |", flush=True)
    if options.plot:
        options.plot.write_text(plot.bar_chart(bench.microseconds))
