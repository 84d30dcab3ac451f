"""What the store asks of a database, and the connections that its threads share.

Statements take `?` for a value. `{now}` is the database's clock, and `{lock}` or `{lock_or_skip}`
ends a query that takes a row of `runs` for the transaction.
"""

import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ClassVar, Protocol, TypeVar
from weakref import WeakSet

from agent_graph.core.errors import AgentGraphError

FORMAT = 1
LOCK_SECONDS = 30
_MOST_CONNECTIONS = 10

Values = tuple[Any, ...]
Statement = tuple[str, Values]
Answer = TypeVar("Answer")


class Reader(Protocol):
    def query(self, sql: str, /, *values: Any) -> list[Values]: ...


class Connection(Reader, Protocol):
    def insert_run(self, sql: str, values: Values) -> int | None:
        """The new row's `number`, or None if the statement added no row."""

    def write(self, statements: Sequence[Statement]) -> None:
        """No two may touch the same row, since they may be carried out at once."""

    def begin(self) -> None: ...
    def commit(self) -> None: ...
    def rollback(self) -> None: ...
    def close(self) -> None: ...

    @property
    def is_broken(self) -> bool: ...


class Database(ABC):
    """`name` is fit to show: it has no password."""

    DRIVER_ERROR: ClassVar[type[Exception]]
    LOOKAHEAD: ClassVar[int]  # how many offers a claim looks at, since others may be locked

    def __init__(self, name: str) -> None:
        self.name = name
        self._idle: list[Connection] = []
        self.is_known_to_exist = False
        self._renew_locks()
        _OPEN.add(self)

    def query(self, sql: str, /, *values: Any) -> list[Values]:
        """Read, outside any transaction."""
        return self._using(lambda each: each.query(sql, *values), commits=False)

    def transact(self, work: Callable[[Connection], Answer]) -> Answer:
        """Once it returns, the work's changes are on disk. If the work raises, none is.

        The work may be begun more than once.
        """
        with self._turn_to_write():
            return self._using(work, commits=True)

    def create(self) -> None:
        """Make the store, unless it is there. Several processes may do so at once."""
        if not self.is_known_to_exist:
            try:
                self._create()
            except self.DRIVER_ERROR as error:
                raise self._error_for(error) from None
            self.is_known_to_exist = True

    def require(self) -> None:
        """Raise now if there is no store, and not once a stream is read."""
        self.query("SELECT 1")

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _using(self, work: Callable[[Connection], Answer], *, commits: bool) -> Answer:
        self._slots.get()
        try:
            connection, answer = self._answering(work, begins=commits)
            try:
                if commits:
                    connection.commit()
            except BaseException:
                self._put_back(connection)
                raise
            self._idle.append(connection)
            return answer
        except self.DRIVER_ERROR as error:
            raise self._error_for(error) from None  # the driver's own text may hold a password
        finally:
            self._slots.put(None)

    def _answering(
        self, work: Callable[[Connection], Answer], *, begins: bool
    ) -> tuple[Connection, Answer]:
        """An idle connection may have been cut, by a restart say. Then the next is tried."""
        while True:
            try:
                connection, was_idle = self._idle.pop(), True
            except IndexError:
                connection, was_idle = self._connect(), False
            try:
                if begins:
                    connection.begin()
                return connection, work(connection)
            except BaseException as error:
                is_cut = isinstance(error, self.DRIVER_ERROR) and connection.is_broken
                self._put_back(connection)
                if not (was_idle and is_cut):
                    raise

    def _connect(self) -> Connection:
        connection = self._opened()
        try:
            if not self._has_store(connection):
                raise self._missing()
        except BaseException:
            connection.close()
            raise
        return connection

    def _put_back(self, connection: Connection) -> None:
        try:
            connection.rollback()
        except self.DRIVER_ERROR:
            connection.close()
        else:
            self._idle.append(connection)

    def _require_format(self, found: Sequence[Values]) -> None:
        if list(found) != [(FORMAT,)]:
            is_newer = found and isinstance(found[0][0], int) and found[0][0] > FORMAT
            cause = (
                "is a store of a newer release; upgrade agent-graph" if is_newer else "is damaged"
            )
            raise AgentGraphError("store-invalid", f"{self.name} {cause}")

    def _missing(self) -> AgentGraphError:
        message = (
            f"there is no store at {self.name}; run start, runs import or token create makes one"
        )
        return AgentGraphError("store-missing", message)

    def _renew_locks(self) -> None:
        self._slots = SimpleQueue[None]()  # a semaphore, and quicker than the standard one
        for _ in range(_MOST_CONNECTIONS):
            self._slots.put(None)

    @abstractmethod
    def _turn_to_write(self) -> AbstractContextManager[object]: ...

    @abstractmethod
    def _opened(self) -> Connection: ...

    @abstractmethod
    def _has_store(self, connection: Reader) -> bool:
        """False if nothing is there yet. It refuses anything but a store of this format."""

    @abstractmethod
    def _create(self) -> None: ...

    @abstractmethod
    def _error_for(self, error: Any) -> AgentGraphError: ...


def schema(**words: str) -> str:
    text = Path(__file__).with_name("schema.sql").read_text("utf-8")
    return text.format(signing_key=secrets.token_hex(32), **words)


def storable(text: str) -> str:
    """Text for a column. No database takes both NUL and lone surrogates, so they are spelt out."""
    if text.isprintable():
        return text
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def marks(values: Sequence[object]) -> str:
    """A `?` for each value."""
    return ", ".join("?" * len(values))


_OPEN = WeakSet[Database]()


def _close_all() -> None:
    for database in list(_OPEN):
        database.close()


def _renew_all() -> None:
    for database in list(_OPEN):
        database._renew_locks()


# A connection that crosses a fork is shared with the parent, and can corrupt a SQLite file.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all, after_in_child=_renew_all)
