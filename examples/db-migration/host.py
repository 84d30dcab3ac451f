"""Two workers share one Run through claims: python host.py run.json

The handlers stand in for real work. The first draft fails its lint, so there is a second lap.
"""

import sys
import time
from multiprocessing import Process
from pathlib import Path

import agent_graph

MANIFEST = Path(__file__).with_name("provider.yaml")


def handle(claim, facts):
    """Do a node's work, and give its outcome and the evidence of it."""
    time.sleep(0.1)
    match claim.route.node:
        case "write":
            return "completed", {"migration": {"digest": f"draft-{claim.attempt}"}}
        case "lint" if facts["migration"]["digest"] == "draft-1":
            return "failed", {"lint": {"problems": 2}}
        case "lint":
            return "completed", {"lint": {"problems": 0}}
        case "rehearse":
            return "completed", {"rehearsal": {"status": "passed"}}
    return "completed", {}


def work(name, path):
    provider, file = agent_graph.load(MANIFEST), agent_graph.RunFile(path)
    while True:
        run, claim = file.claim(provider, by=name, lease=60)
        if claim:
            outcome, patch = handle(claim, run.facts)
            try:
                file.step(provider, claim.node, outcome, patch=patch, claim=claim.number)
            except agent_graph.AgentGraphError as error:
                if error.code != "claim-stale":
                    raise
                outcome = "is dropped: it was about an earlier draft"
            print(name, claim.node, outcome, flush=True)
        elif run.evaluate(provider).status_code == "actionable":
            time.sleep(0.05)  # the other worker holds all that is offered
        else:
            return


def main(path):
    provider, file = agent_graph.load(MANIFEST), agent_graph.RunFile(path)
    facts, authorities = {"replica": {"fresh": True}}, ["db.production"]
    run = file.start(provider.graph("migrate"), facts=facts, authorities=authorities, history=True)
    while (status := run.status(provider)).route:
        if status.evaluation.status_code == "waiting-user":
            print("a person approves:", status.route.gate.prompt, flush=True)
            key, revision = status.route.after_action.record_node, status.evaluation.revision
            file.step(provider, key, "completed", revision=revision, by="reviewer")
        workers = [Process(target=work, args=(f"worker-{n}", path)) for n in (1, 2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode for worker in workers):
            sys.exit("a worker failed")
        run = file.read()
    print("the Run is", status.evaluation.status_code, status.evaluation.outcome)


if __name__ == "__main__":
    main(sys.argv[1])
