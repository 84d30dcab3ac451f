"""The binding that a Skill's front matter declares, before anything is looked up."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from agent_graph.core.errors import AgentGraphError, nearest
from agent_graph.formats.files.document import Document

BINDING_FIELDS = _LOCATOR, _GRAPH, _ENTRY = "agent-graph", "agent-graph.graph", "agent-graph.entry"


@dataclass(frozen=True)
class Binding:
    matter: Document
    locator: str
    graph: str
    entry: str

    @classmethod
    def read(cls, matter: Document) -> "Binding":
        return cls(matter, *(_bound_value(matter, name) for name in BINDING_FIELDS))

    def target(self) -> tuple[str, str]:
        """The locator, split: `provider` and an id, or `path` and a path from the Skill."""
        scheme, colon, target = self.locator.partition(":")
        if not ((scheme == "provider" and colon) or (scheme == "path" and target)):
            message = "a locator is path:<relative path> or provider:<id>"
            raise self.fault("skill-locator-invalid", message)
        if scheme == "path" and re.match(r"/|[A-Za-z]:[/\\]", target):
            message = "the path must be relative to the Skill's folder"
            raise self.fault("skill-locator-absolute", message)
        return scheme, target

    def require_start(self, provider: str, entries: Mapping[str, Collection[str]]) -> None:
        """Raise unless the bound Graph and entry exist. `entries` has each Graph's, by its id."""
        if self.graph not in entries:
            message = f'the Provider {provider} has no Graph "{self.graph}"'
            meant = nearest(self.graph, entries)
            raise _fault(self.matter, "skill-graph-missing", message, _GRAPH, meant)
        if self.entry not in entries[self.graph]:
            message = f'Graph {self.graph} has no entry "{self.entry}"'
            meant = nearest(self.entry, entries[self.graph])
            raise _fault(self.matter, "skill-entry-missing", message, _ENTRY, meant)

    def fault(self, code: str, message: str, meant: str | None = None) -> AgentGraphError:
        """An error that points at the locator."""
        return _fault(self.matter, code, message, _LOCATOR, meant)


def is_bound(matter: Document) -> bool:
    metadata = matter.value.get("metadata")
    return isinstance(metadata, dict) and _LOCATOR in metadata


def _fault(
    matter: Document, code: str, message: str, name: str, meant: str | None = None
) -> AgentGraphError:
    return matter.error(code, message, ("metadata", name), suggestion=meant)


def _bound_value(matter: Document, name: str) -> str:
    metadata = matter.value.get("metadata")
    value = metadata.get(name) if isinstance(metadata, dict) else None
    if not isinstance(value, str) or not value.strip():
        raise _fault(matter, "skill-binding-missing", f"metadata needs text for {name}", name)
    return value.strip()
