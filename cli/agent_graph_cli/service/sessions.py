"""A browser's session: a signed cookie, which any server of the store can check."""

import hmac
import secrets
from hashlib import sha256

from fastapi import Request, Response
from itsdangerous import BadData, URLSafeTimedSerializer

from agent_graph import AgentGraphError, TokenHolder, Tokens

_LIFETIME = 12 * 3600


class Sessions:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._key = tokens.signing_key()
        self._signer = URLSafeTimedSerializer(
            self._key, "session", signer_kwargs={"digest_method": sha256}
        )
        # Cookies go by host and not by port, so each store has a name of its own.
        self._cookie = f"agent-graph-{self._mac('cookie')[:8]}"

    def begin(self, request: Request, response: Response, token: str) -> None:
        value = self._signer.dumps([self._tokens.session_key(token), secrets.token_hex(8)])
        is_secure = request.scope["scheme"] == "https"
        response.set_cookie(
            self._cookie, value, _LIFETIME, secure=is_secure, httponly=True, samesite="lax"
        )

    def end(self, response: Response) -> None:
        response.delete_cookie(self._cookie)

    def holder(self, request: Request) -> TokenHolder | None:
        """The store is asked each time, so a revoked token ends its sessions at once."""
        try:
            key, _ = self._signer.loads(request.cookies.get(self._cookie, ""), _LIFETIME)
        except BadData:
            return None
        return self._tokens.holder_of_session(key)

    def form_key(self, request: Request) -> str:
        """What this session's forms carry, and no other site can know."""
        return self._mac(f"form {request.cookies.get(self._cookie)!r}")

    def require_form_key(self, request: Request, given: str) -> None:
        if not hmac.compare_digest(given.encode(), self.form_key(request).encode()):
            message = "this form is from another session or site; load the page again"
            raise AgentGraphError("form-forbidden", message)

    def _mac(self, text: str) -> str:
        return hmac.new(self._key.encode(), text.encode(), sha256).hexdigest()


def require_same_origin(request: Request) -> None:
    """A form may come only from our own pages. That covers signing in, which has no session yet."""
    if site := request.headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("origin")
        is_ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not is_ours:
        raise AgentGraphError("form-forbidden", "this form was sent by another site")
