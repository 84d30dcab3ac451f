"""Reading and checking the Actions and Resources that Graphs refer to. Each file is read once."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Generic, TypeVar

from agent_graph.core.errors import AgentGraphError, nearest
from agent_graph.formats.files.document import Document, parse_document, parse_front_matter
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas import definitions as schemas
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.formats.schemas.vocabulary import STATIC_KINDS
from agent_graph.providers.definitions.model import Action, HostContract, Resource
from agent_graph.providers.definitions.root import Root

Definition = TypeVar("Definition", Action, Resource)

_PROTOCOLS = {
    schemas.FILE_RESOURCE: "file",
    schemas.GRAPH_ACTION_RESOURCE: "graph-action",
    schemas.HOST_ACTION_RESOURCE: "host-action",
}
_SUCCESSORS = {"agent-graph.resource.v2": schemas.HOST_ACTION_RESOURCE}


class DefinitionCache(Generic[Definition]):
    """The definitions of one kind that have been reached, by path."""

    def __init__(self, root: Root, noun: str, read: Callable[[Root, str], Definition]) -> None:
        self.loaded: dict[str, Definition] = {}
        self._root = root
        self._noun = noun
        self._read: Callable[[Root, str], Definition] = read
        self._paths_by_id: dict[str, str] = {}
        self._failed: dict[str, AgentGraphError] = {}

    def follow(self, document: Document, pointer: Pointer) -> Definition:
        path = self._root.resolve(document, pointer)
        if path in self._failed:
            raise self._failed[path].with_traceback(None)
        if path not in self.loaded:
            try:
                self.loaded[path] = self._admit(self._read(self._root, path))
            except AgentGraphError as error:
                self._failed[path] = error
                raise
        return self.loaded[path]

    def _admit(self, definition: Definition) -> Definition:
        first = self._paths_by_id.setdefault(definition.id, definition.path)
        if first != definition.path:
            message = f'{first} already declares the id "{definition.id}"'
            raise definition.document.error(f"{self._noun}-id-duplicate", message, ("id",))
        return definition


def read_action(root: Root, path: str) -> Action:
    document = root.document(path)
    check_schema(document, schemas.ACTION)
    value = document.value
    named = {
        field: root.include(root.resolve(document, (field,)))
        for field in ("entry", "skill", "inputSchema", "outputSchema")
        if field in value
    }
    extra = [root.resolve(document, ("files", i)) for i in range(len(value.get("files", ())))]
    skill = named.get("skill")
    if skill and (folder := posixpath.dirname(skill)):
        extra += root.files_under(folder)
    return Action(
        id=value["id"],
        path=path,
        runner=value["runner"],
        effect=value["effect"],
        cwd=value.get("cwd", "workspace"),
        command=value.get("command"),
        runtime=value.get("runtime"),
        entry=named.get("entry"),
        args=tuple(value.get("args", ())),
        handler=value.get("handler"),
        skill=skill,
        skill_name=skill and _skill_name(root, skill),
        input_schema=named.get("inputSchema"),
        output_schema=named.get("outputSchema"),
        files=frozenset([path, *named.values(), *map(root.include, extra)]),
        document=document,
    )


def _skill_name(root: Root, path: str) -> str | None:
    with suppress(AgentGraphError):  # a Skill need not have front matter
        name = parse_front_matter(path, root.read(path))[0].value.get("name")
        return name if isinstance(name, str) else None
    return None


def read_resource(root: Root, path: str) -> Resource:
    name, content = str(root.folder / path), root.read(path)
    if path.lower().endswith((".yaml", ".yml", ".json")):
        document = parse_document(name, content)
        schema = document.value.get("schema") if isinstance(document.value, dict) else None
        if schema == schemas.OLDER_RESOURCE:
            return _described_resource(root, path, _upgraded(document))
        if isinstance(schema, str) and schema in _PROTOCOLS:
            return _described_resource(root, path, document)
        if isinstance(schema, str) and schema.startswith("agent-graph.resource."):
            message = f'no Resource has the schema "{schema}"'
            meant = _SUCCESSORS.get(schema) or nearest(schema, _PROTOCOLS)
            raise document.error("schema-invalid", message, ("schema",), suggestion=meant)
        if isinstance(schema, str) and not content.lstrip(b"\xef\xbb\xbf").startswith(b"---"):
            message = "this is neither a Resource's schema, nor is the file Markdown"
            meant = nearest(schema, _PROTOCOLS)
            raise document.error("frontmatter-missing", message, ("schema",), suggestion=meant)
    return _markdown_resource(path, parse_front_matter(name, content)[0])


def _upgraded(older: Document) -> Document:
    is_view = older.value.get("kind") == "context-view"
    schema = schemas.GRAPH_ACTION_RESOURCE if is_view else schemas.FILE_RESOURCE
    return replace(older, value={**older.value, "schema": schema})


def _described_resource(root: Root, path: str, document: Document) -> Resource:
    check_schema(document, schemas.RESOURCE)
    value = document.value
    is_static = "path" in value
    return Resource(
        id=value["id"],
        path=path,
        kind=value["kind"],
        media_type=value["mediaType"],
        protocol=_PROTOCOLS[value["schema"]],
        document=document,
        content=root.include(root.resolve(document, ("path",))) if is_static else None,
        materializer=None if is_static else root.resolve(document, ("materializer",)),
        input=value.get("input"),
    )


def _markdown_resource(path: str, matter: Document) -> Resource:
    value = matter.value
    spellings = (name for name in ("media-type", "mediaType") if value.get(name) is not None)
    media_field = next(spellings, "media-type")
    fields = {"id": value.get("id"), "kind": value.get("kind")}
    fields[media_field] = "text/markdown" if value.get(media_field) is None else value[media_field]
    if faults := [
        matter.fault("resource-metadata-invalid", f"front matter needs text for {name}", (name,))
        for name, text in fields.items()
        if not isinstance(text, str)
    ]:
        raise AgentGraphError.of(*faults)
    if value["kind"] not in STATIC_KINDS:
        message = f"the kind of a Markdown Resource must be one of {', '.join(STATIC_KINDS)}"
        meant = nearest(value["kind"], STATIC_KINDS)
        raise matter.error("resource-kind-invalid", message, ("kind",), suggestion=meant)
    return Resource(value["id"], path, value["kind"], fields[media_field], "file", matter, path)


def check_materializer(root: Root, resource: Resource, action: Action) -> Resource:
    """Check a dynamic Resource's Action. A host-action Resource is returned with its contract."""

    def refuse(code: str, need: str, field: str) -> AgentGraphError:
        message = f"this Action materializes {resource.id}, so it needs {need}"
        return action.document.error(code, message, (field,))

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
    # This import is slow, and most Providers have no host Action.
    from agent_graph.providers.json_schemas.host_actions import check_host_schema, require_fit

    schemas = root.document(action.input_schema), root.document(action.output_schema)
    for schema in schemas:
        check_host_schema(schema)
    contract = HostContract(*map(_identity, schemas))
    require_fit(resource.document, ("input",), schemas[0])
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
        raise schema.error("schema-protocol-id-missing", message)
    if not re.search(r"[./]v[1-9][0-9]*\Z", identity):
        message = f'the identity "{identity}" must end in a version, such as .v1 or /v1'
        raise schema.error("schema-protocol-id-unversioned", message, tuple(pointer))
    return identity
