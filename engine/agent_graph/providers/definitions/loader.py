"""Loading a Provider in stages. A stage reports all its faults, and any fault ends the loading."""

from pathlib import Path

from agent_graph.core.errors import Faults
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas import definitions as schemas
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.graphs import check_call, expanded_sizes, read_graph
from agent_graph.providers.definitions.model import Definitions, GraphDefinition, Node, Policy
from agent_graph.providers.definitions.policy import read_policy
from agent_graph.providers.definitions.references import (
    DefinitionCache,
    check_materializer,
    read_action,
    read_resource,
)
from agent_graph.providers.definitions.root import Root


def load_definitions(manifest: Document, *, with_policy: bool = True) -> Definitions:
    check_schema(manifest, schemas.PROVIDER)
    return _Loader(manifest).load(with_policy)


class _Loader:
    def __init__(self, manifest: Document) -> None:
        self._manifest = manifest
        self._root = Root(Path(manifest.name).parent)
        self._actions = DefinitionCache(self._root, "action", read_action)
        self._resources = DefinitionCache(self._root, "resource", read_resource)
        self._graphs: dict[str, GraphDefinition] = {}
        self._sizes: dict[str, int] = {}
        self._catalog: str | None = None
        self._codes: dict[str, Json] = {}
        self._faults = Faults()

    def load(self, with_policy: bool) -> Definitions:
        self._root.include(Path(self._manifest.name).name)
        for stage in (
            self._read_catalog,
            self._read_graphs,
            self._follow_references,
            lambda: self._sizes.update(expanded_sizes(self._graphs)),
            self._check_reason_codes,
            self._check_materializers,
        ):
            stage()
            self._faults.raise_any()
        policy = Policy()
        if with_policy:
            policy = read_policy(self._root, self._graphs, self._actions.loaded, self._faults)
        self._faults.raise_any()
        return Definitions(
            id=self._manifest.value["id"],
            version=self._manifest.value["version"],
            manifest=self._manifest,
            graphs=self._graphs,
            sizes=self._sizes,
            actions=self._actions.loaded,
            resources=self._resources.loaded,
            catalog=self._catalog,
            codes=self._codes,
            digests=self._root.digests,
            policy=policy,
        )

    def _read_catalog(self) -> None:
        if "codes" not in self._manifest.value.get("catalogs", {}):
            return
        self._catalog = self._root.resolve(self._manifest, ("catalogs", "codes"))
        catalog = self._root.document(self._catalog)
        check_schema(catalog, schemas.CODE_CATALOG)
        for index, entry in enumerate(catalog.value["codes"]):
            if entry["code"] in self._codes:
                message = f'an earlier entry already has the code "{entry["code"]}"'
                at = ("codes", index, "code")
                self._faults.add(catalog.fault("code-catalog-code-duplicate", message, at))
            self._codes.setdefault(entry["code"], entry)
            with self._faults.gathering():
                at = ("codes", index, "document")
                if "document" in entry and self._resources.follow(catalog, at).materializer:
                    message = "the document of a code must be a static Resource"
                    self._faults.add(catalog.fault("code-document-dynamic", message, at))

    def _read_graphs(self) -> None:
        for index in range(len(self._manifest.value["graphs"])):
            with self._faults.gathering():
                path = self._root.resolve(self._manifest, ("graphs", index))
                graph = read_graph(self._root.document(path), path, self._faults)
                if (first := self._graphs.setdefault(graph.id, graph)) is not graph:
                    message = f'{first.path} already declares the id "{graph.id}"'
                    self._faults.add(graph.document.fault("graph-id-duplicate", message, ("id",)))

    def _follow_references(self) -> None:
        for graph in self._graphs.values():
            for node in graph.nodes.values():
                check_call(self._graphs, graph, node, self._faults)
                if node.work.action:
                    with self._faults.gathering():
                        self._actions.follow(graph.document, (*node.pointer, "action"))
                if node.gate:
                    self._check_gate(graph.document, node)
                self._follow_resources(graph.document, node)

    def _check_gate(self, document: Document, node: Node) -> None:
        def report(code: str, message: str, *field: str) -> None:
            self._faults.add(document.fault(code, message, (*node.pointer, *field)))

        def effect_of(*field: str) -> str | None:
            with self._faults.gathering():
                return self._actions.follow(document, (*node.pointer, *field)).effect
            return None

        delegated = document.value["nodes"][node.index].get("delegated")
        if node.work.inspection and effect_of("inspectionAction") not in ("read", None):
            message = "an inspection Action must have effect: read"
            report("gate-inspection-effect-invalid", message, "inspectionAction")
        if delegated is not None and not (node.gate and node.gate.delegated_by):
            message = "delegated needs a Gate with delegatable: true and an authority"
            report("gate-delegated-policy-invalid", message, "delegated")
        if delegated and delegated.get("inspection") == "skip" and not node.work.inspection:
            message = "this Gate has no inspection Action to skip"
            report("gate-delegated-inspection-missing", message, "delegated", "inspection")
        for given, field in (
            ("resolutionAction" in (delegated or ()), ("delegated", "resolutionAction")),
            (node.work.resolution, ("resolutionAction",)),
        ):
            if given and effect_of(*field) == "read":
                message = "a resolution Action must have effect: write or external"
                report("gate-resolution-effect-invalid", message, *field)

    def _follow_resources(self, document: Document, node: Node) -> None:
        written = document.value["nodes"][node.index]
        owners: list[tuple[Pointer, Json]] = [(node.pointer, written)]
        owners.append(((*node.pointer, "delegated"), written.get("delegated", {})))
        for pointer, owner in owners:
            for name in ("required", "recommended"):
                for index in range(len(owner.get("resources", {}).get(name, ()))):
                    with self._faults.gathering():
                        self._resources.follow(document, (*pointer, "resources", name, index))

    def _check_reason_codes(self) -> None:
        if self._catalog is None:
            return
        for graph in self._graphs.values():
            for node in graph.nodes.values():
                if not (reason := node.reason_code):
                    continue
                if reason not in self._codes:
                    code, problem = "route-reason-code-missing", f'has no code "{reason}"'
                    meant = self._faults.nearest(reason, self._codes)
                elif self._codes[reason]["kind"] != "route-reason":
                    code, meant = "route-reason-code-kind-invalid", None
                    problem = f'lists "{reason}" as a diagnostic, not a route-reason'
                else:
                    continue
                message, at = f"{self._catalog} {problem}", (*node.pointer, "reasonCode")
                self._faults.add(graph.document.fault(code, message, at, suggestion=meant))

    def _check_materializers(self) -> None:
        resources = self._resources.loaded
        for path, resource in resources.items():
            if resource.materializer:
                with self._faults.gathering():
                    action = self._actions.follow(resource.document, ("materializer",))
                    resources[path] = check_materializer(self._root, resource, action)
