"""`init` and `import`"""

from argparse import Namespace
from functools import partial

import agent_graph
from agent_graph_cli.output import emit, nearby
from agent_graph_cli.parser import Commands

_SOURCES = {
    "skill": ("a Skill's folder, as one step", "SKILL", None),
    "scripts": ("scripts, as a chain of steps", "FILE", "+"),
    "workflow": ("commands and what each depends on", "FILE", None),
}


def declare(commands: Commands) -> None:
    init = commands.add("init", "write a new Provider", _init)
    init.add_argument("folder", nargs="?", default=".", metavar="DIR")
    init.add_argument("--id", required=True, help="the Provider's id, or a name to make it from")
    group = commands.group("import", "add existing work to a Provider, as a Graph")
    for kind, (summary, name, count) in _SOURCES.items():
        parser = group.add(kind, f"import {summary}", partial(_import, kind))
        parser.add_argument("source", metavar=name, nargs=count)
        parser.add_argument("--into", required=True, metavar="DIR", help="the Provider's folder")
        parser.add_argument("--graph", metavar="ID", help="the new Graph's id")


def _init(options: Namespace) -> None:
    manifest = agent_graph.init_provider(options.folder, options.id)
    result = {"state": "created", "manifest": str(manifest)}
    emit(options, result, lambda: [f"created {nearby(manifest)}"])


def _import(kind: str, options: Namespace) -> None:
    importer = getattr(agent_graph, f"import_{kind}")
    graph = importer(options.source, options.into, graph=options.graph)
    result = {"state": "imported", "kind": kind, "graph": str(graph)}
    emit(options, result, lambda: [f"wrote {nearby(graph)}; IMPORT_REPORT.md says what to review"])
