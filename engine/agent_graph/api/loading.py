"""Loading whatever a manifest is: a Provider, a bundle or an execution graph."""

import os
from pathlib import Path

from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import inform
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.providers.definitions.loader import load_definitions


def load(manifest: PathLike = "provider.yaml") -> Provider:
    """Load and validate a Provider's manifest, a bundle's `manifest.json` or an execution graph."""
    path = absolute(manifest)
    provider = _provider_of(read_manifest(path), path)
    inform("provider loaded", provider=provider.id, manifest=str(path))
    return provider


def read_manifest(path: Path) -> Document:
    if not os.path.exists(path) or os.path.isdir(path):
        problem = "is a folder, not a manifest" if os.path.isdir(path) else "does not exist"
        raise AgentGraphError("file-missing", f"{path} {problem}")
    if _is_pack(path):
        from agent_graph.evaluator.execution_graphs.graph import read_pack

        return read_pack(path)
    return read_document(path)


def _is_pack(path: Path) -> bool:
    return path.suffix.lower() == ".gtpack"


def _provider_of(manifest: Document, path: Path) -> Provider:
    fields = manifest.value if isinstance(manifest.value, dict) else {}
    if _is_pack(path) or ("nodes" in fields and "schema" not in fields):
        from agent_graph.api.execution_provider import ExecutionProvider

        return ExecutionProvider(manifest, path)
    if fields.get("schema") == "agent-graph.bundle.v1":
        from agent_graph.providers.bundles.manifest import load_bundle

        return Provider(load_bundle(manifest), path)
    return Provider(load_definitions(manifest), path)
