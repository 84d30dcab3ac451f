"""The workloads that are measured: a Graph, and a seeded source of states for it."""

import copy
import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import agent_graph
from agent_graph.formats.files.document import read_document
from benchmarks import providers
from benchmarks.timing import AGENT_GRAPH


class Workload(NamedTuple):
    name: str
    manifest: Path
    draw: Callable  # a state, from a random generator
    graph: str = "main"
    entry: str = "default"

    def command(self, name, *more):
        return [AGENT_GRAPH, "-m", self.manifest, name, self.graph, "--entry", self.entry, *more]

    def load(self, **options):
        return agent_graph.load(self.manifest).graph(self.graph, self.entry, **options)

    def states(self, count):
        """No two are equal: each has a fact of its own, which no check reads."""
        rng = random.Random(1)
        for number in range(count):
            state = self.draw(rng)
            facts = {**state.get("facts", {}), "runId": f"run-{number}"}
            yield {**state, "id": number, "facts": facts}


class Bench:
    """The workloads of one run. `microseconds` gathers the plot's bars."""

    def __init__(self, scratch, options):
        self.durable_peers = options.durable_peers
        self.scratch, self.peer, self.microseconds = scratch, options.peer, {}
        self.output = scratch / "out.jsonl"
        main = _given(scratch, options) if options.manifest else _chain(scratch)
        self.main = main
        self.lanes = Workload("lanes", providers.write_lanes(scratch, 12), _lanes_state)
        self.stuck_lanes = self.lanes._replace(name="lanes, all blocked", draw=_stuck_lanes_state)
        self.workloads = [
            main,
            main._replace(name="evidence", draw=partial(_with_evidence, main.draw)),
            self.lanes,
            Workload("regions", providers.write_regions(scratch, 10), _regions_state),
        ]

    def files(self, workload, count=100_000):
        """One of `count` states, and one of a single state."""
        return self.lines(workload, count), self.lines(workload, 1)

    def lines(self, workload, count):
        path = self.scratch / f"{workload.name}-{count}.jsonl"
        return path if path.exists() else write_lines(path, workload.states(count))


def write_lines(path, values):
    with open(path, "w") as file:
        file.writelines(json.dumps(value, separators=(",", ":")) + "\n" for value in values)
    return path


def _chain(scratch):
    samples = [providers.chain_state(32, stuck_at) for stuck_at in range(33)]
    return Workload("chain", providers.write_chain(scratch, 32), partial(_variant, samples))


def _given(scratch, options):
    provider = agent_graph.load(options.manifest)
    graph = options.graph or next(iter(provider.graphs()))
    entry = options.entry or next(iter(provider.graphs()[graph].entrypoints))
    if options.states:
        samples = [json.loads(line) for line in options.states.read_text().splitlines()]
    else:
        cases = provider.test(scratch / "t", generate=scratch / "t").generated
        samples = [read_document(path).value.get("state", {}) for path in cases]
    name = provider.id.rpartition("/")[2]
    return Workload(name, provider.manifest, partial(_variant, samples), graph, entry)


def _variant(samples, rng):
    """One of the samples. One in ten has a boolean flipped."""
    state = rng.choice(samples)
    if rng.random() < 0.1 and (flags := list(_flags(state := copy.deepcopy(state)))):
        holder, name = rng.choice(flags)
        holder[name] = not holder[name]
    return state


def _flags(facts):
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _flags(value)
        elif isinstance(value, bool):
            yield facts, name


def _with_evidence(draw, rng):
    """Adds what hosts keep beside their booleans: lists, maps keyed by name, and prose."""
    state = draw(rng)
    files = [f"src/part{rng.randrange(10_000)}.py" for _ in range(rng.randint(1, 5))]
    jobs = {
        f"task-{rng.randrange(100_000)}": {
            "code": rng.randint(-1, 1),
            "took": rng.randrange(10**5) / 1000,
        }
        for _ in range(rng.randint(1, 3))
    }
    comment = f'"{rng.choice(["fine", "请修改", "später"])}"\nin {files[0]}'
    evidence = {"files": files, "jobs": jobs, "comment": comment}
    return {**state, "facts": {**state.get("facts", {}), "evidence": evidence}}


def _lanes_state(rng):
    facts, outcomes = {}, {"main/begin": "completed"}
    for lane in range(12):
        done = rng.randint(0, len(providers.STEPS))
        facts[f"service{lane}"] = dict.fromkeys(providers.STEPS[:done], True)
        for step in providers.STEPS[done : done + 1] if rng.random() < 0.2 else ():
            outcomes[f"main/{step}-{lane}"] = rng.choice(["completed", "failed", "partial"])
    authorities = [f"release.{lane}" for lane in range(12) if rng.random() < 0.2]
    return {"facts": facts, "outcomes": outcomes, "authorities": authorities}


def _stuck_lanes_state(rng):
    """No two are stuck alike, so each has its own steps and needs its own search for a remedy."""
    state = _lanes_state(rng)
    for lane in range(12):
        done = len(state["facts"][f"service{lane}"])
        for step in providers.STEPS[done : done + 1]:
            state["outcomes"][f"main/{step}-{lane}"] = rng.choice(["completed", "failed"])
    return state


def _regions_state(rng):
    def status():
        return rng.choice(["passed"] * 5 + ["failed", "running"])

    regions = {
        f"r{region}": {
            "testStatus": status(),
            "buildStatus": status(),
            "tookMs": rng.randrange(9999),
        }
        for region in rng.sample(range(10), 9)
    }
    change = {"isOpen": True, "monitoring": rng.choice(["on", "on", "off"])}
    outcomes = {
        f"main/roll-{region}>rollout/{node}": rng.choice(["completed"] * 3 + ["failed"])
        for region in range(10)
        for node in ("apply", "probe", "watch")
        if rng.random() < 0.3
    }
    authorities = ["keep"] * rng.randint(0, 1)
    return {
        "facts": {"change": change, "regions": regions},
        "outcomes": outcomes,
        "authorities": authorities,
    }
