"""Random Providers with awkward evidence, and a host that sends them whatever it likes."""

import random
from contextlib import suppress
from copy import deepcopy

from agent_graph import AgentGraphError
from agent_graph.api.run import program_of
from agent_graph.runs.graph import RunGraph
from tests.support.random_loops import random_plan

PASSED, OTHERS = "passed", ["a", "b", "c"]
_VALUE = {"type": "string", "pattern": "^[a-z]+$"}
SCHEMA = {
    "type": "object",
    "properties": {"results": {"type": "array", "items": _VALUE}},
    "additionalProperties": True,
    "patternProperties": {"^main-": _VALUE},
}


def awkward_files(seed, size=5):
    """Graphs and their files. Evidence is nested, shared or in an array, and Actions external."""
    plan, rng = random_plan(seed, size), random.Random(seed)
    graphs, nodes = deepcopy(plan.graphs), deepcopy(plan.policy)
    paths = ["results.0", "results.1", "change", "change.sha", "change.ok"]
    for node in (node for graph in graphs.values() for node in graph["nodes"]):
        if node["kind"] == "action" and rng.random() < 0.3:
            node["action"] = "external.json"
        if "satisfiedBy" in node and rng.random() < 0.4:
            first = node["satisfiedBy"][0]
            first["path"] = rng.choice(paths)
        if node["kind"] in ("action", "gate") and rng.random() < 0.1:
            node.setdefault("satisfiedBy", []).append({"path": "errors", "exists": False})
        if node["kind"] == "action" and rng.random() < 0.1:
            check = rng.choice(
                [{"path": "_laps", "equals": 1}, {"path": "change.note", "exists": False}]
            )
            node["requiresFacts"] = [check]
    for key in plan.work:
        if rng.random() < 0.15:
            nodes.setdefault(key, {})["repeatable"] = True
    policy, files = {"schema": "agent-graph.policy.v1", "nodes": nodes}, {}
    if rng.random() < 0.3:
        evidence = sorted({c["path"] for c in _checks(graphs, "satisfiedBy")} - {"errors"})
        policy["observed"] = rng.sample(evidence, rng.randint(0, len(evidence)))
    if rng.random() < 0.3:
        policy["facts"], files = "facts.json", {"facts.json": SCHEMA}
    if seed % 2:
        _add_time_and_people(rng, plan.work, graphs, nodes)
    return list(graphs.values()), {"provider.policy.yaml": policy, **files}


def _add_time_and_people(rng, work, graphs, policies):
    for key in work:
        owner, name = key.rpartition(">")[2].split("/")
        edges = graphs[owner]["edges"]
        more = {}
        if rng.random() < 0.3:
            more |= {"retries": rng.choice([1, 2]), "backoff": 5, "repeatable": True}
        if rng.random() < 0.3 and not any(e["from"] == e["to"] == name for e in edges):
            more["deadline"] = 60
        if rng.random() < 0.25:
            more["notBy"] = [rng.choice(list(work))]
        policies[key] = policies.get(key, {}) | more


def _checks(graphs, field):
    return [
        check for graph in graphs.values() for n in graph["nodes"] for check in n.get(field, ())
    ]


def random_patch(choose, checks, facts):
    """A patch about some of these checks. It may pass them, fail them, or echo the Run's facts."""
    patch = deepcopy({k: v for k, v in facts.items() if choose([False] * 5 + [True])})
    for check in checks:
        wanted = None if check.get("exists") is False else check.get("equals", choose(OTHERS))
        value = choose([wanted] * 4 + [None, *OTHERS[:1]])
        first, _, rest = check["path"].partition(".")
        if first == "results" and isinstance(old := patch.get(first, facts.get(first, [])), list):
            patch[first] = [*old, *["x"] * (int(rest) + 1 - len(old))]
            patch[first][int(rest)] = value or "x"
        elif rest:
            patch[first] = {
                **(patch.get(first) if isinstance(patch.get(first), dict) else {}),
                rest: value,
            }
        else:
            patch[first] = value
    return patch


def awkward(provider, seed):
    graphs, files = awkward_files(seed)
    loaded = provider(*graphs, files=files)
    program = program_of(loaded.graph("main"))
    return (
        loaded,
        program,
        [node for node in RunGraph.of(program).nodes.values() if node.takes_steps],
    )


def careless_moves(rng, playing, work, count):
    """Each move that the Run accepts of so many tries, with the Run before and after it."""
    program = playing.program
    checks = [check.definition.to_dict() for check in program.compiled.checks.values()]
    for _ in range(count):
        state = playing.head.state
        likely = [*(each.key for each in program.decide(state).candidates), *playing.head.leases]
        key = rng.choice(likely or [node.key for node in work])
        node = RunGraph.of(program).nodes[key]
        own = [check.to_dict() for check in node.definition.satisfied_by]
        some = rng.sample(checks, min(len(checks), rng.choice([0, 0, 0, 1, 1, 2, 3])))
        outcome = rng.choice(
            ["completed", *map(str, node.reportable_outcomes), str(node.policy.then)]
        )
        step = {"step": key, "outcome": outcome, "late": rng.random() < 0.2}
        step["patch"] = random_patch(rng.choice, own + some[:1], state.facts)
        observation = {"patch": random_patch(rng.choice, some, state.facts)}
        others = [{"claim": key}, {"expire": key}, {"release": key}]
        if node.policy.not_by:
            step["by"] = others[0]["by"] = f"person {rng.random()}"
        if node.policy.deadline:
            others.append({"timeout": key})
        move = rng.choice([step] * 5 + [observation] * 3 + others * 1 + others[:2] + [None])
        with suppress(AgentGraphError):
            after, move = playing.after_saying_what_about(
                move or {"authorities": rng.choice([[], ["ship"]])}
            )
            yield playing, move, after
            playing = after
