"""`schema list`, `path` and `extract`"""

from argparse import Namespace

import agent_graph
from agent_graph_cli.output import emit, wrote
from agent_graph_cli.parser import Commands


def declare(commands: Commands) -> None:
    group = commands.group("schema", "get the JSON Schemas, for editors and other tools")
    group.add("list", "name the schemas", _list)
    group.add("path", "print a schema's path", _path).add_argument("name", metavar="NAME")
    extract = group.add("extract", "copy a schema to a file", _extract)
    extract.add_argument("name", metavar="NAME")
    extract.add_argument("--output", required=True, metavar="FILE")


def _list(options: Namespace) -> None:
    paths = agent_graph.schema_paths()
    result = {"root": str(paths["graph"].parent), "schemas": list(paths)}
    ours = {"policy": "Runs", "properties": "verify", "scenario": "test"}
    emit(options, result, lambda: [*paths, *(f"{k} (ours: for {use})" for k, use in ours.items())])


def _path(options: Namespace) -> None:
    path = str(agent_graph.schema_path(options.name))
    emit(options, {"name": options.name, "path": path}, lambda: [path])


def _extract(options: Namespace) -> None:
    path = str(agent_graph.extract_schema(options.name, options.output))
    emit(options, {"name": options.name, "path": path}, lambda: [wrote(path)])
