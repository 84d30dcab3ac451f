"""A store in one SQLite file. One transaction writes at a time, so no row needs a lock."""

import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.inputs import note_input
from agent_graph.store.databases.database import (
    LOCK_SECONDS,
    Database,
    Reader,
    Statement,
    Values,
    schema,
)

_NO_STORE = sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR
# 1970 began on the Julian day 2440587.5.
_NOW = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)"


class Sqlite(Database):
    DRIVER_ERROR = sqlite3.Error
    LOOKAHEAD = 1

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path

    def require(self) -> None:
        """A file is also an input of the command, which no output may replace or expose."""
        super().require()
        note_input(self._path, holds_states=True)

    def _renew_locks(self) -> None:
        super()._renew_locks()
        self._writing = threading.Lock()

    def _turn_to_write(self) -> AbstractContextManager[object]:
        """SQLite waits for a lock by sleeping, so this process's threads queue here instead."""
        return self._writing

    def _create(self) -> None:
        with os_errors("store-unavailable", f"create {self.name}"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its other files the same access
                Path(os.path.realpath(self._path)).touch(0o600, exist_ok=False)
        with closing(self._opened()) as connection:
            if self._has_store(connection):
                return
            # A step writes a few small rows, and the log takes the whole page of each.
            connection.query("PRAGMA page_size = 2048")
            _use_write_ahead_log(connection)
            connection.begin()
            if not self._has_store(connection):
                text = schema(serial="INTEGER", bytes="BLOB", clustered="WITHOUT ROWID")
                for statement in text.split(";\n"):
                    connection.query(statement)
            connection.commit()

    def _opened(self) -> "_Connection":
        if not os.path.exists(self._path):
            raise self._missing()
        if not os.path.isfile(self._path):
            raise AgentGraphError("store-invalid", f"{self.name} is not a file, so it is no store")
        note_input(self._path, holds_states=True)
        return _Connection(self._path)

    def _has_store(self, connection: Reader) -> bool:
        if not (tables := connection.query("SELECT name FROM sqlite_master")):
            return False
        if ("agent_graph_store",) not in tables:
            message = f"{self.name} is another program's database; give the store a file of its own"
            raise AgentGraphError("store-invalid", message)
        self._require_format(connection.query("SELECT format FROM agent_graph_store"))
        return True

    def _error_for(self, error: Any) -> AgentGraphError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _NO_STORE:
            return AgentGraphError(
                "store-invalid", f"{self.name} is no store, or is damaged: {error}"
            )
        cause = str(error)
        if code == sqlite3.SQLITE_BUSY:
            cause = f"another process has kept it locked for {LOCK_SECONDS} seconds"
        if code == sqlite3.SQLITE_IOERR:
            cause += "; is the disk full?"
        return AgentGraphError("store-unavailable", f"cannot use {self.name}: {cause}")


class _Connection:
    is_broken = False

    def __init__(self, path: Path) -> None:
        self._sqlite = sqlite3.connect(
            f"{path.as_uri()}?mode=rw",
            LOCK_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        self._execute = self._sqlite.cursor().execute
        try:
            self._execute("PRAGMA synchronous = FULL")
            # The log grows to 4 MB between checkpoints, as it does with pages of the usual size.
            self._execute("PRAGMA wal_autocheckpoint = 2000")
            # On macOS, a plain fsync stops at the drive's cache.
            self._execute("PRAGMA fullfsync = ON")
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, /, *values: Any) -> list[Values]:
        return self._execute(_in_dialect(sql), values).fetchall()

    def insert_run(self, sql: str, values: Values) -> int | None:
        cursor = self._execute(sql, values)
        return cursor.lastrowid if cursor.rowcount else None

    def write(self, statements: Sequence[Statement]) -> None:
        for sql, values in statements:
            self._execute(sql, values)

    def begin(self) -> None:
        self._execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._execute("COMMIT")  # the method of that name would parse it each time

    def rollback(self) -> None:
        self._sqlite.rollback()

    def close(self) -> None:
        self._sqlite.close()


@lru_cache(maxsize=256)
def _in_dialect(sql: str) -> str:
    return sql.format(now=_NOW, lock="", lock_or_skip="")


def _use_write_ahead_log(connection: _Connection) -> None:
    """If two processes switch at once, SQLite refuses one of them without waiting."""
    end = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            connection.query("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > end:
                raise
        time.sleep(0.01)
