"""A Skill's binding: the Provider, Graph and entry that its front matter names."""

from dataclasses import dataclass, field
from pathlib import Path

from agent_graph.api.graph import Graph
from agent_graph.api.loading import load
from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError, nearest
from agent_graph.core.serialisation import INTERNAL, Record
from agent_graph.formats.files.document import parse_front_matter, read_bytes, read_document
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.providers.bundles.bindings import Binding
from agent_graph.providers.bundles.manifest import enclosing_bundle


@dataclass(frozen=True)
class SkillBinding(Record):
    """The Graph and entry that a Skill names. `provider` is an id, and `loaded` that Provider."""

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
    """Resolve a `SKILL.md`. A `provider:` locator is looked up in the `registry` file.

    If it leads to the `provider.yaml` of a bundle, the bundle is loaded, and so verified.
    """
    path = absolute(skill)
    binding = Binding.read(parse_front_matter(str(path), read_bytes(path))[0])
    scheme, target = binding.target()
    is_path = scheme == "path"
    manifest = absolute(path.parent / target) if is_path else _registered(binding, target, registry)
    provider = load(enclosing_bundle(manifest) or manifest)
    if not is_path and provider.id != target:
        message = f"the registry leads to {manifest}, whose id is {provider.id}"
        raise binding.fault("provider-id-mismatch", message)
    binding.require_start(provider.id, {g.id: g.entrypoints for g in provider.inspect().graphs})
    start = binding.graph, binding.entry
    return SkillBinding(path, binding.locator, *start, manifest, provider.id, provider)


def _registered(binding: Binding, provider: str, registry: PathLike | None) -> Path:
    manifests = _read_registry(registry) if registry else {}
    if provider not in manifests:
        lack = f"{registry} does not list" if registry else "no registry was given to look up"
        message, meant = f'{lack} the Provider "{provider}"', nearest(provider, manifests)
        raise binding.fault("provider-unresolved", message, meant)
    return manifests[provider]


def _read_registry(path: PathLike) -> dict[str, Path]:
    registry = read_document(path)
    is_nested = isinstance(registry.value, dict) and "providers" in registry.value
    paths, at = (registry.value["providers"], ("providers",)) if is_nested else (registry.value, ())
    if not isinstance(paths, dict) or not all(isinstance(each, str) for each in paths.values()):
        message = "a registry is a map from Provider ids to the paths of their manifests"
        raise registry.error("registry-invalid", message, at)
    return {name: absolute(Path(registry.name).parent / each) for name, each in paths.items()}
