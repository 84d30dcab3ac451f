"""Timing processes and calls. Rivals take turns, and each one's best time counts."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

AGENT_GRAPH = str(Path(sys.executable).with_name("agent-graph"))


class Row(NamedTuple):
    work: str
    measured: str
    ratio: str = ""
    aim: str = ""


def process(words, output=os.devnull, *, one_core=True, status=0):
    """A call that runs a whole process."""

    def pin():
        if one_core and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    def run():
        with open(output, "wb") as file:
            done = subprocess.run(list(map(str, words)), stdout=file, preexec_fn=pin)
        if done.returncode != status:
            raise subprocess.CalledProcessError(done.returncode, words)

    return run


def all_times(*calls, rounds=3, clock=time.perf_counter, before=lambda: None):
    """For each call, its time in every round."""
    taken = ([_time(call, clock, before) for call in calls] for _ in range(rounds))
    return list(zip(*taken, strict=True))


def best_times(*calls, **options):
    return list(map(min, all_times(*calls, **options)))


def processor_time():
    """Of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_megabytes(words):
    """Through a small parent, since a child's peak starts at the size of its parent."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", script, *map(str, words)]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def _time(call, clock, before):
    before()
    started = clock()
    call()
    return clock() - started
