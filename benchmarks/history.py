"""How the time of a Run's timeline grows with its events, and what its page costs."""

import json

import agent_graph
from benchmarks import providers
from benchmarks.timing import AGENT_GRAPH, Row, best_times, process


def history(bench):
    manifest = providers.write_chain(bench.scratch, 32)
    run, files = agent_graph.Run.start(agent_graph.load(manifest).graph("main"), history=True), []
    for number in range(2, 10_001):
        if number % 2:
            run = run.record(f"main/n{number % 32}", "partial")
        else:
            run = run.update_facts(providers.chain_state(32, number % 33)["facts"])
        if number in (1_000, 10_000):
            files.append(bench.scratch / f"run-{number}.json")
            files[-1].write_text(json.dumps(run.to_dict()))
    command = [AGENT_GRAPH, "-m", manifest]
    timelines = [process([*command, "run", "timeline", "--state", file]) for file in files]
    page = process([*command, "explain", "--state", files[0], "--html", "-"])
    few, many, drawn = best_times(*timelines, page)
    name = "run timeline of 1,000 and 10,000 events, whole process"
    yield Row(name, f"{few:.1f} s and {many:.1f} s", f"{many / few:.1f}", "linear")
    name = "the page of those 1,000 events, against their timeline"
    yield Row(name, f"{drawn:.1f} s", f"{drawn / few:.1f}", "under 3")
