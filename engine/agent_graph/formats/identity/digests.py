"""SHA-256 digests, written `sha256:<hex>`."""

import re
from hashlib import file_digest, sha256
from pathlib import Path

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.inputs import note_input
from agent_graph.core.serialisation import Json
from agent_graph.formats.identity.canonical import canonical_json

DIGEST_PATTERN = "sha256:[0-9a-f]{64}"


def digest_of_bytes(content: bytes) -> str:
    return "sha256:" + sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    with open(path, "rb") as file:
        note_input(file)
        return "sha256:" + file_digest(file, "sha256").hexdigest()


def digest(value: Json) -> str:
    return digest_of_bytes(canonical_json(value))


def check_revision(revision: str) -> None:
    if not (isinstance(revision, str) and re.fullmatch(DIGEST_PATTERN, revision)):
        message = f'a revision is "sha256:" and 64 hex digits, not "{revision}"'
        raise AgentGraphError("revision-invalid", message)
