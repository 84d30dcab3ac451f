"""Saving a test case or a scenario as a file of its own. No file is ever replaced."""

import os
import re
from itertools import count
from pathlib import Path

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.writing import write_errors, write_file
from agent_graph.formats.files.yaml_writer import yaml_text

_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write_new(path: Path, case: Json, comment: str) -> None:
    if os.path.lexists(path):
        raise AgentGraphError("test-target-exists", f"{path} exists, and is not replaced")
    is_json = path.suffix.lower() == ".json"
    write_file(path, json_bytes(case, indent=True) + b"\n" if is_json else _as_yaml(case, comment))


def write_in_folder(folder: Path, title: str, case: Json, comment: str) -> Path:
    """Under a free name made from the title, unless a file of such a name already says the same."""
    stem, content = re.sub("[^a-z0-9]+", "-", title.lower())[:120], _as_yaml(case, comment)
    stem = stem if stem.strip("-") else "case"
    with write_errors(folder):
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
        path = next(each for each in paths if not each.exists() or each.read_bytes() == content)
        if not path.exists():
            write_file(path, content)
    return path


def _as_yaml(case: Json, comment: str) -> bytes:
    """Where a character needs an escape, the text is JSON, which is YAML too."""
    if _NEEDS_ESCAPE.search(text := yaml_text(case)):
        as_json = json_bytes(case, indent=True).decode() + "\n"
        text = _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", as_json)
    return f"# {comment}\n{text}".encode()
