"""A new Provider, which validates and passes its own tests."""

import os
from pathlib import Path

from agent_graph.api.loading import load
from agent_graph.authoring.changeset import Changeset, slug
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph.formats.schemas.publishing import schema_path

# Editors take a schema from a URL or a path. A copy in the Provider has a path on every machine.
_SCHEMAS = {
    "provider.yaml": "provider",
    "graphs/main.yaml": "graph",
    "actions/work.yaml": "action",
    "codes.yaml": "code-catalog",
    "tests/main.yaml": "test-case",
    "scenarios/main.yaml": "scenario",
}

_FILES = {
    "graphs/main.yaml": """\
schema: agent-graph.graph.v1
id: main
entrypoints:
  default: work
nodes:
  - id: work
    kind: action
    description: Do the work
    reasonCode: route.main.work
    action: actions/work.yaml
    resources:
      required: [resources/procedure.md]
  - id: done
    kind: terminal
    terminalOutcome: completed
edges:
  - {from: work, to: done}
""",
    "actions/work.yaml": """\
schema: agent-graph.action.v1
id: work
runner: agent
effect: write
skill: skills/getting-started/SKILL.md
""",
    "skills/getting-started/SKILL.md": """\
---
name: getting-started
description: Asks the Graph what to do next, and does it.
metadata:
  agent-graph: path:../../provider.yaml
  agent-graph.graph: main
  agent-graph.entry: default
---

1. Run `agent-graph --skill <this file> route`, and read the Resources that it requires.
2. Do what the Route says, and record the outcome under the key that it gives.
3. Repeat until the Graph is complete.
""",
    "resources/procedure.md": """\
---
id: procedure
kind: procedure
---

Replace this with the steps of the work, and with how to tell that it is done.
""",
    "codes.yaml": """\
schema: agent-graph.code-catalog.v1
codes:
  - code: route.main.work
    kind: route-reason
    summary: The work has not been done yet.
""",
    "tests/main.yaml": """\
schema: agent-graph.test.v1
name: the work comes first
graph: main
entry: default
expect:
  statusCode: actionable
  primaryNode: work
  primaryReasonCode: route.main.work
""",
    "scenarios/main.yaml": """\
schema: agent-graph.scenario.v1
name: the work is done once, and that ends the Run
graph: main
moves:
  - {step: main/work, expect: {statusCode: complete, outcome: completed}}
  - {step: main/work, refused: route-stale}
""",
}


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
    for path, text in {"provider.yaml": yaml_text(manifest), **_FILES}.items():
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
