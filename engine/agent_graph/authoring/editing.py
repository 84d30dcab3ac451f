"""Adding to a file that someone wrote, and leaving their lines and comments as they are."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.marks import TextError
from agent_graph.formats.files.yaml_reader import parse_yaml
from agent_graph.formats.files.yaml_writer import yaml_text


def with_added(
    document: Document, field: str, added: Json, leave_out: Callable[[str, str], None]
) -> str:
    """The document's text, with more items in a list, or entries in a map, at its top level."""
    before = document.value.get(field)
    if isinstance(added, list):
        wanted = {**document.value, field: before + added}
    else:
        wanted = {**document.value, field: (before if isinstance(before, dict) else {}) | added}
    if document.is_json:
        return json_bytes(wanted, indent=True).decode() + "\n"
    with suppress(AgentGraphError, TextError, yaml.YAMLError, StopIteration):
        edited = _edited(document, field, added)
        if parse_yaml(edited, document.name) == wanted:
            return edited
    leave_out(
        f"the comments and layout of {Path(document.name).name}",
        f"its {field} could not be edited in place, so its YAML was written anew from its values",
    )
    return ("---\n" if document.text.startswith("---") else "") + yaml_text(wanted)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _edited(document: Document, field: str, added: Json) -> str:
    text, before = document.text, document.value.get(field)
    if field not in document.value:
        return _extended(text, _node_at(text), {field: added})
    if type(before) is not type(added):
        top, node = _node_at(text), _node_at(text, field)
        if node.value == "" and not (node.style or top.flow_style):  # a key with nothing after it
            return _with_lines(text, node, added, top.start_mark.column + 2)
        return _replaced(text, node, added)
    if isinstance(added, dict):
        for name in added:
            if name in before and before[name] != added[name]:
                text = _replaced(text, _node_at(text, field, name), added[name])
        added = {name: value for name, value in added.items() if name not in before}
    return _extended(text, _node_at(text, field), added) if added else text


def _node_at(text: str, *keys: str) -> Any:
    # PyYAML would break lines at these, as YAML 1.1 does.
    node: Any = yaml.compose(re.sub("[\x85\u2028\u2029]", "_", text), yaml.CBaseLoader)
    for name in keys:
        node = next(value for key, value in node.value if key.value == name)
    return node


def _replaced(text: str, node: Any, value: Json) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    end = start + len(text[start:end].rstrip())  # a block takes in the line breaks after it
    return text[:start] + (" " if start == end else "") + _flow(value) + text[end:]


def _extended(text: str, collection: Any, added: Json) -> str:
    if collection.flow_style:
        written = _flow(added)[1:-1]
        if not collection.value:
            end = collection.end_mark.index - 1
            return text[:end] + written + text[end:]
        end = _last_of(collection).end_mark.index
        return f"{text[:end]}, {written}{text[end:]}"
    last = collection
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = _last_of(last)
    first = collection.value[0][0] if isinstance(collection, yaml.MappingNode) else collection
    return _with_lines(text, last, added, first.start_mark.column)


def _with_lines(text: str, after: Any, added: Json, column: int) -> str:
    newline, indent = newline_of(text), " " * column
    lines = "".join(indent + line + newline for line in yaml_text(added).splitlines())
    cut = text.find("\n", after.end_mark.index - 1) + 1
    return text[:cut] + lines + text[cut:] if cut else text + newline + lines


def _last_of(collection: Any) -> Any:
    last = collection.value[-1]
    return last[1] if isinstance(collection, yaml.MappingNode) else last


def _flow(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
