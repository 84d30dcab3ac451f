"""Where a schema's references lead. The validator's own resolver does the work."""

from collections.abc import Iterator

from jsonschema_rs import Draft4, Draft7, ReferencingError, Registry, Resolved, Resolver

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.json_schemas.subschemas import as_uri

REFERENCES = "$ref", "$dynamicRef", "$recursiveRef"

_BASE = "schema://provider/"  # a relative `$id` needs a base; nothing is read from it
_OTHER_FILE = {"$comment": "stands for any other file, since none is ever read"}


def root_of(schema: Json) -> Resolved:
    registry = Registry([(_BASE, schema)], retriever=lambda _: _OTHER_FILE)
    return registry.resolver(_BASE).lookup("#")


def target_of(keyword: str, reference: Json, resolver: Resolver) -> Resolved:
    """What one of the `REFERENCES` names. If it names no schema, a ValueError says why."""
    uri = as_uri(str(reference))
    try:
        if (file := uri.partition("#")[0]) and resolver.lookup(file).contents == _OTHER_FILE:
            raise ValueError(f'"{reference}" is in another file; put what it names under $defs')
        if keyword == "$recursiveRef":
            return _outermost_recursive(resolver)
        target = (resolver.lookup if keyword == "$ref" else resolver.lookup_dynamic_ref)(uri)
    except ReferencingError:
        target = None
    if not (target and isinstance(target.contents, dict | bool)):
        raise ValueError(f'"{reference}" names no schema')
    return target


def own_resource(schema: dict[str, Json], resolver: Resolver, draft: int) -> Resolved | None:
    """A subschema with an `$id` is a resource of its own, in which its references are resolved."""
    identity = schema.get("id" if draft == Draft4 else "$id")
    if not isinstance(identity, str) or hides_siblings(schema, draft):
        return None
    file = identity.partition("#")[0]  # an `$id` that is only a fragment is an anchor
    return resolver.lookup(as_uri(file)) if file else None


def hides_siblings(schema: dict[str, Json], draft: int) -> bool:
    """Up to draft 7, every keyword beside a `$ref` is ignored."""
    return "$ref" in schema and draft <= Draft7


def values_in(value: Json, pointer: Pointer = ()) -> Iterator[tuple[Pointer, Json]]:
    """A value and all that it holds. A reference may lead to any of them."""
    yield pointer, value
    if isinstance(value, dict | list):
        for step, held in value.items() if isinstance(value, dict) else enumerate(value):
            yield from values_in(held, (*pointer, step))


def _outermost_recursive(resolver: Resolver) -> Resolved:
    """The target of `$recursiveRef`, for which the resolver has no method."""
    target, *enclosing = map(resolver.lookup, ("#", *resolver.dynamic_scope))
    anchored = [each for each in enclosing if _is_recursive_anchor(each.contents)]
    return anchored[-1] if anchored and _is_recursive_anchor(target.contents) else target


def _is_recursive_anchor(schema: Json) -> bool:
    return isinstance(schema, dict) and schema.get("$recursiveAnchor") is True
