"""Adding to a list in a file that someone wrote, without losing their comments."""

from contextlib import suppress
from typing import Any

import yaml

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, parse_text
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.yaml_writer import yaml_text


def with_appended(document: Document, field: str, items: list[Json]) -> bytes:
    """The document's text, with more items in a list at its top level."""
    wanted = {**document.value, field: [*document.value[field], *items]}
    if document.is_json:
        return json_bytes(wanted, indent=True) + b"\n"
    with suppress(AgentGraphError, yaml.YAMLError):
        edited = _spliced(document, field, items)
        if parse_text(document.name, edited, "parse-failed", is_json=False).value == wanted:
            return edited.encode()
    return yaml_text(wanted).encode()  # the list is an alias, or is laid out in some odd way


def _spliced(document: Document, field: str, items: list[Json]) -> str:
    text = document.text
    top: Any = yaml.compose(text, yaml.CBaseLoader)
    sequence = last = next(value for key, value in top.value if key.value == field)
    if sequence.flow_style:
        written = ", ".join(json_bytes(item).decode() for item in items)
        if not sequence.value:
            return (
                text[: sequence.end_mark.index - 1] + written + text[sequence.end_mark.index - 1 :]
            )
        end = sequence.value[-1].end_mark.index
        return f"{text[:end]}, {written}{text[end:]}"
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    newline, indent = "\r\n" if "\r\n" in text else "\n", " " * sequence.start_mark.column
    lines = "".join(indent + line + newline for line in yaml_text(items).splitlines())
    cut = text.find("\n", last.end_mark.index - 1) + 1
    return text[:cut] + lines + text[cut:] if cut else text + newline + lines
