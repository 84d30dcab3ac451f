"""A loaded Provider or bundle."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import agent_graph
from agent_graph.api.graph import Graph
from agent_graph.core.errors import AgentGraphError, require_type, texts_in
from agent_graph.core.limits import DEFAULT_SECONDS, Budget
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.formats.files.paths import PathLike, PathOrStream, absolute
from agent_graph.formats.identity.canonical import check_revision
from agent_graph.providers.definitions.loader import load_definitions
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.definitions import FactCheck


class Provider:
    """A Provider, from `load`. For an execution graph, some methods are `operation-unsupported`."""

    def __init__(self, definitions: Definitions, manifest: Path) -> None:
        self._definitions = definitions
        self._graphs: dict[tuple[str | None, str, bool], Graph] = {}
        self.id: str = definitions.id
        self.version: str = definitions.version
        self.manifest: Path = manifest

    def __repr__(self) -> str:
        return f"<Provider {self.id!r} {self.version}, from {str(self.manifest)!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_graphs": {}}  # a copy compiles its Graphs again, on demand

    def graph(self, id: str | None = None, entry: str = "default", *, cache: bool = True) -> Graph:
        """A Graph, compiled once. With the `cache`, it keeps the Decisions of single states."""
        require_type(str | None, "text", id=id)
        require_type(str, "text", entry=entry)
        if (key := (id, entry, bool(cache))) not in self._graphs:
            self._graphs[key] = Graph(self._compile(*key))
        return self._graphs[key]

    def inspect(self) -> agent_graph.Inspection:
        """A summary of what it holds."""
        from agent_graph.providers.inspection import inspect_definitions

        return inspect_definitions(self._definitions)

    def graphs(self) -> Mapping[str, agent_graph.GraphView]:
        """Its Graphs by id, with their nodes and edges."""
        from agent_graph.providers.inspection import graph_views

        return graph_views(self._definitions_for("a view of definitions"))

    def actions(self) -> Mapping[str, agent_graph.ActionView]:
        """Its reachable Actions, by id."""
        from agent_graph.providers.inspection import action_views

        return action_views(self._definitions_for("a view of definitions"))

    def fact_paths(self, graph: str | None = None) -> Mapping[str, tuple[FactCheck, ...]]:
        """The paths that a Graph and its Subgraphs check, sorted, each with its checks.

        With no `graph`, it covers every Graph.
        """
        from agent_graph.providers.inspection import checks_by_path

        return checks_by_path(self._definitions.selected(graph))

    def draft_facts_schema(self, graph: str | None = None) -> dict[str, Json]:
        """A first JSON Schema for the facts, inferred from the checks of `fact_paths`."""
        from agent_graph.providers.inspection import draft_schema

        return draft_schema(check for each in self.fact_paths(graph).values() for check in each)

    def test(
        self,
        path: PathLike | None = None,
        *more_paths: PathLike,
        matching: str | None = None,
        coverage: bool = False,
        generate: PathLike | None = None,
        budget: float = DEFAULT_SECONDS,
    ) -> agent_graph.TestReport:
        """Run the cases of files and folders, or those whose name or path contains `matching`.

        With no path, it reads `tests` and `scenarios`. `generate` is a folder for the cases that
        are lacking. Here, in `check` and in `verify`, `budget` is the seconds that all the
        searches may take.
        """
        from agent_graph.testing.cases import read_cases, select_cases, usual_folders
        from agent_graph.testing.runner import report_of, run_cases, run_with_coverage

        require_type(str | None, "text", matching=matching)
        paths = usual_folders() if path is None else [absolute(path)]
        paths += map(absolute, more_paths)
        deadline = Budget.given(budget)
        if coverage or generate is not None:
            folder = None if generate is None else absolute(generate)
            definitions = self._definitions_for("coverage")
            return run_with_coverage(definitions, self.graph, paths, matching, folder, deadline)
        cases = select_cases(read_cases(*paths), matching)
        return report_of(run_cases(cases, self.graph, deadline))

    def check(
        self,
        graph: str | None = None,
        *,
        release: bool = False,
        budget: float = DEFAULT_SECONDS,
        allow: Iterable[str] = (),
    ) -> agent_graph.CheckReport:
        """Look for flaws that validation cannot see, in one Graph or in all.

        `release` adds the checklist for all that a bundle would hold, and for the test cases.
        `allow` drops findings as `CheckReport.allowing` does, but before states are made.
        """
        from agent_graph.analysis.check import check_definitions

        allowed = texts_in("a list of codes", allow=allow)
        findings = check_definitions(self._definitions, graph, Budget.given(budget), allowed)
        if release:
            from agent_graph.analysis.release import with_release_findings

            return with_release_findings(self._definitions, findings).allowing(*allowed)
        return agent_graph.CheckReport(tuple(findings))

    def verify(
        self,
        path: PathLike = "properties",
        *,
        budget: float = DEFAULT_SECONDS,
        as_test: PathLike | None = None,
        html: PathLike | None = None,
    ) -> agent_graph.VerifyReport:
        """Prove the properties of a file or folder over every state or every Run, or refute them.

        The folder `as_test` gets each violating Run as a scenario, and `html` a page of the first.
        """
        from agent_graph.analysis.properties import read_properties
        from agent_graph.analysis.verify import verify

        folder, page = (None if each is None else absolute(each) for each in (as_test, html))
        properties = read_properties(self._definitions_for("verify"), absolute(path))
        report = verify(properties, Budget.given(budget))
        if folder or page:
            from agent_graph.testing.counterexamples import write_counterexamples

            written = write_counterexamples(properties, report, folder, page)
            return replace(report, written=tuple(written))
        return report

    def diff(
        self,
        other: Provider,
        graph: str | None = None,
        entry: str | None = None,
        *,
        output: PathOrStream | None = None,
        budget: float = DEFAULT_SECONDS,
    ) -> agent_graph.DiffReport:
        """What `other`, a later version, does differently in any state.

        By default it covers every Graph and every entry. `Graph.diff` can replay given states.
        """
        from agent_graph.analysis.diff import compare_providers
        from agent_graph.analysis.versions import Versions
        from agent_graph.formats.files.writing import writing_to

        require_type(Provider, "a Provider", other=other)
        require_type(str | None, "text", graph=graph, entry=entry)
        versions = Versions(self._definitions_for("diff"), other._definitions_for("diff"))
        deadline = Budget.given(budget)
        with writing_to(output) as write:
            return compare_providers(versions, graph, entry, deadline, write)

    def build(
        self,
        output: PathLike = "dist/provider",
        *,
        allow: Iterable[str] = (),
        with_policy: bool = True,
    ) -> agent_graph.Bundle:
        """Copy the reachable files into a bundle, and return its manifest.

        A credential or a stray file is refused, unless `allow` names it as `CODE@PATH`. The
        JavaScript implementation loads only a bundle that has no policy.
        """
        from agent_graph.analysis.release import require_shippable
        from agent_graph.providers.bundles.build import build

        definitions = self._definitions_for("build")
        if not with_policy:
            definitions = load_definitions(definitions.manifest, with_policy=False)
        require_shippable(definitions, allow)
        return build(definitions, absolute(output))

    def locate(self, resource: str, *, revision: str | None = None) -> agent_graph.ResourceLocation:
        """A reachable Resource, by id or by path. A dynamic one is tied to the `revision`."""
        from agent_graph.providers.resources import find_resource, locate

        definitions = self._definitions_for("resource")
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
    ) -> agent_graph.ResourceLocation:
        """Run a graph-action Resource's materializer, and store what it prints in `cache`."""
        from agent_graph.providers.materialize import ProcessLimits, Request, materialize
        from agent_graph.providers.resources import find_resource

        definitions = self._definitions_for("resource")
        require_type(Mapping | None, "a map", environment=environment)
        process_limits = ProcessLimits(timeout_ms, max_output_bytes, max_error_bytes)
        request = Request(
            absolute(cache), revision, absolute(workspace), input, environment or {}, process_limits
        )
        return materialize(definitions, find_resource(definitions, resource), request)

    def codes(self) -> agent_graph.CodeList:
        """The Code Catalog's entries, as written."""
        from agent_graph.providers.resources import list_codes

        return list_codes(self._definitions_for("code"))

    def locate_code(self, code: str) -> agent_graph.CodeLocation:
        """One entry of the Code Catalog, with the location of its document."""
        from agent_graph.providers.resources import locate_code

        return locate_code(self._definitions_for("code"), code)

    def _definitions_for(self, operation: str) -> Definitions:
        """An execution graph has no definitions, so it refuses the operation here."""
        return self._definitions

    def _compile(self, graph: str | None, entry: str, cache: bool) -> Program:
        if graph is None:
            message = f"say which Graph: {', '.join(self._definitions.graphs)}"
            raise AgentGraphError("graph-selection-missing", message)
        return AgentGraphProgram(self._definitions, graph, entry, cache)
