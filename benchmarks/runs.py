"""What a step costs on a long Run, and how far proofs over Runs go."""

import json
import random
import shutil
import subprocess
import time

import agent_graph
from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.yaml_writer import yaml_text
from benchmarks import providers
from benchmarks.timing import AGENT_GRAPH, Row, best_times, process

SAFETY = ["doneSince", "alwaysPossible"]
EVERY_CLAIM = [*SAFETY, "mostSteps"]
EVERY_KIND = ["failures", "observations", "new-values", "claims"]


def steps(bench):
    manifest = providers.write_lanes(bench.scratch, 12)
    provider, path = agent_graph.load(manifest), bench.scratch / "long-run.json"
    run = agent_graph.Run.start(provider.graph("main")).step(provider, "main/begin", "completed")
    while len(run.events) < 10_000:
        run = run.step(provider, f"main/build-{len(run.events) % 12}", "partial")
    path.write_text(json.dumps(run.to_dict()))
    words = [AGENT_GRAPH, "-m", manifest, "run", "step", "main/build-0", "partial", "--state", path]
    (seconds,) = best_times(process(words))
    yield Row("run step on a Run of 10,000 steps, whole process", f"{seconds:.2f} s")
    file = agent_graph.RunFile(path)
    (seconds,) = best_times(lambda: file.step(provider, "main/build-0", "partial"))
    yield Row("RunFile.step on that Run", f"{seconds:.2f} s")


def run_proofs(bench):
    scratch, given = bench.scratch, bench.main.manifest
    copy = shutil.copytree(given.parent, scratch / "given") / given.name
    lanes, retries = _rework(scratch, 11), _retries(scratch, 12)
    for name, manifest, aim, claims, without in (
        (given.parent.name, copy, 10, SAFETY, []),
        (given.parent.name, copy, 10, EVERY_CLAIM, []),
        ("11 lanes with rework", lanes, 60, SAFETY, []),
        ("11 lanes with rework", lanes, 60, EVERY_CLAIM, []),
        ("11 lanes with rework", lanes, 60, EVERY_CLAIM, EVERY_KIND),
        ("12 lanes with limited retries", retries, 60, ["mostSteps"], EVERY_KIND),
    ):
        graph = bench.main.graph if manifest is copy else None
        (validate,) = best_times(process([AGENT_GRAPH, "-m", manifest, "validate"]))
        seconds, results = _verify(manifest, claims, without, graph)
        work = f"verify over Runs: {name}, {_asking(claims, without)}"
        measured = f"{seconds:.1f} s: {', '.join(results)}"
        yield Row(work, measured, f"{seconds / validate:.0f} of validate", f"{aim} at most")


def largest_run_proofs(bench):
    for claims, without in (SAFETY, []), (EVERY_CLAIM, EVERY_KIND):
        scratch = _new_folder(bench.scratch, f"without-{len(without)}")
        for name, write, sizes in (
            ("{} lanes with rework", _rework, (20, 30, 60)),
            ("a chain of {} with rework", _chain, (30, 100, 300, 600)),
            ("Subgraphs {} deep, each called twice", providers.write_nested, (4, 6, 8, 10)),
            ("{} nodes with edges that span 30", _tangle, (15, 30, 60)),
        ):
            for size in sizes:
                seconds, results = _verify(write(scratch, size), claims, without)
                work = f"verify over Runs: {name.format(size)}, {_asking(claims, without)}"
                yield Row(work, f"{seconds:.1f} s: {', '.join(results)}")
                if "unknown" in results:
                    break


def _asking(claims, without):
    return f"{' and '.join(claims)}, {'steps alone' if without else 'every move'}"


def _verify(manifest, claims, without, graph=None):
    command = [*_verify_command(manifest, graph, claims, without), "--format", "json"]
    started = time.perf_counter()
    results = json.loads(subprocess.run(command, capture_output=True).stdout)["results"]
    return time.perf_counter() - started, [each["result"] for each in results]


