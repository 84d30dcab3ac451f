"""What the searches cost, in processor time of whole processes, beside `validate`."""

import json
import shutil
from itertools import count
from pathlib import Path

from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.yaml_writer import yaml_text
from benchmarks import providers
from benchmarks.timing import AGENT_GRAPH, Row, best_times, peak_megabytes, process, processor_time


def proofs(bench):
    scratch, folders = bench.scratch, count()
    every = dict.fromkeys(["check", "verify", "diff", "test --coverage", "test --generate"], "")
    larger = {"check": "", "verify": "", "diff": "6 at most", "test --coverage": ""}
    for name, manifest, aims in (
        ("a chain of 100", providers.write_chain(scratch, 100), every),
        ("a chain of 300", providers.write_chain(scratch, 300), larger),
        (
            "a chain of 3,000",
            providers.write_chain(scratch, 3_000),
            larger | {"check": "4 at most"},
        ),
        ("25 lanes (103 nodes)", providers.write_lanes(scratch, 25), every),
        ("75 lanes (303 nodes)", providers.write_lanes(scratch, 75), larger),
        ("750 lanes (3,003 nodes)", providers.write_lanes(scratch, 750), larger),
        ("two calls a level, 6 deep (252 nodes)", providers.write_nested(scratch, 6), every),
        ("Subgraphs 9 deep (306 nodes)", providers.write_deep(scratch, 9), larger),
        ("Subgraphs 90 deep (3,060 nodes)", deep := providers.write_deep(scratch, 90), larger),
    ):
        yield from _rows(name, manifest, aims, folders)
    yield from _whole_answers(deep)


def _whole_answers(manifest):
    """A search that ran out of budget would be quick for the wrong reason."""
    command, output = (
        [AGENT_GRAPH, "-m", manifest, "--format", "json"],
        manifest.with_name("output"),
    )
    for work, words in (
        ("check", ["check"]),
        ("test --coverage", ["test", manifest.with_name("case.yaml"), "--coverage"]),
    ):
        process([*command, *words], output)()
        result = json.loads(output.read_bytes())
        undecided = [
            each for each in result.get("findings", ()) if each["code"] == "analysis-incomplete"
        ]
        undecided += result.get("coverage", {}).get("unknown", ())
        measured = (
            f"{peak_megabytes([*command, *words]):.0f} MB of memory,"
            f" {output.stat().st_size / 1e6:.1f} MB of JSON, {len(undecided)} undecided"
        )
        yield Row(f"Subgraphs 90 deep: {work}", measured, aim="none undecided")


def _rows(name, manifest, aims, folders):
    folder, command = manifest.parent, [AGENT_GRAPH, "-m", manifest]
    claim = {
        "name": "it ends well",
        "when": {"status": "complete"},
        "then": {"reached": "main/done"},
    }
    never = {"name": "it never ends", "never": {"status": "complete"}}
    providers.write_file(
        folder, "properties", "properties", graph="main", properties=[claim, never]
    )
    case = {
        "name": "start",
        "graph": "main",
        "entry": "default",
        "expect": {"statusCode": "actionable"},
    }
    providers.write_file(folder, "case", "test", **case)

    def generate():
        output = folder / f"generated-{next(folders)}"
        process([*command, "test", output, "--generate", output])()

    calls = {
        "check": process([*command, "check"]),
        "verify": process([*command, "verify", folder / "properties.yaml"], status=1),
        "diff": process([*command, "diff", _with_an_early_guard(manifest)], status=1),
        "test --coverage": process([*command, "test", folder / "case.yaml", "--coverage"]),
        "test --generate": generate,
    }
    timed = process([*command, "validate"]), *map(calls.get, aims)
    validate, *times = best_times(*timed, clock=processor_time)
    for (work, aim), seconds in zip(aims.items(), times, strict=True):
        yield Row(
            f"{name}: {work}", f"{seconds:.1f} s", f"{seconds / validate:.1f} of validate", aim
        )


def _with_an_early_guard(manifest):
    """A copy with one new guard, on an action a third of the way through the definitions."""
    folder = shutil.copytree(manifest.parent, f"{manifest.parent}-later")
    files = read_document(manifest).value["graphs"]
    graph = read_document(file := Path(folder, files[len(files) // 3])).value
    actions = [node for node in graph["nodes"] if node["kind"] == "action"]
    actions[len(actions) // 3]["requiresFacts"] = [{"path": "guard", "exists": True}]
    file.write_text(yaml_text(graph))
    return Path(folder, manifest.name)
