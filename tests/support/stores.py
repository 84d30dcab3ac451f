"""A small Provider for a store's tests, and ways to look behind a store's interface."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from tests.support.providers import (
    action,
    action_file,
    edge,
    exists,
    gate,
    graph,
    repeat,
    terminal,
)

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def at(seconds):
    return LONG_AGO + timedelta(seconds=seconds)


def release(provider, *more_work, **policies):
    """`write` makes a digest, a person reviews it or sends it back, and `deploy` is one-off."""
    nodes = [
        action("write", satisfiedBy=exists("sha")),
        *more_work,
        gate("review"),
        action("deploy", "external"),
        terminal(),
    ]
    names = [node["id"] for node in nodes]
    edges = [*map(edge, names[:-1], names[1:]), repeat("review", "write", "failed")]
    policy = {"schema": "agent-graph.policy.v1"}
    policy["nodes"] = {f"main/{name}": fields for name, fields in policies.items()}
    handled = {
        f"{effect}.json": action_file(effect, effect, runner="host", handler=f"do.{effect}")
        for effect in ("write", "external")
    }
    return provider(graph(nodes, edges), files={"provider.policy.yaml": policy, **handled})


def to_review(store, main, id, **sending):
    store.start(main, id=id, **sending)
    return store.run(id).step("main/write", "completed", patch={"sha": "a"}, **sending)


def to_deploy(store, main, id, **sending):
    to_review(store, main, id, **sending)
    return store.run(id).step("main/review", "completed", **sending)


def to_the_end(store, main, id, **sending):
    to_deploy(store, main, id, **sending)
    return store.run(id).step("main/deploy", "completed", **sending)


def ids(page):
    return [run.id for run in page.runs]


def sql(address, statement):
    """Its rows, from a connection that is not the store's."""
    if "://" in address:
        import psycopg

        connection = psycopg.connect(address)
    else:
        connection = sqlite3.connect(address)
    with closing(connection):
        cursor = connection.execute(statement)
        rows = cursor.fetchall() if cursor.description else []
        connection.commit()
        return rows
