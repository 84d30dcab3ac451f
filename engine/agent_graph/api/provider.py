"""A loaded Provider, bundle or execution graph.

Whatever a plain evaluation does not need is imported late, since agents run one at every step.
"""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agent_graph.api.graph import Graph
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import log
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.kind import AgentGraphKind
from agent_graph.evaluator.program.interface import Kind
from agent_graph.formats.files.document import Document, PathLike, absolute, read_document
from agent_graph.formats.identity.digests import check_revision
from agent_graph.providers.definitions.loader import load_definitions
from agent_graph.providers.resources.locations import (
    CodeList,
    CodeLocation,
    find_resource,
    list_codes,
    locate,
    locate_code,
)
from agent_graph.records.inspection import Inspection
from agent_graph.records.route import ResourceLocation

if TYPE_CHECKING:
    from agent_graph.providers.bundles.manifest import Bundle
    from agent_graph.records.findings import CheckReport
    from agent_graph.testing.runner import TestReport


def load(manifest: PathLike = "provider.yaml") -> "Provider":
    """Load and validate a Provider's manifest, a bundle's `manifest.json` or an execution graph."""
    path = absolute(manifest)
    provider = Provider(_kind_of(read_manifest(path)), path)
    log(logging.INFO, "provider loaded", provider=provider.id, manifest=str(path))
    return provider


def read_manifest(path: Path) -> Document:
    if not os.path.exists(path) or os.path.isdir(path):
        problem = "is a folder, not a manifest" if os.path.isdir(path) else "does not exist"
        raise AgentGraphError("file-missing", f"{path} {problem}")
    return read_document(path)


def _kind_of(manifest: Document) -> Kind:
    fields = manifest.value if isinstance(manifest.value, dict) else {}
    if "nodes" in fields and "schema" not in fields:
        from agent_graph.evaluator.execution_graphs.kind import ExecutionKind

        return ExecutionKind(manifest)
    if fields.get("schema") == "agent-graph.bundle.v1":
        from agent_graph.providers.bundles.verify import load_bundle

        return AgentGraphKind(load_bundle(manifest))
    return AgentGraphKind(load_definitions(manifest))


class Provider:
    """Get one from `load`. What does not suit an execution graph is `operation-unsupported`."""

    def __init__(self, kind: Kind, manifest: Path) -> None:
        self._kind = kind
        self._graphs: dict[tuple[str | None, str, bool], Graph] = {}
        self.id: str = kind.id
        self.manifest: Path = manifest

    def graph(self, id: str | None = None, entry: str = "default", *, cache: bool = True) -> Graph:
        """A Graph, compiled once. Without the `cache` every state goes through the rules."""
        if (id, entry, cache) not in self._graphs:
            self._graphs[id, entry, cache] = Graph(self._kind, id, entry, cache=cache)
        return self._graphs[id, entry, cache]

    def inspect(self) -> Inspection:
        return self._kind.inspect()

    def test(
        self, path: PathLike = "tests", *, coverage: bool = False, generate: PathLike | None = None
    ) -> "TestReport":
        """Run the cases of a file or folder. `generate` is a folder for those that are lacking."""
        if coverage or generate is not None:
            from agent_graph.testing.suite import run_with_coverage

            folder = None if generate is None else absolute(generate)
            definitions = self._kind.definitions("coverage")
            return run_with_coverage(definitions, self.graph, absolute(path), folder)
        from agent_graph.testing.cases import read_cases
        from agent_graph.testing.runner import run_cases

        return run_cases(read_cases(absolute(path)), self.graph)

    def check(self, graph: str | None = None) -> "CheckReport":
        """Look for flaws that validation cannot see, in one Graph or in all."""
        from agent_graph.records.findings import CheckReport

        return CheckReport(tuple(self._kind.check(graph)))

    def build(self, output: PathLike = "dist/provider") -> "Bundle":
        from agent_graph.providers.bundles.build import build

        return build(self._kind.definitions("build"), absolute(output))

    def locate(self, resource: str, *, revision: str | None = None) -> ResourceLocation:
        """A reachable Resource, by id or by path. A dynamic one is tied to the `revision`."""
        definitions = self._kind.definitions("resource")
        if revision is not None:
            check_revision(revision)
        return locate(definitions, find_resource(definitions, resource), revision)

    def materialize(
        self,
        resource: str,
        *,
        cache: PathLike,
        revision: str,
        workspace: PathLike = ".",
        input: Json = None,
        environment: Mapping[str, str] | None = None,
        timeout_ms: int = 30_000,
        max_output_bytes: int = 10 * 1024 * 1024,
        max_error_bytes: int = 1024 * 1024,
    ) -> ResourceLocation:
        """Run a graph-action Resource's materializer, and store what it prints in `cache`."""
        from agent_graph.providers.resources.materialize import Request, materialize
        from agent_graph.providers.resources.process import ProcessLimits

        definitions = self._kind.definitions("resource")
        process_limits = ProcessLimits(timeout_ms, max_output_bytes, max_error_bytes)
        request = Request(
            absolute(cache), revision, absolute(workspace), input, environment or {}, process_limits
        )
        return materialize(definitions, find_resource(definitions, resource), request)

    def codes(self) -> CodeList:
        return list_codes(self._kind.definitions("code"))

    def locate_code(self, code: str) -> CodeLocation:
        return locate_code(self._kind.definitions("code"), code)
