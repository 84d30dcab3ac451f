"""Fill the store in AGENT_GRAPH_STORE with Runs at every stage: python fill.py"""

from pathlib import Path

from worker import work_through

import agent_graph

migrate = agent_graph.load(Path(__file__).with_name("provider.yaml")).graph("migrate")


def decide(store, count, outcome, reason):
    for run in store.list(waiting=True, limit=count).runs:
        gate = run.offered[0].node
        store.run(run.id).step(gate, outcome, by="reviewer", detail={"reason": reason})
    work_through(store, "worker-2")


def start(store, numbers):
    for number in numbers:
        facts = {"table": f"table_{number}", "replica": {"fresh": number % 9 != 0}}
        store.start(migrate, id=f"pr-{number}", facts=facts, by="ci")


with agent_graph.Store() as store:
    start(store, range(1, 31))
    work_through(store, "worker-1")
    decide(store, 3, "failed", "This locks the table.")
    decide(store, 45, "completed", "Safe to run.")
    decide(store, 15, "completed", "The change window is open.")
    start(store, range(31, 55))
    work_through(store, "worker-1")
    start(store, range(55, 61))
