"""A Skill's binding: the Provider, Graph and entry that its front matter names."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from agent_graph.api.graph import Graph
from agent_graph.api.loading import load
from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError, nearest
from agent_graph.core.serialisation import INTERNAL, Record
from agent_graph.formats.files.document import (
    Document,
    PathLike,
    absolute,
    parse_front_matter,
    read_bytes,
    read_document,
)

BINDING_FIELDS = ("agent-graph", "agent-graph.graph", "agent-graph.entry")


@dataclass(frozen=True)
class SkillBinding(Record):
    """`provider` is the Provider's id, and `loaded` the Provider itself."""

    SCHEMA = "agent-graph.skill-binding.v1"

    skill_path: Path
    locator: str
    graph: str
    entry: str
    manifest_path: Path
    provider: str
    loaded: Provider = field(metadata=INTERNAL, compare=False, repr=False)

    def select(
        self, graph: str | None = None, entry: str | None = None, *, cache: bool = True
    ) -> Graph:
        """The bound Graph. A `graph` or an `entry`, if given, must be the bound one."""
        for part, asked, bound in (("graph", graph, self.graph), ("entry", entry, self.entry)):
            if asked not in (None, bound):
                message = f'{self.skill_path} is bound to the {part} "{bound}", not "{asked}"'
                raise AgentGraphError(f"skill-{part}-conflict", message)
        return self.loaded.graph(self.graph, self.entry, cache=cache)


def load_skill(skill: PathLike, registry: PathLike | None = None) -> SkillBinding:
    """Resolve a `SKILL.md`. A `provider:` locator is looked up in the `registry` file."""
    path = absolute(skill)
    matter, _ = parse_front_matter(str(path), read_bytes(path))
    locator, graph, entry = (_bound_value(matter, name) for name in BINDING_FIELDS)
    manifest, wanted_id = _manifest_of(locator, matter, registry)
    provider = load(manifest)
    if wanted_id not in (None, provider.id):
        message = f"the registry leads to {manifest}, whose id is {provider.id}"
        raise _fault(matter, "provider-id-mismatch", message)
    entries = {each.id: each.entrypoints for each in provider.inspect().graphs}
    if graph not in entries:
        message = f'the Provider {provider.id} has no Graph "{graph}"'
        meant = nearest(graph, entries)
        raise _fault(matter, "skill-graph-missing", message, "agent-graph.graph", meant)
    if entry not in entries[graph]:
        message, meant = f'Graph {graph} has no entry "{entry}"', nearest(entry, entries[graph])
        raise _fault(matter, "skill-entry-missing", message, "agent-graph.entry", meant)
    return SkillBinding(path, locator, graph, entry, manifest, provider.id, provider)


def _fault(
    matter: Document, code: str, message: str, name: str = "agent-graph", meant: str | None = None
) -> AgentGraphError:
    return AgentGraphError.of(matter.fault(code, message, ("metadata", name), suggestion=meant))


def _bound_value(matter: Document, name: str) -> str:
    metadata = matter.value.get("metadata")
    value = metadata.get(name) if isinstance(metadata, dict) else None
    if not isinstance(value, str) or not value.strip():
        raise _fault(matter, "skill-binding-missing", f"metadata needs text for {name}", name)
    return value.strip()


def _manifest_of(
    locator: str, matter: Document, registry: PathLike | None
) -> tuple[Path, str | None]:
    """The manifest's path, and the id that its Provider must have."""
    scheme, colon, target = locator.partition(":")
    if scheme == "provider" and colon:
        registered = _read_registry(registry) if registry else {}
        if target not in registered:
            lack = f"{registry} does not list" if registry else "no registry was given to look up"
            message, meant = f'{lack} the Provider "{target}"', nearest(target, registered)
            raise _fault(matter, "provider-unresolved", message, meant=meant)
        return registered[target], target
    if scheme != "path" or not target:
        message = "a locator is path:<relative path> or provider:<id>"
        raise _fault(matter, "skill-locator-invalid", message)
    if re.match(r"/|[A-Za-z]:[/\\]", target):
        message = "the path must be relative to the Skill's folder"
        raise _fault(matter, "skill-locator-absolute", message)
    return absolute(Path(matter.name).parent / target), None


def _read_registry(path: PathLike) -> dict[str, Path]:
    registry = read_document(path)
    is_nested = isinstance(registry.value, dict) and "providers" in registry.value
    paths, at = (registry.value["providers"], ("providers",)) if is_nested else (registry.value, ())
    if not isinstance(paths, dict) or not all(isinstance(each, str) for each in paths.values()):
        message = "a registry is a map from Provider ids to the paths of their manifests"
        raise AgentGraphError.of(registry.fault("registry-invalid", message, at))
    return {name: absolute(Path(registry.name).parent / each) for name, each in paths.items()}
