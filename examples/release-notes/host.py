"""A host that drives the release-notes Provider from its start to `complete`."""

import tempfile
from pathlib import Path

import agent_graph

provider = agent_graph.load(Path(__file__).parent / "provider.yaml")
notes = provider.graph("notes")

TRACKER = {"open": ["Import is slow"], "closed": ["Export lost accents"]}
HANDLERS = {
    "tracker.search": lambda query: TRACKER[query["status"]],
    "notes.write": lambda: print("  wrote the notes"),
    "notes.announce": lambda: print("  announced them"),
}


def read(location, workspace):
    """Get a Resource's content, and return the receipt that says so."""
    if location.protocol == "host-action":
        request = location.materialize
        content = HANDLERS[request["handler"]](request["input"]["value"])
        result = {
            "schema": "agent-graph.host-action-result.v1",
            "handler": request["handler"],
            "input_digest": agent_graph.host_input_digest(location),
            "output": {"schema": request["output_schema"], "inline": content},
            "receipt": {"adapter": "example-host", "adapter_version": "1.0.0"},
        }
        receipt = agent_graph.accept_host_result(location, result)
    else:
        if location.protocol == "graph-action":
            location = provider.materialize(
                location.id, cache=workspace, revision=location.revision, workspace=workspace
            )
        content = location.file_path.read_text()
        receipt = agent_graph.ReadReceipt(location.id, location.digest, location.revision)
    print(f"  read {location.id} ({location.protocol}): {str(content).splitlines()[-1]}")
    return receipt


def drive(workspace):
    run = agent_graph.RunFile(workspace / "run.json")
    state = run.start(notes, workspace=workspace, authorities=["notes.announce"]).state()
    while (evaluation := notes.evaluate(state)).status_code == "actionable":
        route = notes.route(state, workspace=workspace)
        print(route.node)
        receipts = [read(location, workspace) for location in route.resources.required]
        route = notes.route(state, revision=route.revision, workspace=workspace, receipts=receipts)
        assert all(location.read_state == "current" for location in route.resources.required)
        if route.gate:
            print(f"  {route.gate.prompt} Yes, by authority {route.gate.authority}")
        else:
            HANDLERS[route.action.handler]()
        state = run.record(route.after_action.record_node, "completed").state()
    print(evaluation.status_code)


with tempfile.TemporaryDirectory() as folder:
    drive(Path(folder))
