"""What the searches cost, as whole processes, beside `validate` of the same Provider."""

import shutil
from itertools import count
from pathlib import Path

from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.yaml_writer import yaml_text
from benchmarks import providers
from benchmarks.timing import AGENT_GRAPH, Row, best_times, process


def proofs(bench):
    scratch, folders = bench.scratch, count()
    long_chain, chain = providers.write_chain(scratch, 5_000), providers.write_chain(scratch, 1_000)
    yield from _rows(
        "a chain of 5,000", long_chain, {"check": "4 at most", "verify": "", "diff": ""}, folders
    )
    yield from _rows("a chain of 1,000", chain, {"test --coverage": "15 at most"}, folders)
    every = dict.fromkeys(["check", "verify", "diff", "test --coverage", "test --generate"], "")
    for name, manifest in (
        ("a chain of 100", providers.write_chain(scratch, 100)),
        ("25 lanes (103 nodes)", providers.write_lanes(scratch, 25)),
        ("Subgraphs 6 deep (252 nodes)", providers.write_nested(scratch, 6)),
    ):
        yield from _rows(name, manifest, every, folders)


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
        "diff": process(
            [*command, "diff", _with_the_last_step_guarded(manifest), "main"], status=1
        ),
        "test --coverage": process([*command, "test", folder / "case.yaml", "--coverage"]),
        "test --generate": generate,
    }
    validate, *times = best_times(process([*command, "validate"]), *map(calls.get, aims))
    for (work, aim), seconds in zip(aims.items(), times, strict=True):
        yield Row(
            f"{name}: {work}", f"{seconds:.1f} s", f"{seconds / validate:.1f} of validate", aim
        )


def _with_the_last_step_guarded(manifest):
    folder = shutil.copytree(manifest.parent, f"{manifest.parent}-later")
    graph = read_document(Path(folder, "main.yaml")).value
    graph["nodes"][-2]["requiresFacts"] = [{"path": "guard", "exists": True}]
    Path(folder, "main.yaml").write_text(yaml_text(graph))
    return Path(folder, manifest.name)
