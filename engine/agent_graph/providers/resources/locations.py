"""Where a Resource or a code's document is to be found."""

from agent_graph.core.errors import AgentGraphError, require_type, unknown_name
from agent_graph.core.serialisation import Json
from agent_graph.providers.definitions.model import Definitions, Resource
from agent_graph.providers.definitions.root import normalised, outside_root
from agent_graph.records.codes import CodeList, CodeLocation
from agent_graph.records.route import ResourceLocation
from agent_graph.records.words import ResourceKind


def find_resource(definitions: Definitions, name: str) -> Resource:
    """By id, or else by path."""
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
    """Only a dynamic Resource takes the revision."""
    identity = resource.id, resource.kind, resource.media_type
    if resource.content:
        return locate_file(definitions, resource.content, *identity)
    request: dict[str, Json] = {"resourceId": resource.id}
    if resource.contract and resource.materializer:
        request = {
            "handler": definitions.actions[resource.materializer].handler,
            "input": {"schema": resource.contract.input, "value": resource.input},
            "output_schema": resource.contract.output,
        }
    schema = f"agent-graph.resource-location.{resource.protocol}.v1"
    return ResourceLocation(schema, *identity, revision=revision, materialize=request)


def locate_file(
    definitions: Definitions, path: str, name: str, kind: ResourceKind, media_type: str
) -> ResourceLocation:
    return ResourceLocation(
        "agent-graph.resource-location.file.v1",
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
