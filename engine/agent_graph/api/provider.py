"""A loaded Provider or bundle.

Whatever a plain evaluation does not need is imported late, since agents run one at every step.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agent_graph.api.graph import Graph
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.interface import Program
from agent_graph.formats.files.document import PathLike, absolute
from agent_graph.formats.identity.digests import check_revision
from agent_graph.providers.definitions.inspection import (
    action_views,
    checks_by_path,
    graph_view,
    inspect_definitions,
)
from agent_graph.providers.definitions.loader import load_definitions
from agent_graph.providers.definitions.model import Definitions
from agent_graph.providers.resources.locations import find_resource, list_codes, locate, locate_code
from agent_graph.records.bundle import Bundle
from agent_graph.records.checks import FactCheck
from agent_graph.records.codes import CodeList, CodeLocation
from agent_graph.records.findings import CheckReport
from agent_graph.records.inspection import Inspection
from agent_graph.records.route import ResourceLocation
from agent_graph.records.testing import TestReport
from agent_graph.records.verification import VerifyReport
from agent_graph.records.views import ActionView, GraphView
from agent_graph.search.budget import DEFAULT_SECONDS, Budget


class Provider:
    """Get one from `load`. What does not suit an execution graph is `operation-unsupported`."""

    def __init__(self, definitions: Definitions, manifest: Path) -> None:
        self._definitions = definitions
        self._graphs: dict[tuple[str | None, str, bool], Graph] = {}
        self.id: str = definitions.id
        self.version: str = definitions.version
        self.manifest: Path = manifest

    def __repr__(self) -> str:
        return f"<Provider {self.id!r} {self.version}, from {str(self.manifest)!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_graphs": {}}  # a copy compiles only those that it is asked for

    def graph(self, id: str | None = None, entry: str = "default", *, cache: bool = True) -> Graph:
        """A Graph, compiled once. With the `cache`, it keeps the Decisions of single states."""
        require_type(str | None, "text", id=id)
        require_type(str, "text", entry=entry)
        if (key := (id, entry, bool(cache))) not in self._graphs:
            self._graphs[key] = Graph(self._compile(*key))
        return self._graphs[key]

    def inspect(self) -> Inspection:
        """A summary of what it holds."""
        return inspect_definitions(self._definitions)

    def graphs(self) -> Mapping[str, GraphView]:
        """Its Graphs by id, with their nodes and edges."""
        graphs = self._definitions.graphs
        return {name: graph_view(self._definitions, graph) for name, graph in graphs.items()}

    def actions(self) -> Mapping[str, ActionView]:
        """Its reachable Actions, by id."""
        return action_views(self._definitions)

    def fact_paths(self, graph: str | None = None) -> Mapping[str, tuple[FactCheck, ...]]:
        """The paths that a Graph and its Subgraphs check, sorted, each with its checks.

        By default, those of every Graph.
        """
        return checks_by_path(self._definitions.selected(graph))

    def draft_facts_schema(self, graph: str | None = None) -> dict[str, Json]:
        """A first JSON Schema for the facts, inferred from the checks of `fact_paths`."""
        from agent_graph.providers.definitions.facts.draft import draft_schema

        return draft_schema(check for each in self.fact_paths(graph).values() for check in each)

    def test(
        self,
        path: PathLike = "tests",
        *more_paths: PathLike,
        matching: str | None = None,
        coverage: bool = False,
        generate: PathLike | None = None,
        budget: float = DEFAULT_SECONDS,
    ) -> TestReport:
        """Run the cases of files and folders, or those whose name or path contains `matching`.

        `generate` is a folder for the cases that are lacking. Here, in `check` and in `verify`,
        `budget` is the seconds that all the searches may take.
        """
        from agent_graph.testing.cases import read_cases, select_cases
        from agent_graph.testing.runner import run_cases

        require_type(str | None, "text", matching=matching)
        paths = [absolute(each) for each in (path, *more_paths)]
        if coverage or generate is not None:
            folder = None if generate is None else absolute(generate)
            return self._cover(paths, matching, folder, budget)
        return run_cases(select_cases(read_cases(*paths), matching), self.graph)

    def check(
        self, graph: str | None = None, *, release: bool = False, budget: float = DEFAULT_SECONDS
    ) -> CheckReport:
        """Look for flaws that validation cannot see, in one Graph or in all.

        `release` adds the checklist for all that a bundle would hold, and for the test cases.
        """
        from agent_graph.analysis.check import check_definitions

        findings = check_definitions(self._definitions, graph, Budget.given(budget))
        if release:
            from agent_graph.analysis.release import with_release_findings

            findings = with_release_findings(self._definitions, findings)
        return CheckReport(tuple(findings))

    def verify(
        self, path: PathLike = "properties", *, budget: float = DEFAULT_SECONDS
    ) -> VerifyReport:
        """Prove the properties of a file or folder over every state, or refute them."""
        from agent_graph.analysis.properties import read_properties
        from agent_graph.analysis.verify import verify

        return verify(read_properties(self._definitions, absolute(path)), Budget.given(budget))

    def build(
        self,
        output: PathLike = "dist/provider",
        *,
        allow: Iterable[str] = (),
        with_policy: bool = True,
    ) -> Bundle:
        """Copy the reachable files into a bundle, and return its manifest.

        A credential or a stray file is refused, unless `allow` names it as `CODE@PATH`. The
        JavaScript implementation loads only a bundle that has no policy.
        """
        from agent_graph.analysis.release import require_shippable
        from agent_graph.providers.bundles.build import build

        definitions = self._definitions
        if not with_policy:
            definitions = load_definitions(definitions.manifest, with_policy=False)
        require_shippable(definitions, allow)
        return build(definitions, absolute(output))

    def locate(self, resource: str, *, revision: str | None = None) -> ResourceLocation:
        """A reachable Resource, by id or by path. A dynamic one is tied to the `revision`."""
        if revision is not None:
            check_revision(revision)
        return locate(self._definitions, find_resource(self._definitions, resource), revision)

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

        require_type(Mapping | None, "a map", environment=environment)
        process_limits = ProcessLimits(timeout_ms, max_output_bytes, max_error_bytes)
        request = Request(
            absolute(cache), revision, absolute(workspace), input, environment or {}, process_limits
        )
        return materialize(self._definitions, find_resource(self._definitions, resource), request)

    def codes(self) -> CodeList:
        """The Code Catalog's entries, as written."""
        return list_codes(self._definitions)

    def locate_code(self, code: str) -> CodeLocation:
        """One entry of the Code Catalog, with the location of its document."""
        return locate_code(self._definitions, code)

    def _compile(self, graph: str | None, entry: str, cache: bool) -> Program:
        if graph is None:
            message = f"say which Graph: {', '.join(self._definitions.graphs)}"
            raise AgentGraphError("graph-selection-missing", message)
        return AgentGraphProgram(self._definitions, graph, entry, cache)

    def _cover(
        self, paths: list[Path], matching: str | None, generate: Path | None, budget: float
    ) -> TestReport:
        from agent_graph.testing.suite import run_with_coverage

        return run_with_coverage(self._definitions, self.graph, paths, matching, generate, budget)
