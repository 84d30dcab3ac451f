"""A PostgreSQL server of our own, on loopback.

As a command, it runs another with such a server in `TEST_POSTGRES`:

    python -m tests.support.postgres COMMAND...
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg


def program(name):
    """Debian keeps the server's programs off the path."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if not (found := debian[-1] if debian else shutil.which(name)):
        raise RuntimeError(f"{name} is missing: install PostgreSQL's server")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        self._folder = folder
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.password = secrets.token_hex(12)
        self.port = free_port()
        self.url = f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/postgres"
        (secret := folder / "password").write_text(self.password)
        for path in (folder, secret) if self._user else ():
            shutil.chown(path, self._user)
        options = "-U", "tester", "-A", "scram-sha-256", f"--pwfile={secret}", "-E", "UTF8"
        self._run("initdb", "--no-sync", "--no-locale", *options)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", self._folder / "log")

    def kill(self):
        """As a crash would: it recovers from its log at the next start."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def new_store(self):
        return in_schema(self.url, f"store_{secrets.token_hex(8)}")

    def _run(self, name, *arguments):
        words = [program(name), "-D", self._folder / "data", *arguments]
        subprocess.run(words, user=self._user, cwd=self._folder, check=True, capture_output=True)


def in_schema(url, schema):
    """The address of a store that has this schema to itself."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    return f"{url}?options=-csearch_path%3D{schema}"


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.kill()


if __name__ == "__main__":
    with running() as own:
        status = subprocess.run(sys.argv[1:], env=os.environ | {"TEST_POSTGRES": own.url})
    sys.exit(status.returncode)
