"""`agent-graph serve` as a process of its own, on a free port of loopback."""

import json
import subprocess
from typing import get_args

import httpx

from agent_graph import Role
from tests.support.command import COMMAND

ROLES = get_args(Role)


class Server:
    def __init__(self, log, address, provider=None, port=0, program=COMMAND):
        self._log = log
        self._clients = []
        manifest = ["-m", provider.manifest] if provider else []
        words = "--format", "json", *manifest, "serve", "--store", address, "--port", port
        with log.open("ab") as stderr:
            streams = {"stdout": subprocess.PIPE, "stderr": stderr}
            self.process = subprocess.Popen([*program, *map(str, words)], cwd=log.parent, **streams)
        line = self.process.stdout.readline()
        assert line, log.read_text()
        self.announced = json.loads(line)
        self.url = self.announced["url"]
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.process.terminate()
        assert self.process.communicate(timeout=30)[0] == b""
        assert self.process.returncode in (0, -9)
        events = [
            json.loads(line)["event"]
            for line in self.log.splitlines(keepends=True)
            if line[-1] == "\n"
        ]
        assert "a defect" not in events, self.log

    @property
    def log(self):
        return self._log.read_text()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        plain = {"trust_env": False, "verify": False}  # no proxy, and no certificates to load
        self._clients.append(httpx.Client(base_url=self.url, headers=headers, timeout=90, **plain))
        return self._clients[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()


def tokens_for_every_role(store):
    """Each is named after its role."""
    return {role: store.tokens.create(role, role) for role in ROLES}


def code_of(response):
    return response.status_code, response.json()["error"]["code"]
