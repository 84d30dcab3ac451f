"""The tokens by which people and programs are known to the service. Only a digest is stored."""

import secrets
from hashlib import sha256
from typing import get_args

from agent_graph.core.errors import AgentGraphError, require_type, unknown_name
from agent_graph.records.store import Role, TokenHolder
from agent_graph.store.databases.database import Connection, Database, storable
from agent_graph.store.keeping.times import time_text

_LONGEST_NAME = 200


class Tokens:
    """A store's tokens. Get it from `Store.tokens`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: Role) -> str:
        """A new token for this name. It cannot be shown again. The store is made if need be."""
        require_type(str, "text", name=name, role=role)
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
            message = (
                f"a name has from 1 to {_LONGEST_NAME} printable characters,"
                " with no space at either end"
            )
            raise AgentGraphError("option-invalid", message)
        if role not in (roles := get_args(Role)):
            raise unknown_name(
                "option-invalid", f"a role is one of {', '.join(roles)}", role, roles
            )
        token = f"agt_{secrets.token_urlsafe(32)}"
        digest = _digest(self.session_key(token))

        def insert(connection: Connection) -> None:
            sql = "INSERT INTO tokens VALUES (?, ?, ?, {now}) ON CONFLICT DO NOTHING"
            connection.query(sql, name, role, digest)
            if not connection.query("SELECT 1 FROM tokens WHERE digest = ?", digest):
                message = f'"{name}" has a token already; revoke that one first'
                raise AgentGraphError("token-exists", message)

        self._database.create()
        self._database.transact(insert)
        return token

    def holders(self) -> tuple[TokenHolder, ...]:
        """Everybody who has a token, by name."""
        return tuple(sorted(self._holders("1 = 1"), key=lambda each: each.name))

    def holder(self, token: str) -> TokenHolder | None:
        """Whose token this is. None if it is nobody's, or has been revoked."""
        return self.holder_of_session(self.session_key(token))

    def holder_of_session(self, key: str) -> TokenHolder | None:
        """Whose token has this `session_key`."""
        return next(iter(self._holders("digest = ?", _digest(key))), None)

    @staticmethod
    def session_key(token: str) -> str:
        """What a cookie may hold. It does not give the token, and the store does not give it."""
        return _digest(token)

    def signing_key(self) -> str:
        """A secret that all who serve this store share."""
        return str(self._database.query("SELECT signing_key FROM agent_graph_store")[0][0])

    def revoke(self, name: str) -> None:
        """The token of this name fails from now on."""
        require_type(str, "text", name=name)

        def delete(connection: Connection) -> None:
            if not connection.query("SELECT 1 FROM tokens WHERE name = ?", storable(name)):
                raise AgentGraphError("token-missing", f'"{name}" has no token')
            connection.query("DELETE FROM tokens WHERE name = ?", storable(name))

        self._database.transact(delete)

    def _holders(self, where: str, *values: str) -> list[TokenHolder]:
        rows = self._database.query(
            f"SELECT name, role, created_at FROM tokens WHERE {where}", *values
        )
        return [TokenHolder(name, role, time_text(at)) for name, role, at in rows]


def _digest(secret: str) -> str:
    """A token is 256 random bits, so a fast hash will do."""
    require_type(str, "text", token=secret)
    return sha256(secret.encode(errors="surrogatepass")).hexdigest()
