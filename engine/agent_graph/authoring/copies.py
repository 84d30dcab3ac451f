"""Importing by copying: a Skill's folder, or a list of scripts."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from agent_graph.authoring.changeset import slug
from agent_graph.authoring.draft import Draft, newline_of, with_added
from agent_graph.core.errors import AgentGraphError, os_errors
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import decode, parse_front_matter, read_bytes
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.files.paths import VERSION_CONTROL, PathLike, absolute
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph.providers.bundles.bindings import BINDING_FIELDS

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
    declared = _declared_name(source, content)
    name = _folder_name(source.parent.name, declared, draft.id)
    folder = f"skills/{name}"
    draft.changes.reserve(folder)
    _copy_beside(draft, source, folder)
    bound, mode = _bound(draft, source, content, name), stat.S_IMODE(source.stat().st_mode)
    draft.changes.create(f"{folder}/{source.name}", bound, mode | stat.S_IWUSR)
    action = {"id": f"skill.{draft.id}", "runner": "agent", "effect": "write"}
    action["skill"] = f"{folder}/{source.name}"
    draft.add_step("use-skill", f"Use the Skill {draft.id}", draft.id, action)
    draft.add_edge("use-skill", "done")
    to_review = ["The whole Skill is one step, with effect `write`. Split it where it has stages."]
    if declared not in (None, name):
        to_review.append(f"Agent Skills requires `name: {name}`, the name of the Skill's folder.")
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


def _declared_name(source: Path, content: bytes) -> Json:
    with suppress(AgentGraphError):  # binding the Skill reports a fault in its front matter
        return parse_front_matter(str(source), content)[0].value.get("name", "")
    return None


def _folder_name(own: str, declared: Json, graph: str) -> str:
    """The copy's folder. Agent Skills requires it to match the Skill's `name`, so a match stays."""
    with suppress(AgentGraphError):
        return own if own == declared else slug(own)
    return graph  # the folder's name has nothing to make a slug from


def _copy(draft: Draft, source: Path, path: str) -> None:
    with os_errors("file-read-failed", f"read {source}"):
        draft.changes.create(path, source.read_bytes(), stat.S_IMODE(source.stat().st_mode))


def _copy_beside(draft: Draft, skill: Path, target: str) -> None:
    """Copy the rest of the Skill's folder."""
    for folder in (folders := [skill.parent]):
        with os_errors("file-read-failed", f"read {folder}"), os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        if not entries:
            draft.leave_out(f"`{folder.relative_to(skill.parent)}`", "it is an empty folder")
        for entry in entries:
            if (file := Path(entry)) == skill:
                continue
            path = file.relative_to(skill.parent).as_posix()
            if entry.name in VERSION_CONTROL:
                draft.leave_out(f"`{path}`", "it belongs to version control")
            elif entry.is_symlink():
                why = "it is a link; copy what it leads to, if that is needed"
                draft.leave_out(f"`{path}`", why)
            elif entry.is_dir():
                folders.append(file)
            elif entry.is_file():
                _copy(draft, file, f"{target}/{path}")
            else:
                draft.leave_out(f"`{path}`", "it is not a regular file")


def _bound(draft: Draft, source: Path, content: bytes, name: str) -> bytes:
    """The Skill's file, with its front matter binding it to the new Graph."""
    values = "path:../../provider.yaml", draft.id, "default"
    binding = dict(zip(BINDING_FIELDS, values, strict=True))
    try:
        matter, body = parse_front_matter(str(source), content)
    except AgentGraphError as error:
        if error.code != "frontmatter-missing":
            raise
        text = decode(str(source), content, "parse-failed")
        front = f"---\n{yaml_text({'name': name, 'metadata': binding})}---\n"
        return (front.replace("\n", newline_of(text)) + text).encode()
    metadata = matter.value.get("metadata")
    if isinstance(metadata, dict):
        lost = {k: v for k, v in metadata.items() if k in binding and v != binding[k]}
    else:
        lost = {} if metadata is None else {"metadata": metadata}
    for field, value in lost.items():
        what = f"`{field}: {compact_json(value)}` of {source.name}"
        draft.leave_out(what, "the binding to the new Graph takes its place")
    front = with_added(matter, "metadata", binding, draft.leave_out)
    return f"{front}---{body}".encode(errors="surrogateescape")
