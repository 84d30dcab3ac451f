"""The manifest of a bundle."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_graph.core.serialisation import Record

Items = tuple[Mapping[str, str], ...]


@dataclass(frozen=True)
class Bundle(Record):
    """What a bundle's `manifest.json` says: every file, with its digest."""

    SCHEMA = "agent-graph.bundle.v1"

    provider: Mapping[str, str]
    provider_manifest: str
    graphs: Items
    actions: Items
    resources: Items
    schemas: Items
    files: Items
    graph_dependencies: Mapping[str, list[str]]
    digest: str = ""