def _verify_command(manifest, graph, claims, without):
    """`doneSince` goes from the first action to each that can ask for rework."""
    graphs, given = agent_graph.load(manifest).graphs(), graph is not None
    graph = graphs[graph or next(iter(graphs))]
    work = [f"{graph.id}/{n.id}" for n in graph.nodes.values() if n.kind in ("action", "gate")]
    askers = {f"{graph.id}/{edge.source}" for edge in graph.edges if edge.kind == "repeat"}
    since = {work[0]: [key for key in work if key in askers] or work[-1:]}
    end = next(node.id for node in graph.nodes.values() if node.terminal_outcome == "completed")
    ends_well = {"reached": f"{graph.id}/{end}"}
    written = {
        "doneSince": {"when": ends_well, "then": {"doneSince": since}},
        "alwaysPossible": {"alwaysPossible": {"status": "complete"}},
        "mostSteps": {"mostSteps": 40 if given else 10_000},
    }
    properties = [{"name": each, **written[each]} for each in claims]
    fields = {"graph": graph.id, "over": "runs", "without": without, "properties": properties}
    providers.write_file(manifest.parent, "runs", "properties", **fields)
    return [AGENT_GRAPH, "-m", manifest, "verify", manifest.with_name("runs.yaml")]


def _rework(scratch, lanes):
    manifest = providers.write_lanes(_new_folder(scratch, f"rework-{lanes}"), lanes)
    return _with_rework(manifest, [f"deploy-{lane}" for lane in range(lanes)])


def _retries(scratch, lanes):
    """The first two steps of each lane can also be tried twice."""
    manifest = _rework(_new_folder(scratch, f"retries-{lanes}"), lanes)
    retried = [f"{step}-{lane}" for lane in range(lanes) for step in providers.STEPS[:2]]
    for name in ("main.yaml", "provider.policy.yaml"):
        written = read_document(path := manifest.with_name(name)).value
        if "edges" in written:
            retry = {"kind": "repeat", "outcomes": ["partial"]}
            written["edges"] += [{"from": each, "to": each, **retry} for each in retried]
        else:
            written["nodes"] |= {f"main/{each}": {"attempts": 2} for each in retried}
        path.write_text(yaml_text(written))
    return manifest


def _chain(scratch, length):
    manifest = providers.write_chain(_new_folder(scratch, f"rework-chain-{length}"), length)
    return _with_rework(manifest, [f"n{length - 1}"])


def _tangle(scratch, size):
    """Each node waits for two of the 30 before it, so no order keeps related variables together."""
    manifest, rng = (
        providers.write_chain(_new_folder(scratch, f"tangle-{size}"), size),
        random.Random(0),
    )
    edges = [
        {"from": f"n{source}", "to": f"n{target}"}
        for target in range(1, size)
        for source in rng.sample(range(max(target - 30, 0), target), min(target, 2))
    ]
    return _with_rework(
        manifest, [f"n{size - 1}"], [*edges, {"from": f"n{size - 1}", "to": "done"}]
    )


def _with_rework(manifest, askers, edges=None):
    """The askers can send the work back to the first node, which has three attempts."""
    graph = read_document(path := manifest.with_name("main.yaml")).value
    first = graph["nodes"][0]["id"]
    graph["nodes"].append({"id": "stopped", "kind": "terminal", "terminalOutcome": "failed"})
    graph["edges"] = [
        *(edge for edge in edges or graph["edges"] if edge["from"] != edge["to"]),
        *({"from": each, "to": first, "kind": "repeat", "outcomes": ["failed"]} for each in askers),
        {"from": first, "to": "stopped", "outcomes": ["failed"]},
    ]
    path.write_text(yaml_text(graph))
    providers.write_file(
        manifest.parent, "provider.policy", "policy", nodes={f"main/{first}": {"attempts": 3}}
    )
    return manifest


def _new_folder(scratch, name):
    (scratch / name).mkdir()
    return scratch / name
