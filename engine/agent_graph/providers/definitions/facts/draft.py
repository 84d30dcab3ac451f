"""A first schema of the facts, inferred from the checks that read them."""

from collections.abc import Iterable

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.records.checks import FactCheck
from agent_graph_rulesets.checks import Operator, array_index

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}
_DEEPEST = limits.NESTING.most // 2 - 2  # each level of the facts takes two of the schema

_Checks = list[tuple[list[str], FactCheck]]
"""Each check, after what remains of its path."""


def draft_schema(checks: Iterable[FactCheck]) -> dict[str, Json]:
    """It rules out none of the checks. Its maps take further keys, which no Graph reads."""
    members = _by_segment([(check.path.split("."), check) for check in checks])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {name: _schema(each, 1) for name, each in members.items()},
    }


def _schema(checks: _Checks, depth: int) -> dict[str, Json]:
    if depth > _DEEPEST:
        return {}
    here = (check for rest, check in checks if not rest)
    values = [check.expected for check in here if check.operator is Operator.EQUALS]
    types = list(dict.fromkeys(_TYPES[type(value)] for value in values))
    schema: dict[str, Json] = {}
    if (members := _by_segment(checks)) and None not in map(array_index, members):
        types.append("array")
        schema["items"] = _schema([each for item in members.values() for each in item], depth + 1)
    elif members:
        types.append("object")
        schema["properties"] = {name: _schema(each, depth + 1) for name, each in members.items()}
    # A fact has more values than those that are compared, so these are no `enum`.
    if texts := [value for value in values if isinstance(value, str)]:
        schema["examples"] = list(dict.fromkeys(texts))
    if types in ([], ["null"]):
        return schema
    return {"type": types[0] if len(types) == 1 else types, **schema}


def _by_segment(checks: _Checks) -> dict[str, _Checks]:
    members: dict[str, _Checks] = {}
    for rest, check in checks:
        if rest:
            members.setdefault(rest[0], []).append((rest[1:], check))
    return members
