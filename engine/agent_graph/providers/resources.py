"""Locating Resources and the documents of codes, and checking what a host returns for one."""

from collections.abc import Mapping
from dataclasses import replace

from agent_graph.core.errors import AgentGraphError, require_type, unknown_name
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.identity.canonical import digest
from agent_graph.formats.schemas.exchange import HOST_ACTION_RESULT, location_schema
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.model import Definitions, Resource
from agent_graph.providers.definitions.root import normalised, outside_root
from agent_graph.records.definitions import ResourceKind
from agent_graph.records.route import CodeList, CodeLocation, ReadReceipt, ResourceLocation


def find_resource(definitions: Definitions, name: str) -> Resource:
    """The Resource with this id or, failing that, with this path."""
    require_type(str, "text", resource=name)
    by_id = {resource.id: resource for resource in definitions.resources.values()}
    if name in by_id:
        return by_id[name]
    if problem := outside_root(name):
        raise AgentGraphError(*problem)
    if normalised(name) not in definitions.resources:
        message = f'no reachable Resource has the id or path "{name}"'
        raise unknown_name("resource-missing", message, name, [*by_id, *definitions.resources])
    return definitions.resources[normalised(name)]


def locate(definitions: Definitions, resource: Resource, revision: str | None) -> ResourceLocation:
    """A Resource's location. The `revision` goes only into that of a dynamic Resource."""
    identity = resource.id, resource.kind, resource.media_type
    if resource.content:
        return locate_file(definitions, resource.content, *identity)
    schema = location_schema(resource.protocol)
    location = ResourceLocation(schema, *identity, revision=revision)
    if not (resource.contract and resource.materializer):
        return replace(location, materialize={"resourceId": resource.id})
    action = definitions.actions[resource.materializer]
    request = {
        "handler": action.handler,
        "input": {"schema": resource.contract.input, "value": resource.input},
        "output_schema": resource.contract.output,
    }
    schema_path = definitions.root / str(action.output_schema)
    return replace(location, materialize=request, output_schema_path=schema_path)


def locate_file(
    definitions: Definitions, path: str, name: str, kind: ResourceKind, media_type: str
) -> ResourceLocation:
    return ResourceLocation(
        location_schema("file"),
        name,
        kind,
        media_type,
        digest=definitions.digests[path],
        file_path=definitions.root / path,
    )


def list_codes(definitions: Definitions) -> CodeList:
    catalog = definitions.root / definitions.catalog if definitions.catalog else None
    return CodeList(definitions.id, catalog, tuple(definitions.codes.values()))


def locate_code(definitions: Definitions, code: str) -> CodeLocation:
    require_type(str, "text", code=code)
    entry: Json = definitions.codes.get(code)
    if not entry:
        message = f'the Code Catalog has no code "{code}"'
        raise unknown_name("code-missing", message, code, definitions.codes)
    document = None
    if "document" in entry:
        document = locate(definitions, definitions.resources[normalised(entry["document"])], None)
    return CodeLocation(
        definitions.id, code, entry["kind"], entry["summary"], entry.get("severity"), document
    )


GivenLocation = ResourceLocation | Mapping[str, Json]


def host_input_digest(location: GivenLocation) -> str:
    """The `input_digest` that a result for this location must have."""
    request = _request(_read(location))
    return digest({"handler": request["handler"], "input": request["input"]})


def host_output_digest(result: Mapping[str, Json]) -> str:
    """The digest of a result's output, whether that is inline or a managed resource."""
    output = _checked(result)["output"]
    return digest(output["inline"]) if "inline" in output else str(output["resource"]["digest"])


def validate_host_result(location: GivenLocation, result: Mapping[str, Json]) -> None:
    """Raise unless the result answers this location's request, and its inline output fits."""
    location = _read(location)
    request, answer = _request(location), _checked(result)
    output_schemas = answer["output"]["schema"], request["output_schema"]
    for code, field, given, wanted in (
        ("handler-mismatch", "handler", answer["handler"], request["handler"]),
        ("input-stale", "input_digest", answer["input_digest"], host_input_digest(location)),
        ("output-schema-mismatch", "output.schema", *output_schemas),
    ):
        if given != wanted:
            message = f"the result's {field} is {given}, but {location.id} needs {wanted}"
            raise AgentGraphError(f"host-action-{code}", message)
    if "inline" in answer["output"]:
        _check_inline_output(location, result)


def accept_host_result(location: GivenLocation, result: Mapping[str, Json]) -> ReadReceipt:
    """Validate a result, and give the receipt that makes the Resource `current` in its Route."""
    validate_host_result(location := _read(location), result)
    return ReadReceipt(location.id, host_output_digest(result), location.revision)


def _check_inline_output(location: ResourceLocation, result: Mapping[str, Json]) -> None:
    from agent_graph.providers.json_schemas.host_actions import require_fit  # slow to import

    if not location.output_schema_path:
        message = (
            f"this location of {location.id} was read from JSON, which does not hold the schema"
            " that the output must fit; give provider.locate(id, revision=revision) instead"
        )
        raise AgentGraphError("host-action-location-invalid", message)
    host_output_digest(result)  # refuses what is not JSON, which the validator cannot take
    holder = Document.given("the host result", result)
    require_fit(holder, ("output", "inline"), read_document(location.output_schema_path))


def _read(location: GivenLocation) -> ResourceLocation:
    if isinstance(location, ResourceLocation):
        return location
    return ResourceLocation.from_dict(location)


def _request(location: ResourceLocation) -> Mapping[str, Json]:
    if location.protocol != "host-action" or not location.materialize:
        message = f"{location.id} is a {location.protocol} Resource, not a host-action one"
        raise AgentGraphError("host-action-location-invalid", message)
    return location.materialize


def _checked(result: Mapping[str, Json]) -> Json:
    document = Document.given("the host result", result)
    check_schema(document, HOST_ACTION_RESULT)
    return document.value
