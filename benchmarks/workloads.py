"""The Providers and states that are measured."""

import copy
import json
import random
from itertools import pairwise

import agent_graph
from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.yaml_writer import yaml_text
from benchmarks.timing import AGENT_GRAPH


class Workload:
    """The Provider under test, and its sample states. `microseconds` gathers the plot's bars."""

    def __init__(self, scratch, options):
        self.scratch, self.peer, self.microseconds = scratch, options.peer, {}
        self.manifest = (options.manifest or write_chain(scratch, 32)).absolute()
        inspection = agent_graph.load(self.manifest).inspect()
        self.graph = options.graph or inspection.graphs[0].id
        entries = next(each.entrypoints for each in inspection.graphs if each.id == self.graph)
        self.entry = options.entry or next(iter(entries))
        self.name = f"{inspection.provider.id} {inspection.provider.version}"
        if options.states:
            self.samples = [json.loads(line) for line in options.states.read_text().splitlines()]
        elif options.manifest:
            cases = agent_graph.load(self.manifest).test(scratch / "t", generate=scratch / "t")
            self.samples = [_state_of_case(path) for path in cases.generated]
        else:
            self.samples = [chain_state(32, stuck_at) for stuck_at in range(33)]

    def command(self, name, *more):
        return [AGENT_GRAPH, "-m", self.manifest, name, self.graph, "--entry", self.entry, *more]

    def states(self, count, *, unlike=False):
        """Each is made unique by a fact that no check reads, and one in ten has a fact flipped.

        That fact has a value of its own or, if the states are to be `unlike`, a name of its own.
        """
        path, rng = self.scratch / f"states-{count}{'-unlike' * unlike}.jsonl", random.Random(1)
        marks = ({f"run-{n}": True} if unlike else {"runId": f"run-{n}"} for n in range(count))
        if not path.exists():
            write_lines(path, (self._variant(mark, rng) for mark in marks))
        return path

    def _variant(self, mark, rng):
        state = rng.choice(self.samples)
        facts = state.get("facts", {})
        if rng.random() < 0.1 and (flags := list(_flags(facts := copy.deepcopy(facts)))):
            holder, name = rng.choice(flags)
            holder[name] = not holder[name]
        return {**state, "facts": {**facts, **mark}}


def _state_of_case(path):
    return read_document(path).value.get("state", {})


def _flags(facts):
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _flags(value)
        elif isinstance(value, bool):
            yield facts, name


def write_lines(path, values):
    with open(path, "w") as file:
        file.writelines(json.dumps(value, separators=(",", ":")) + "\n" for value in values)
    return path


def write_chain(scratch, length):
    """A chain of actions, each proven by a fact of its own."""
    steps = [
        {
            "id": f"n{i}",
            "kind": "action",
            "reasonCode": "route.step",
            "action": "step.yaml",
            "satisfiedBy": [{"path": ".".join(_fact(i)), "equals": True}],
        }
        for i in range(length)
    ]
    nodes = [*steps, {"id": "done", "kind": "terminal", "terminalOutcome": "completed"}]
    edges = [{"from": a["id"], "to": b["id"]} for a, b in pairwise(nodes)]
    return _write_provider(scratch / f"chain-{length}", nodes, edges)


def chain_state(length, stuck_at=None):
    facts = {}
    for i in range(length):
        group, name = _fact(i)
        facts.setdefault(group, {})[name] = i != stuck_at
    return {"facts": facts}


def _fact(step):
    return f"stage_{step // 3}", f"step_{step}_is_complete"


def write_fan(scratch, width):
    """Parallel actions: nearly every random state of these is of a new kind."""
    work = {"kind": "action", "reasonCode": "route.step", "action": "step.yaml"}
    start = {"id": "n0", **work, "satisfiedBy": [{"path": "absent", "exists": False}]}
    steps = [
        {"id": f"b{i}", **work, "satisfiedBy": [{"path": f"f{i}", "equals": True}]}
        for i in range(width)
    ]
    done = {"id": "done", "kind": "terminal", "terminalOutcome": "completed"}
    edges = [{"from": a, "to": b} for s in steps for a, b in pairwise(["n0", s["id"], "done"])]
    return _write_provider(scratch / "fan", [start, *steps, done], edges)


def _write_provider(folder, nodes, edges):
    graph = {"id": "main", "entrypoints": {"default": "n0"}, "nodes": nodes, "edges": edges}
    files = {
        "provider": {"id": folder.name, "version": "1.0.0", "graphs": ["graph.yaml"]},
        "graph": graph,
        "action": {"id": "step", "runner": "command", "effect": "write", "command": "true"},
    }
    folder.mkdir(exist_ok=True)
    for kind, fields in files.items():
        text = yaml_text({"schema": f"agent-graph.{kind}.v1", **fields})
        (folder / f"{'step' if kind == 'action' else kind}.yaml").write_text(text)
    return folder / "provider.yaml"


def write_execution_chain(scratch, length):
    """Agents in a row, and a router that sends the walk back to the first."""
    nodes = [
        {"id": f"a{i}", "kind": "agent", "systemPrompt": "", "model": ""} for i in range(length)
    ]
    nodes += [
        {"id": "again", "kind": "router", "maxIterations": 10**9},
        {"id": "end", "kind": "respond"},
    ]
    edges = [{"from": a["id"], "to": b["id"]} for a, b in pairwise(nodes[:-1])]
    edges += [
        {"from": "again", "to": to, "branch": b} for to, b in (("a0", "loop"), ("end", "resolved"))
    ]
    path = scratch / f"flow-{length}.json"
    path.write_text(json.dumps({"entry": "a0", "nodes": nodes, "edges": edges}))
    return path
