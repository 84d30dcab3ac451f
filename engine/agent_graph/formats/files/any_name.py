"""Reading a Run or a state, whose name does not say whether it is JSON or YAML."""

from contextlib import suppress

from agent_graph.core.errors import AgentGraphError
from agent_graph.formats.files.document import (
    Document,
    PathLike,
    absolute,
    decode,
    parse_document,
    parse_text,
    read_bytes,
)


def read_json_or_yaml(path: PathLike) -> Document:
    """JSON is tried first, since YAML refuses some characters that JSON text may hold."""
    name, content = str(absolute(path)), read_bytes(path, holds_states=True)
    text = decode(name, content, "parse-failed")
    try:
        return parse_text(name, text, "parse-failed", is_json=True)
    except AgentGraphError:
        if not text.lstrip().startswith("{"):
            return parse_document(name, content)
        with suppress(AgentGraphError):
            return parse_document(name, content)
        raise  # it was meant as JSON, so that error says more
