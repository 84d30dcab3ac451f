"""A store in PostgreSQL. A transaction locks the row of its Run, and goes by the server's clock."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from agent_graph.core.errors import AgentGraphError
from agent_graph.store.databases.database import (
    LOCK_SECONDS,
    Database,
    Reader,
    Statement,
    Values,
    schema,
)

_CREATING = 0x6167_656E_7467_7261  # the advisory lock of those who make a store: "agentgra"
_MOST_AT_ONCE = 12  # statements

_SETTINGS = f"""
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '{LOCK_SECONDS}s';
    -- A worker that freezes, or loses its network, must not hold a Run for ever.
    SET idle_in_transaction_session_timeout = '{LOCK_SECONDS}s';
    -- A plan that is made while a table is small is kept, and would scan it once it is large.
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_incremental_sort = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
"""


class Postgres(Database):
    DRIVER_ERROR = psycopg.Error
    LOOKAHEAD = 32

    def __init__(self, url: str) -> None:
        try:
            self._parameters = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            raise _unreadable_url() from None
        host, port, database = (
            self._parameters.get(each, "") for each in ("host", "port", "dbname")
        )
        # With a bare @ or / in the password, a part of it is taken for one of those.
        if "@" in f"{host}{port}{database}" or not re.fullmatch("[0-9,]*", str(port)):
            raise _unreadable_url()
        super().__init__(f"postgresql://{host}{':' if port else ''}{port}/{database}")

    def _turn_to_write(self) -> AbstractContextManager[object]:
        return nullcontext()

    def _create(self) -> None:
        with closing(self._opened()) as connection:
            if self._has_store(connection):
                return
            connection.query("SELECT pg_advisory_lock(?)", _CREATING)  # until the connection closes
            if not self._has_store(connection):
                serial = "BIGINT GENERATED ALWAYS AS IDENTITY"
                connection.run_script(schema(serial=serial, bytes="BYTEA", clustered=""))

    def _opened(self) -> "_Connection":
        defaults = {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": 10}
        return _Connection({**defaults, **self._parameters, "client_encoding": "UTF8"})

    def _has_store(self, connection: Reader) -> bool:
        if connection.query("SELECT to_regclass('agent_graph_store') IS NULL")[0][0]:
            return False
        self._require_format(connection.query("SELECT format FROM agent_graph_store"))
        return True

    def _error_for(self, error: Any) -> AgentGraphError:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        if isinstance(error, errors.DuplicateTable):
            advice = "give the store a database or a schema of its own"
            return AgentGraphError("store-invalid", f"in {self.name}, {cause}; {advice}")
        if isinstance(error, errors.UndefinedTable | errors.UndefinedColumn):
            return AgentGraphError("store-invalid", f"{self.name} is damaged: {cause}")
        return AgentGraphError("store-unavailable", f"cannot use {self.name}: {cause}")


class _Connection:
    """A transaction is pipelined: BEGIN goes with its first query, and its writes with COMMIT."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._postgres = psycopg.connect(
            autocommit=True, fallback_application_name="agent-graph", **parameters
        )
        self._cursor = psycopg.RawCursor(self._postgres)
        self._pipeline: psycopg.Pipeline | None = None
        self._pipelining = ExitStack()
        self.run_script(_SETTINGS)

    @property
    def is_broken(self) -> bool:
        return self._postgres.broken

    def run_script(self, sql: str) -> None:
        """Its statements are one transaction."""
        self._cursor.execute(sql.encode())

    def query(self, sql: str, /, *values: Any) -> list[Values]:
        cursor = self._cursor.execute(_in_dialect(sql), values)
        if self._pipeline:  # a mere flush would not start the timeout of an idle transaction
            self._pipeline.sync()
        return cursor.fetchall() if cursor.rownumber is not None else []

    def insert_run(self, sql: str, values: Values) -> int | None:
        rows = self.query(f"{sql} RETURNING number", *values)
        return rows[0][0] if rows else None

    def write(self, statements: Sequence[Statement]) -> None:
        """They go as one statement, since a round trip costs more than any of them."""
        for start in range(0, len(statements), _MOST_AT_ONCE):
            texts, values = zip(*statements[start : start + _MOST_AT_ONCE], strict=True)
            self._cursor.execute(_as_one(texts), [each for some in values for each in some])

    def begin(self) -> None:
        self._pipeline = self._pipelining.enter_context(self._postgres.pipeline())
        self._cursor.execute(b"BEGIN")

    def commit(self) -> None:
        self._cursor.execute(b"COMMIT")
        self._end_pipeline()

    def rollback(self) -> None:
        self._end_pipeline()
        self._postgres.rollback()

    def close(self) -> None:
        self._postgres.close()

    def _end_pipeline(self) -> None:
        self._pipeline = None
        self._pipelining.close()


@lru_cache(maxsize=256)
def _in_dialect(sql: str) -> bytes:
    numbers = count(1)
    spelt = sql.format(
        now="(extract(epoch FROM clock_timestamp()) * 1000 - 0.5)::bigint",
        lock="FOR UPDATE OF runs",
        lock_or_skip="FOR UPDATE OF runs SKIP LOCKED",
    )
    return re.sub(r"\?", lambda _: f"${next(numbers)}", spelt).encode()


@lru_cache(maxsize=256)
def _as_one(texts: tuple[str, ...]) -> bytes:
    *others, last = texts
    parts = ", ".join(f"part{at} AS ({text})" for at, text in enumerate(others))
    return _in_dialect(f"WITH {parts} {last}" if others else last)


def _unreadable_url() -> AgentGraphError:
    message = (
        "the store's URL cannot be read; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and"
        " percent-encode any @, /, ? or % in the password"
    )
    return AgentGraphError("store-invalid", message)
