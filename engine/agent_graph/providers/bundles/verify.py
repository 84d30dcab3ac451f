"""Loading a bundle, which must be exactly what its manifest says."""

from pathlib import Path

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.exchange import BUNDLE
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.bundles.manifest import bundle_digest, describe
from agent_graph.providers.definitions.loader import load_definitions
from agent_graph.providers.definitions.model import Definitions
from agent_graph.providers.definitions.root import Root, normalised

_CATALOGS = ("graphs", "actions", "resources", "schemas")


def load_bundle(manifest: Document) -> Definitions:
    check_schema(manifest, BUNDLE)
    claimed, root = manifest.value, Root(Path(manifest.name).parent)
    if bundle_digest(claimed) != claimed["digest"]:
        raise _fault(
            manifest, "digest-mismatch", "the manifest was changed after it was built", "digest"
        )
    _verify_files(manifest, root)
    _verify_catalogs(manifest, root)
    provider = _provider_manifest(manifest, root)
    definitions = load_definitions(provider)
    _verify_reachable(manifest, root, definitions)
    return definitions


def _fault(manifest: Document, code: str, message: str, *pointer: str | int) -> AgentGraphError:
    return AgentGraphError.of(manifest.fault(f"bundle-{code}", message, pointer))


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
        raise _fault(
            manifest, "provider-unlisted", f"files does not list {path}", "providerManifest"
        )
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
