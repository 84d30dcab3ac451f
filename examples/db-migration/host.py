"""Two workers migrate SQLite databases through one Run: python host.py run.json

The first draft fails its lint, so there is a second lap. The worker that migrates production is
killed before it can report, and the migration still runs only once.
"""

import hashlib
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from multiprocessing import Process
from pathlib import Path

import agent_graph

MANIFEST = Path(__file__).with_name("provider.yaml")
DRAFTS = [
    "DROP TABLE users; CREATE TABLE users (name, email);",
    "ALTER TABLE users ADD COLUMN email TEXT;",
]


def database_of(claim, folder):
    return folder / ("production.db" if "production>" in claim.node else "staging.db")


def migrate(database, sql, key):
    """The claim's key is committed with the change, so the database can tell if it happened."""
    with closing(sqlite3.connect(database)) as connection:
        try:
            connection.executescript(f"BEGIN; {sql}")
            connection.execute("INSERT INTO migrations VALUES (?)", [key])
        except sqlite3.Error:
            return "failed"
        connection.commit()
    return "completed"


def has_migrated(database, key):
    with closing(sqlite3.connect(database)) as connection:
        return bool(connection.execute("SELECT 1 FROM migrations WHERE key = ?", [key]).fetchone())


def handle(claim, facts, folder):
    """Do a node's work, and give its outcome and the evidence of it."""
    sql, database = facts.get("migration", {}).get("sql"), database_of(claim, folder)
    match claim.route.node:
        case "write":
            sql = DRAFTS[min(claim.attempt, len(DRAFTS)) - 1]
            digest = hashlib.sha256(sql.encode()).hexdigest()
            return "completed", {"migration": {"sql": sql, "digest": digest}}
        case "lint":
            problems = sql.count("DROP TABLE")
            return "failed" if problems else "completed", {"lint": {"problems": problems}}
        case "rehearse":
            replica = shutil.copy(folder / "production.db", folder / f"replica-{claim.number}.db")
            outcome = migrate(replica, sql, claim.idempotency_key)
            return outcome, {
                "rehearsal": {"status": "passed" if outcome == "completed" else "failed"}
            }
        case "snapshot":
            shutil.copy(database, database.with_suffix(".snapshot"))
        case "apply":
            return migrate(database, sql, claim.idempotency_key), {}
        case "restore":
            shutil.copy(database.with_suffix(".snapshot"), database)
    return "completed", {}


def work(name, path, folder):
    provider, file = agent_graph.load(MANIFEST), agent_graph.RunFile(path)
    while True:
        run, claim = file.claim(provider, by=name, lease=60)
        if not claim:
            return
        outcome, patch = handle(claim, run.facts, folder)
        if claim.node == "migrate/production>rollout/apply":
            os.kill(os.getpid(), signal.SIGKILL)  # at the worst moment: done, and not reported
        try:
            file.step(provider, claim.node, outcome, patch=patch, claim=claim.number)
        except agent_graph.AgentGraphError as error:
            if error.code != "claim-stale":
                raise
            outcome = "is dropped: it was about an earlier draft"
        print(name, claim.node, outcome, flush=True)


def settle(provider, file, claim, folder):
    """Deal with a dead worker's claim. With no host to do so, the end of its lease would."""
    if not claim.node.endswith("/apply"):
        file.release(claim.number)
        return
    happened = has_migrated(database_of(claim, folder), claim.idempotency_key)
    outcome = "completed" if happened else "failed"
    print(f"{claim.by} died in {claim.node}; the database shows that it {outcome}", flush=True)
    file.step(provider, claim.node, outcome, claim=claim.number, by="host")


def create_databases(folder):
    folder.mkdir()
    for name in ("staging.db", "production.db"):
        with closing(sqlite3.connect(folder / name)) as connection:
            connection.executescript("CREATE TABLE users (name); CREATE TABLE migrations (key);")


def main(path):
    provider, file = agent_graph.load(MANIFEST), agent_graph.RunFile(path)
    facts, authorities = {"replica": {"fresh": True}}, ["db.production"]
    file.start(provider.graph("migrate"), facts=facts, authorities=authorities, history=True)
    create_databases(folder := path.with_suffix(".databases"))
    while (status := file.read().status(provider)).route:
        if status.evaluation.status_code == "waiting-user":
            print("a person approves:", status.route.gate.prompt, flush=True)
            key, revision = status.route.after_action.record_node, status.evaluation.revision
            file.step(provider, key, "completed", revision=revision, by="reviewer")
        workers = [Process(target=work, args=(f"worker-{n}", path, folder)) for n in (1, 2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode > 0 for worker in workers):
            sys.exit("a worker failed")
        for claim in file.read().status(provider).claims:
            settle(provider, file, claim, folder)
    print("the Run is", status.evaluation.status_code, status.evaluation.outcome)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
