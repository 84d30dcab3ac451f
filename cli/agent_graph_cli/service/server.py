"""Listening, and ending cleanly on a signal."""

import contextvars
import ipaddress
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from agent_graph import AgentGraphError
from agent_graph.core.errors import os_errors
from agent_graph.core.logs import warn


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise AgentGraphError("option-invalid", f"--port is from 0 to 65535, not {port}")
    if not host.strip():  # most often a variable that was not set, and it would mean every address
        raise AgentGraphError("option-invalid", "--host needs an address, such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with os_errors("listen-failed", f"listen on {host}, port {port}"):
        listener = socket.create_server((host, port), family=family, backlog=2048)
    # Connections inherit it. Without it, the body of an answer waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        warn("tokens cross the network in the clear, unless a proxy adds TLS", host=host)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, listener: socket.socket, announce: Callable[[], None]) -> None:
    """It calls `announce` once it answers, and returns after SIGTERM or SIGINT."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            try:
                announce()
            except BaseException:
                await self.shutdown(sockets)
                raise

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.service.waiting_room.close()  # uvicorn waits for every request to end
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        http="h11",  # unlike httptools, it limits the size of a request's headers
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than most proxies and clients keep an idle connection
        timeout_graceful_shutdown=10,
    )
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has ended
        # In the command's own context, a new temporary file that took the inode of a deleted
        # input would be refused as that input.
        contextvars.Context().run(Server(config).run, [listener])
