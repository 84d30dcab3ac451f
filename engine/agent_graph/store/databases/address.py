"""Telling a SQLite file's path from a PostgreSQL URL. No message repeats what may be a password."""

import os
import re
from importlib.util import find_spec

from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.store.databases.database import Database

VARIABLE = "AGENT_GRAPH_STORE"

_POSTGRES = re.compile("postgres(ql)?://", re.IGNORECASE)
_OTHER_ADDRESS = re.compile(r"^[a-z][a-z0-9+:.-]+:/|\bpassword *=", re.IGNORECASE)


def database_at(address: PathLike | None) -> Database:
    """It is not opened yet."""
    address = os.environ.get(VARIABLE, "") if address is None else address
    require_type(str | os.PathLike, "a path or a URL", store=address)
    if not (text := os.fspath(address)).strip():
        raise AgentGraphError("usage-invalid", f"say which store, by --store or {VARIABLE}")
    if scheme := _POSTGRES.match(text.strip()):
        if not find_spec("psycopg"):
            message = "PostgreSQL needs psycopg: pip install 'agent-graph-rules[postgres]'"
            raise AgentGraphError("postgres-missing", message)
        from agent_graph.store.databases.postgres import Postgres

        return Postgres(f"postgresql://{text.strip()[scheme.end() :]}")
    if _OTHER_ADDRESS.search(text.strip()):
        message = "a store is the plain path of a SQLite file, or a URL that starts postgresql://"
        raise AgentGraphError("store-invalid", message)
    from agent_graph.store.databases.sqlite import Sqlite

    return Sqlite(absolute(address))
