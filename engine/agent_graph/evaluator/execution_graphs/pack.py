"""A `.gtpack`: a zip file that holds an execution graph."""

import zipfile
import zlib
from pathlib import Path

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.document import Document, parse_document

_MEMBER = "agent-graph.json"


def read_pack(path: Path) -> Document:
    with os_errors("file-read-failed", f"read {path}"):
        try:
            with zipfile.ZipFile(path) as pack:
                content = _content(pack, path)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            message = f"{path} cannot be read as a zip file, which a .gtpack is: {error}"
            raise AgentGraphError("parse-failed", message) from error
    return parse_document(str(path / _MEMBER), content)


def _content(pack: zipfile.ZipFile, path: Path) -> bytes:
    if _MEMBER not in pack.namelist():
        message = f"{path} holds no execution graph: it has no {_MEMBER} at its top"
        raise AgentGraphError("file-missing", message)
    member = pack.getinfo(_MEMBER)
    if member.file_size > limits.DOCUMENT_BYTES.most:
        raise limits.DOCUMENT_BYTES.exceeded(str(path / _MEMBER))
    # A header can lie about the size, and zipfile bounds what it unpacks only for these two.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{_MEMBER} must be stored or deflated")
    with pack.open(_MEMBER) as file:
        return file.read(member.file_size + 1)
