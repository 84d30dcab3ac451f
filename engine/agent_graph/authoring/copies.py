"""Importing by copying: a Skill's folder, or a list of scripts."""

import stat
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from agent_graph.api.skills import BINDING_FIELDS
from agent_graph.authoring.draft import Draft
from agent_graph.authoring.slugs import slug
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.formats.files.document import (
    PathLike,
    absolute,
    decode,
    parse_front_matter,
    read_bytes,
)
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph.providers.definitions.root import Root

_RUNTIMES = {
    **dict.fromkeys((".js", ".mjs", ".cjs"), "node"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "bun"),
    ".py": "python",
}


def import_skill(skill: PathLike, into: PathLike, *, graph: str | None = None) -> Path:
    """Add a Graph of one step that uses a copy of the Skill. Returns the Graph's path."""
    source = absolute(skill)
    content = read_bytes(source)
    draft = Draft(into, slug(source.parent.name if graph is None else graph))
    folder = f"skills/{draft.id}"
    draft.changes.reserve(folder)
    for path in sorted(Root(source.parent).files_under(".")):
        if (file := source.parent / path) != source:
            _copy(draft, file, f"{folder}/{path}")
    draft.changes.create(f"{folder}/{source.name}", _bound(source, content, draft.id))
    action = {"id": f"skill.{draft.id}", "runner": "agent", "effect": "write"}
    action["skill"] = f"{folder}/{source.name}"
    draft.add_step("use-skill", f"Use the Skill {draft.id}", draft.id, action)
    draft.add_edge("use-skill", "done")
    to_review = ["The whole Skill is one step, with effect `write`. Split it where it has stages."]
    return draft.commit("a Skill", to_review)


def import_scripts(
    scripts: Sequence[PathLike], into: PathLike, *, graph: str | None = None
) -> Path:
    """Add a Graph that runs copies of the scripts in order. Returns the Graph's path."""
    if not scripts or isinstance(scripts, str) or not isinstance(scripts, Iterable):
        raise AgentGraphError("usage-invalid", "give a list of one script or more")
    draft = Draft(into, slug("imported-scripts" if graph is None else graph))
    steps = []
    for number, source in enumerate(map(absolute, scripts), 1):
        step, entry = f"step-{number}", f"scripts/{draft.id}/{number:02}-{source.name}"
        _copy(draft, source, entry)
        runtime = _RUNTIMES.get(source.suffix.lower(), "shell")
        action = {"id": f"{draft.id}.{step}", "runner": "script", "effect": "write"}
        action |= {"runtime": runtime, "entry": entry}
        draft.add_step(step, f"Run {source.name}", f"{draft.id}-{number}", action)
        steps.append(step)
    for ends in pairwise([*steps, "done"]):
        draft.add_edge(*ends)
    to_review = [
        "Each script's runtime was guessed from its extension, and its effect set to `write`.",
        "Only the scripts were copied. List what else they need under `files`.",
    ]
    return draft.commit("scripts", to_review)


def _copy(draft: Draft, source: Path, path: str) -> None:
    with os_errors("file-read-failed", f"read {source}"):
        draft.changes.create(path, source.read_bytes(), stat.S_IMODE(source.stat().st_mode))


def _bound(source: Path, content: bytes, graph: str) -> bytes:
    """The Skill's file, with its front matter binding it to the new Graph."""
    try:
        matter, body = parse_front_matter(str(source), content)
        fields = matter.value
    except AgentGraphError as error:
        if error.code != "frontmatter-missing":
            raise
        fields, body = {"name": graph}, "\n" + decode(str(source), content, "parse-failed")
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    binding = zip(BINDING_FIELDS, ("path:../../provider.yaml", graph, "default"), strict=True)
    front = yaml_text({**fields, "metadata": metadata | dict(binding)})
    return f"---\n{front}---{body}".encode(errors="surrogateescape")
