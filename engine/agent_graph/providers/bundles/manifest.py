"""Describing a Provider as a bundle."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import decode, read_bytes
from agent_graph.formats.identity.collation import collated, in_code_unit_order
from agent_graph.formats.identity.digests import digest
from agent_graph.providers.definitions.inspection import by_id
from agent_graph.providers.definitions.model import Action, Definitions, GraphDefinition, Resource
from agent_graph.providers.definitions.root import normalised
from agent_graph.records.bundle import Bundle, Items

MANIFEST = "manifest.json"
PROVIDER_MANIFEST = "provider.yaml"


def enclosing_bundle(manifest: Path) -> Path | None:
    """The `manifest.json` of the bundle whose `provider.yaml` this is.

    It is known by its text, so that a damaged one is refused and another tool's is passed over.
    """
    beside = manifest.with_name(MANIFEST) if manifest.name == PROVIDER_MANIFEST else None
    if not (beside and os.path.isfile(beside)):
        return None
    text = decode(MANIFEST, read_bytes(beside), "parse-failed", errors="replace")
    return beside if "agent-graph.bundle." in text or '"providerManifest"' in text else None


def describe(definitions: Definitions, digests: Mapping[str, str]) -> Bundle:
    """The manifest for these definitions, whose files have these digests."""

    def item(name: str, path: str) -> dict[str, str]:
        return {"id": name, "path": path, "digest": digests[normalised(path)]}

    def catalog(items: Iterable[Action | GraphDefinition | Resource]) -> Items:
        return tuple(item(each.id, each.path) for each in by_id(items))

    schemas = _schema_ids(definitions)
    bundle = Bundle(
        {"id": definitions.id, "version": definitions.version},
        PROVIDER_MANIFEST,
        catalog(definitions.graphs.values()),
        catalog(definitions.actions.values()),
        catalog(definitions.resources.values()),
        tuple(item(schemas[path], path) for path in collated(schemas)),
        tuple({"path": path, "digest": digests[path]} for path in in_code_unit_order(digests)),
        {graph.id: graph.dependencies for graph in by_id(definitions.graphs.values())},
    )
    return replace(bundle, digest=bundle_digest(bundle.to_dict()))


def bundle_digest(manifest: Mapping[str, Json]) -> str:
    return digest({field: value for field, value in manifest.items() if field != "digest"})


def _schema_ids(definitions: Definitions) -> dict[str, str]:
    written = (
        action.document.value.get(field)
        for action in definitions.actions.values()
        for field in ("inputSchema", "outputSchema")
    )
    return {reference: reference for reference in written if reference} | {
        resource.content: resource.id
        for resource in definitions.resources.values()
        if resource.kind == "schema" and resource.content
    }
