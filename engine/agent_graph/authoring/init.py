"""A new Provider, which validates and passes its own tests."""

import os
from pathlib import Path

from agent_graph.api.loading import load
from agent_graph.api.schemas import schema_path
from agent_graph.authoring.changeset import Changeset, slug
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.yaml_writer import yaml_text

# Editors take a schema from a URL or a path. A copy in the Provider has a path on every machine.
_SCHEMAS = {
    "provider.yaml": "provider",
    "graphs/main.yaml": "graph",
    "actions/work.yaml": "action",
    "codes.yaml": "code-catalog",
    "tests/main.yaml": "test-case",
    "scenarios/main.yaml": "scenario",
}

_STARTER = Path(__file__).with_name("starter")


def init_provider(folder: PathLike, id: str) -> Path:
    """Write a new Provider, and return its manifest's path. It replaces no file."""
    changes = Changeset(absolute(folder), "provider-target-exists")
    manifest = {
        "schema": "agent-graph.provider.v1",
        "id": slug(id),
        "version": "0.1.0",
        "compatibility": {"agentGraph": "^0.3.0"},
        "graphs": ["graphs/main.yaml"],
        "catalogs": {"codes": "codes.yaml"},
    }
    files = sorted(file for file in _STARTER.rglob("*") if file.is_file())
    texts = {file.relative_to(_STARTER).as_posix(): file.read_text() for file in files}
    for path, text in {"provider.yaml": yaml_text(manifest), **texts}.items():
        changes.create(path, (_schema_comment(path) + text).encode())
    for schema in _SCHEMAS.values():
        if not os.path.lexists(changes.root / _copy_of(schema)):
            changes.create(_copy_of(schema), schema_path(schema).read_bytes())
    changes.commit(lambda: load(changes.root / "provider.yaml"))
    return changes.root / "provider.yaml"


def _schema_comment(path: str) -> str:
    if path not in _SCHEMAS:
        return ""
    to_root = "../" * path.count("/") or "./"
    return f"# yaml-language-server: $schema={to_root}{_copy_of(_SCHEMAS[path])}\n"


def _copy_of(schema: str) -> str:
    return f".schemas/{schema}.schema.json"
