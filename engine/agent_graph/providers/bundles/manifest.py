"""A bundle's manifest: writing one, and checking that a bundle is exactly what it says."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, decode, read_bytes
from agent_graph.formats.identity.canonical import digest
from agent_graph.formats.identity.collation import collated, in_code_unit_order
from agent_graph.formats.schemas.exchange import BUNDLE
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.loader import load_definitions
from agent_graph.providers.definitions.model import Action, Definitions, GraphDefinition, Resource
from agent_graph.providers.definitions.root import Root, normalised
from agent_graph.providers.inspection import by_id
from agent_graph.records.inspection import Bundle, Items

MANIFEST = "manifest.json"
PROVIDER_MANIFEST = "provider.yaml"


def enclosing_bundle(manifest: Path) -> Path | None:
    """The `manifest.json` of the bundle whose `provider.yaml` this is.

    It is recognised by its text and not parsed, so that a damaged manifest is refused later, and
    another tool's `manifest.json` is passed over.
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


_CATALOGS = ("graphs", "actions", "resources", "schemas")


def load_bundle(manifest: Document) -> Definitions:
    check_schema(manifest, BUNDLE)
    claimed, root = manifest.value, Root(Path(manifest.name).parent)
    if bundle_digest(claimed) != claimed["digest"]:
        message = "the manifest was changed after it was built"
        raise _fault(manifest, "digest-mismatch", message, "digest")
    _verify_files(manifest, root)
    _verify_catalogs(manifest, root)
    provider = _provider_manifest(manifest, root)
    definitions = load_definitions(provider)
    _verify_reachable(manifest, root, definitions)
    return definitions


def _fault(manifest: Document, code: str, message: str, *pointer: str | int) -> AgentGraphError:
    return manifest.error(f"bundle-{code}", message, pointer)


def _verify_files(manifest: Document, root: Root) -> None:
    for index, file in enumerate(manifest.value["files"]):
        path, at = file["path"], ("files", index, "path")
        if normalised(path) in root.digests:
            raise _fault(manifest, "file-duplicate", f"{path} is listed twice", *at)
        if root.digests[root.include(root.resolve(manifest, at))] != file["digest"]:
            message = f"{path} was changed after the bundle was built"
            raise _fault(manifest, "file-digest-mismatch", message, *at)


def _verify_catalogs(manifest: Document, root: Root) -> None:
    for catalog in _CATALOGS:
        for index, item in enumerate(manifest.value[catalog]):
            if root.digests.get(normalised(item["path"])) != item["digest"]:
                message = f"files does not list {item['path']} with this digest"
                raise _fault(manifest, "catalog-mismatch", message, catalog, index)


def _provider_manifest(manifest: Document, root: Root) -> Document:
    path = normalised(manifest.value["providerManifest"])
    if path not in root.digests:
        message = f"files does not list {path}"
        raise _fault(manifest, "provider-unlisted", message, "providerManifest")
    provider = root.document(path)
    declared = provider.value if isinstance(provider.value, dict) else {}
    for field, claimed in manifest.value["provider"].items():
        if declared.get(field) != claimed:
            message = f"{path} gives another {field}: {declared.get(field)}"
            raise _fault(manifest, "provider-mismatch", message, "provider", field)
    return provider


def _verify_reachable(manifest: Document, root: Root, definitions: Definitions) -> None:
    def identities(items: Json) -> list[tuple[str, str]]:
        return sorted((item["id"], normalised(item["path"])) for item in items)

    claimed, actual = manifest.value, describe(definitions, definitions.digests).to_dict()
    for catalog in _CATALOGS:
        if identities(claimed[catalog]) != identities(actual[catalog]):
            message = f"these are not the {catalog} that the Provider reaches"
            raise _fault(manifest, "catalog-mismatch", message, catalog)
    reached = {
        (definitions.root / path).relative_to(root.folder).as_posix(): digest
        for path, digest in definitions.digests.items()
    }
    if odd := sorted({path for path, _ in reached.items() ^ root.digests.items()}):
        state = "is reachable, and not listed as it is" if odd[0] in reached else "is not reachable"
        raise _fault(manifest, "files-mismatch", f"{odd[0]} {state}", "files")
    if claimed["graphDependencies"] != actual["graphDependencies"]:
        message = "these are not the Subgraphs that the Graphs call"
        raise _fault(manifest, "dependencies-mismatch", message, "graphDependencies")
