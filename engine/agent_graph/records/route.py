"""The Route record and its parts, with the locations of Resources and the receipts for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, cast

from agent_graph.core.errors import AgentGraphError, Diagnostic, Severity, require_type
from agent_graph.core.serialisation import INTERNAL, Json, Record, fields_in
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.exchange import READ_RECEIPTS, RESOURCE_LOCATION
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.definitions import Effect, Folder, ResourceKind, ResourceProtocol, Runner
from agent_graph_rulesets.language import Availability, Resolution, Status


@dataclass(frozen=True)
class ResourceLocation(Record):
    """Where a Resource's content is (`file_path`), or how to get it (`materialize`).

    `output_schema_path` is the schema that a host's result must fit. It is not in the JSON form.
    """

    schema: str
    id: str
    kind: ResourceKind
    media_type: str
    revision: str | None = None
    digest: str | None = None
    file_path: Path | None = None
    materialize: Mapping[str, Json] | None = None
    read_state: Literal["current", "read-required"] | None = None
    output_schema_path: Path | None = field(default=None, compare=False, metadata=INTERNAL)

    @property
    def protocol(self) -> ResourceProtocol:
        """Whether it is a file, or is materialized by a Graph's Action or by the host."""
        return cast(ResourceProtocol, self.schema.split(".")[-2])

    @classmethod
    def from_dict(cls, value: Mapping[str, Json]) -> "ResourceLocation":
        """Validate and read what `to_dict` wrote."""
        check_schema(Document.given("the Resource location", value), RESOURCE_LOCATION)
        path = value.get("filePath")
        return cls(**fields_in(cls, {**value, "filePath": path and Path(path)}))


@dataclass(frozen=True)
class RouteAction(Record):
    """The Action to carry out, with the locations of its Skill and schemas."""

    id: str
    runner: Runner
    effect: Effect
    handler: str | None = None
    skill: ResourceLocation | None = None
    input_schema: ResourceLocation | None = None
    output_schema: ResourceLocation | None = None


@dataclass(frozen=True)
class PlannedCommand(Record):
    """What the host runs: a shell `command`, or one of its own `handler`s."""

    command: str | None
    handler: str | None
    effect: Effect
    cwd: Folder
    working_directory: Path


@dataclass(frozen=True)
class PlannedAction(Record):
    """An Action of a Gate, with the commands that carry it out."""

    action: RouteAction
    command_plan: tuple[PlannedCommand, ...]


@dataclass(frozen=True)
class RouteGate(Record):
    """The decision to be made. `resolution` says whether a user must make it."""

    id: str
    prompt: str
    authority: str | None
    delegatable: bool | None
    resolution: Resolution
    inspection_action: PlannedAction | None = None
    resolution_action: PlannedAction | None = None


@dataclass(frozen=True)
class RouteResources(Record):
    """What must be read before acting, and what may help."""

    required: tuple[ResourceLocation, ...] = ()
    recommended: tuple[ResourceLocation, ...] = ()


@dataclass(frozen=True)
class AfterAction(Record):
    """What the host does next: record the outcome under the key `record_node`, and evaluate."""

    evaluate: bool
    record_node: str


@dataclass(frozen=True)
class Route(Record):
    """One candidate, with all that a host needs to act on it."""

    SCHEMA = "agent-graph.route.v1"

    provider: str
    revision: str
    route_id: str
    graph: str
    node: str
    status_code: Status
    reason_code: str
    hint: str | None
    availability: Availability
    call_path: tuple[str, ...]
    action: RouteAction | None
    command_plan: tuple[PlannedCommand, ...]
    resources: RouteResources
    gate: RouteGate | None
    diagnostics: tuple[Diagnostic, ...]
    after_action: AfterAction


@dataclass(frozen=True)
class CodeLocation(Record):
    """One entry of the Code Catalog, with the location of its document."""

    SCHEMA = "agent-graph.code-location.v1"

    provider: str
    code: str
    kind: Literal["route-reason", "diagnostic"]
    summary: str
    severity: Severity | None
    document: ResourceLocation | None


@dataclass(frozen=True)
class CodeList(Record):
    """The Code Catalog's entries, as written. `catalog` is its file, if there is one."""

    provider: str
    catalog: Path | None
    codes: tuple[Mapping[str, str], ...]


@dataclass(frozen=True)
class ReadReceipt(Record):
    """A host's word that it read a Resource: a file by `digest`, a dynamic one by `revision`."""

    id: str
    digest: str
    revision: str | None = None


@dataclass(frozen=True)
class Receipts:
    held: tuple[ReadReceipt, ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Json] | Iterable[ReadReceipt], provider: str) -> "Receipts":
        if isinstance(given, Iterable) and not isinstance(given, Mapping):
            held = tuple(given)
            for receipt in held:
                require_type(ReadReceipt, "a ReadReceipt", receipt=receipt)
            return cls(held)
        check_schema(Document.given("the receipts", given), READ_RECEIPTS)
        if (owner := given["provider"]) != provider:
            message = f"these receipts are for the Provider {owner}, not {provider}"
            raise AgentGraphError("resource-receipts-provider-mismatch", message)
        return cls(tuple(ReadReceipt(**receipt) for receipt in given["receipts"]))

    def mark(self, location: ResourceLocation) -> ResourceLocation:
        """The location with its `read_state`."""
        proof = "digest" if location.file_path else "revision"
        is_current = any(
            receipt.id == location.id and getattr(receipt, proof) == getattr(location, proof)
            for receipt in self.held
        )
        return replace(location, read_state="current" if is_current else "read-required")
