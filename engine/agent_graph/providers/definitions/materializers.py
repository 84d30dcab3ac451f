"""What a dynamic Resource requires of the Action that materializes it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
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
    schemas = root.document(action.input_schema), root.document(action.output_schema)
    validator, _ = map(_compiled, schemas)
    contract = HostContract(*map(_identity, schemas))
    _check_input(resource, validator, schemas[0])
    return replace(resource, contract=contract)


def _compiled(schema: Document) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        Draft202012Validator.check_schema(schema.value)
        _resolve_references(schema.value)
    except SchemaError as error:
        problem, pointer = error.message, tuple(error.absolute_path)
    except Unresolvable as error:
        problem, pointer = f'the reference "{error.ref}" does not lead into this file', ()
    except (RecursionError, ValueError, TypeError) as error:
        problem, pointer = f"it cannot be compiled: {error}", ()
    else:
        # An empty registry fetches nothing, where the default one would.
        checker = Draft202012Validator.FORMAT_CHECKER
        return Draft202012Validator(schema.value, registry=Registry(), format_checker=checker)
    message = f"this is not a usable JSON Schema: {problem[:300]}"
    raise AgentGraphError.of(schema.fault("schema-compile-failed", message, pointer))


def _resolve_references(schema: Json) -> None:
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    top = DRAFT202012.create_resource(schema)
    registry: Registry[Any] = Registry()
    for resolver, part in (parts := [(registry.resolver_with_root(top), top)]):
        for reference in _references_in(part.contents):
            resolver.lookup(reference)
        parts += [(resolver.in_subresource(each), each) for each in part.subresources()]


def _references_in(schema: Json) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from (schema[keyword] for keyword in ("$ref", "$dynamicRef") if keyword in schema)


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


def _check_input(resource: Resource, validator: Any, schema: Document) -> None:
    try:
        misfits = list(validator.iter_errors(resource.input))
    except (RecursionError, re.error) as error:
        message = f"this schema cannot be applied: {error}"
        raise AgentGraphError.of(schema.fault("schema-compile-failed", message)) from error
    if faults := [
        resource.document.fault(
            "schema-invalid",
            f"the input does not fit its schema: {misfit.message[:300]}",
            ("input", *misfit.absolute_path),
        )
        for misfit in misfits
    ]:
        raise AgentGraphError.of(*faults)
