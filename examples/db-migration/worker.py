"""A worker for the store in AGENT_GRAPH_STORE: python worker.py NAME

It stops once there has been no work for a second. Its handlers only pretend; host.py has real ones.
"""

import hashlib
import sys

import agent_graph


def write(work):
    verb = "DROP COLUMN" if work.id.endswith("7") and work.claim.attempt == 1 else "ADD COLUMN"
    sql = f"ALTER TABLE {work.facts['table']} {verb} email"
    digest = hashlib.sha256(sql.encode()).hexdigest()[:12]
    return "completed", {"migration": {"sql": sql, "digest": digest}}


def lint(work):
    problems = work.facts["migration"]["sql"].count("DROP")
    return "failed" if problems else "completed", {"lint": {"problems": problems}}


def rehearse(work):
    return "completed", {"rehearsal": {"status": "passed"}}


def roll_out(work):
    """A real one gives the database `work.claim.idempotency_key`."""
    return "completed", {}


HANDLERS = {
    "migration.write": write,
    "migration.lint": lint,
    "migration.rehearse": rehearse,
    "migration.snapshot": roll_out,
    "migration.apply": roll_out,
    "migration.restore": roll_out,
}


def work_through(store, name, wait=0):
    while work := store.claim(by=name, handlers=HANDLERS, wait=wait):
        outcome, patch = HANDLERS[work.route.action.handler](work)
        try:
            store.run(work.id).step(work.claim.node, outcome, patch=patch, claim=work.claim.number)
        except agent_graph.AgentGraphError as error:
            if error.code != "claim-stale":  # it was about an earlier draft, so it is dropped
                raise


if __name__ == "__main__":
    with agent_graph.Store() as store:
        work_through(store, sys.argv[1], wait=1)
