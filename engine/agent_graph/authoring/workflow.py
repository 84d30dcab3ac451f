"""Importing a workflow: commands, and what each depends on."""

from pathlib import Path

from agent_graph.authoring.changeset import slug
from agent_graph.authoring.draft import Draft
from agent_graph.core.errors import nearest
from agent_graph.core.serialisation import Json
from agent_graph.core.walks import cycle_text, find_cycle
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.paths import PathLike
from agent_graph.formats.schemas.validation import (
    check_schema,
    pointer_text,
    unknown_fields,
    without_case_style,
)
from agent_graph.formats.schemas.vocabulary import (
    DESCRIPTION,
    EFFECT,
    FILLED_TEXT,
    TEXT,
    list_of,
    record,
)

_STEP = record(
    "a step",
    {"id": FILLED_TEXT, "command": FILLED_TEXT},
    {"description": DESCRIPTION, "dependsOn": list_of(TEXT), "effect": EFFECT},
    allow_unknown=True,
)
_WORKFLOW = record(
    "a workflow", {"steps": list_of(_STEP, minlength=1)}, {"id": TEXT}, allow_unknown=True
)
# What other tools call our fields, where the spelling is no guide.
_SYNONYMS = {
    **dict.fromkeys(
        ("needs", "requires", "after", "deps", "dependencies", "runafter"), "dependsOn"
    ),
    **dict.fromkeys(("run", "cmd", "script", "args"), "command"),
    **dict.fromkeys(("name", "title", "summary", "label"), "description"),
    **dict.fromkeys(("jobs", "tasks", "stages"), "steps"),
}


def import_workflow(workflow: PathLike, into: PathLike, *, graph: str | None = None) -> Path:
    """Add a Graph with a command Action for each step. Returns the Graph's path."""
    document = read_document(workflow)
    check_schema(document, _WORKFLOW, "workflow-invalid")
    steps, nodes = document.value["steps"], _node_ids(document)
    _check_dependencies(document, nodes)
    name = document.value.get("id", Path(workflow).stem) if graph is None else graph
    draft = Draft(into, slug(name))
    _name_unknown_fields(draft, document)
    _add(draft, "start", {"id": "Start", "command": "true", "effect": "read"})
    for step in steps:
        _add(draft, nodes[step["id"]], step)
        sources = [nodes[each] for each in dict.fromkeys(step.get("dependsOn", ()))]
        for source in sources or ["start"]:
            draft.add_edge(source, nodes[step["id"]])
    depended_on = {each for step in steps for each in step.get("dependsOn", ())}
    for step, node in nodes.items():
        if step not in depended_on:
            draft.add_edge(node, "done")
    to_review = [
        "A step with no `effect` was given `write`.",
        "`start` only runs `true`: it is there because a Graph is entered at one node.",
    ]
    return draft.commit("a workflow", to_review)


def _add(draft: Draft, node: str, step: Json) -> None:
    action = {"id": f"{draft.id}.{node}", "runner": "command"}
    action |= {"effect": step.get("effect", "write"), "command": step["command"]}
    draft.add_step(node, step.get("description", step["id"]), f"{draft.id}-{node}", action)


def _name_unknown_fields(draft: Draft, document: Document) -> None:
    for pointer, name, rules in unknown_fields(document.value, _WORKFLOW):
        fields = rules["schema"]
        meant = _SYNONYMS.get(without_case_style(name))
        meant = meant if meant in fields else nearest(name, fields)
        why = f"{rules['meta']} has only {', '.join(fields)}"
        if meant:
            why += f", of which the nearest is `{meant}`"
        at = (*pointer, name)
        draft.leave_out(f"`{pointer_text(at)}` ({Path(document.source(at)).name})", why)


def _node_ids(document: Document) -> dict[str, str]:
    names = [step["id"] for step in document.value["steps"]]
    nodes = {name: slug(name) for name in names}
    for code, problem, values, taken in (
        ("duplicate", "is an earlier step's id", names, ()),
        ("id-collision", "gives the same node id as an earlier step", nodes.values(), ()),
        ("id-reserved", "is the id of a node that is added", nodes.values(), ("start", "done")),
    ):
        seen = set[str](taken)
        for index, value in enumerate(values):
            if value in seen:
                message, at = f'"{names[index]}" {problem}', ("steps", index, "id")
                raise document.error(f"workflow-step-{code}", message, at)
            seen.add(value)
    return nodes


def _check_dependencies(document: Document, nodes: dict[str, str]) -> None:
    needs = {step["id"]: step.get("dependsOn", ()) for step in document.value["steps"]}
    for index, needed in enumerate(needs.values()):
        for position, name in enumerate(needed):
            if name not in nodes:
                message = f'no step has the id "{name}"'
                at = ("steps", index, "dependsOn", position)
                code = "workflow-dependency-missing"
                raise document.error(code, message, at, suggestion=nearest(name, nodes))
    if cycle := find_cycle(needs):
        message = f"these steps depend on each other: {cycle_text(cycle)}"
        at_step = ("steps", list(needs).index(cycle[0]), "dependsOn")
        raise document.error("workflow-cycle", message, at_step)
