"""`validate` and `inspect`"""

from argparse import Namespace
from collections.abc import Iterator

import agent_graph
from agent_graph import Inspection
from agent_graph.core.text import counted
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_cli.options import provider_of
from agent_graph_cli.output import Line, Span, columns, emit, nearby
from agent_graph_cli.parser import Commands
from agent_graph_cli.reports import add_reports, errors_reported, faults_as_sarif, save


def declare(commands: Commands) -> None:
    add_reports(commands.add("validate", "check every definition", _validate))
    group = commands.group("inspect", "list what a Provider holds, or what a Skill is bound to")
    group.add("provider", "list Graphs, Actions and Resources", _provider)
    facts = group.add("facts", "list the fact paths that are checked", _facts)
    facts.add_argument("graph", nargs="?", metavar="GRAPH", help="default: every Graph")
    facts.add_argument(
        "--as-schema", action="store_true", help="write a first JSON Schema for them"
    )
    group.add("skill", "resolve a Skill's binding", _skill).add_argument("file", metavar="SKILL")


def _validate(options: Namespace) -> None:
    with errors_reported(options, "validate"):
        inspection = provider_of(options).inspect()
    save(options.sarif, lambda: faults_as_sarif(options, "validate", ()))
    line: Line = [(_name(inspection), "bold"), (" is valid", "green"), f": {_counts(inspection)}"]
    emit(options, {"state": "valid", **inspection.to_dict()}, lambda: [line])


def _provider(options: Namespace) -> None:
    inspection = provider_of(options).inspect()
    emit(options, inspection, lambda: _lines(inspection))


def _facts(options: Namespace) -> None:
    provider = provider_of(options)
    if options.as_schema:
        schema = provider.draft_facts_schema(options.graph)
        emit(options, schema, lambda: json_bytes(schema, indent=True).decode().split("\n"))
        return
    paths = provider.fact_paths(options.graph)
    checks = [check.to_dict() for each in paths.values() for check in each]
    rows: list[list[Span]] = [
        [(path, "bold"), ", ".join(check.wording for check in each)] for path, each in paths.items()
    ]
    result = {"provider": provider.id, "paths": list(paths), "checks": checks}
    emit(options, result, lambda: columns(rows, "") if rows else ["no fact is checked"])


def _skill(options: Namespace) -> None:
    binding = agent_graph.load_skill(options.file, options.registry)
    inspection = binding.loaded.inspect()
    bound = f"is bound to Graph {binding.graph}, entry {binding.entry}, by {binding.locator}"
    result = {"binding": binding.to_dict(), "provider": inspection.to_dict()}
    title = f"{nearby(binding.skill_path)} {bound}"
    emit(options, result, lambda: [title, "", *_lines(inspection)])


def _name(inspection: Inspection) -> str:
    return f"{inspection.provider.id} {inspection.provider.version}"


def _counts(inspection: Inspection) -> str:
    counts = inspection.counts.to_dict().items()
    return ", ".join(counted(count, noun.removesuffix("s")) for noun, count in counts if count)


def _lines(inspection: Inspection) -> Iterator[Line]:
    yield [(_name(inspection), "bold"), f" ({nearby(inspection.provider.manifest)})"]
    yield _counts(inspection)
    for graph in inspection.graphs:
        entries = ", ".join(f"{name} at {node}" for name, node in graph.entrypoints.items())
        yield ""
        yield [(f"Graph {graph.id}", "bold"), f" ({graph.path}), entered by {entries}"]
        yield from columns(
            [n.id, n.kind, n.description or n.reason_code or ""] for n in graph.nodes
        )
    if inspection.actions:
        yield from ("", [("Actions", "bold")])
        yield from columns([a.id, a.runner, a.effect, a.path] for a in inspection.actions)
    if inspection.resources:
        yield from ("", [("Resources", "bold")])
        yield from columns(
            [r.id, r.kind, "dynamic" if r.dynamic else "static", r.path]
            for r in inspection.resources
        )
