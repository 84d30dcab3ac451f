"""What a dynamic Resource requires of the Action that materializes it."""

import re
from dataclasses import replace

from agent_graph.core.errors import AgentGraphError
from agent_graph.formats.files.document import Document
from agent_graph.providers.definitions.model import Action, HostContract, Resource
from agent_graph.providers.definitions.root import Root


def check_materializer(root: Root, resource: Resource, action: Action) -> Resource:
    """The Resource, with its contract if the host materializes it."""

    def refuse(code: str, need: str, field: str) -> AgentGraphError:
        message = f"this Action materializes {resource.id}, so it needs {need}"
        return AgentGraphError.of(action.document.fault(code, message, (field,)))

    if action.effect != "read":
        raise refuse("materializer-effect-invalid", "effect: read", "effect")
    if resource.protocol == "graph-action":
        if action.runner not in ("command", "script"):
            raise refuse("materializer-runner-invalid", "runner: command or script", "runner")
        return resource
    if action.runner != "host":
        raise refuse("host-materializer-runner-invalid", "runner: host", "runner")
    if not (action.input_schema and action.output_schema):
        raise refuse("host-materializer-contract-missing", "inputSchema and outputSchema", "id")
    # Slow to import, and most Providers have no host Action.
    from agent_graph.providers.definitions.host_schemas.checks import check_host_schema, check_input

    schemas = root.document(action.input_schema), root.document(action.output_schema)
    for schema in schemas:
        check_host_schema(schema)
    contract = HostContract(*map(_identity, schemas))
    check_input(resource.document, schemas[0])
    return replace(resource, contract=contract)


def _identity(schema: Document) -> str:
    value = schema.value if isinstance(schema.value, dict) else {}
    declared = value.get("properties", {}).get("schema")
    constant = declared.get("const") if isinstance(declared, dict) else None
    if isinstance(constant, str) and constant:
        identity, pointer = constant, ["properties", "schema", "const"]
    else:
        identity, pointer = value.get("$id", ""), ["$id"]
    if not identity:
        message = "this schema needs an identity: properties.schema.const, or $id"
        raise AgentGraphError.of(schema.fault("schema-protocol-id-missing", message))
    if not re.search(r"[./]v[1-9][0-9]*\Z", identity):
        message = f'the identity "{identity}" must end in a version, such as .v1 or /v1'
        code = "schema-protocol-id-unversioned"
        raise AgentGraphError.of(schema.fault(code, message, tuple(pointer)))
    return identity
