"""The published JSON Schemas, translated from the Cerberus ones. `make schemas` writes them."""

import sys
from functools import cache
from pathlib import Path

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import read_document
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.writing import write_file
from agent_graph.formats.schemas import definitions, exchange, policy, properties, results
from agent_graph.formats.schemas.vocabulary import Rules

PUBLISHED = {
    "action": definitions.ACTION,
    "bundle": exchange.BUNDLE,
    "code-catalog": definitions.CODE_CATALOG,
    "code-location": results.CODE_LOCATION,
    "error": results.ERROR,
    "evaluation": results.EVALUATION,
    "graph": definitions.GRAPH,
    "host-action-result": exchange.HOST_ACTION_RESULT,
    "provider": definitions.PROVIDER,
    "resource": definitions.RESOURCE,
    "resource-location": results.RESOURCE_LOCATION,
    "resource-read-receipts": exchange.READ_RECEIPTS,
    "route": results.ROUTE,
    "run": exchange.RUN,
    "skill-binding": results.SKILL_BINDING,
    "test-case": definitions.TEST_CASE,
}
EXTENSIONS = {
    "policy": policy.POLICY,
    "properties": properties.PROPERTIES,
    "scenario": properties.SCENARIO,
}
"""Ours alone. They have a folder of their own, apart from the format's."""
SCHEMAS = PUBLISHED | EXTENSIONS

_TYPES = {"dict": "object", "list": "array"}
_COUNTED = {"string": "Length", "list": "Items", "dict": "Properties"}
_RENAMED = {"allowed": "enum", "min": "minimum", "max": "maximum", "unique": "uniqueItems"}
_SHARED = {
    "location": results.RESOURCE_LOCATION,
    "condition": properties.CONDITION,
    "runCondition": properties.RUN_CONDITION,
}


def file_name(name: str) -> str:
    return f"extensions/{name}.schema.json" if name in EXTENSIONS else f"{name}.schema.json"


def schema_file(name: str) -> bytes:
    """A schema stands alone, so that it can be copied anywhere."""
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Agent Graph: {name}",
        **_translate(SCHEMAS[name]),
    }
    for shared, rules in _SHARED.items():
        if f"#/$defs/{shared}".encode() in json_bytes(schema):
            schema.setdefault("$defs", {})[shared] = _translate(rules)
    return json_bytes(schema, indent=True) + b"\n"


def _description(noun: str, field: str) -> dict[str, str]:
    """Of a field of the record with this noun, if it has one."""
    sections = sorted(filter(noun.startswith, _descriptions()), key=len, reverse=True)
    texts = (_descriptions()[each].get(field) for each in sections)
    return {"description": text} if (text := next(filter(None, texts), None)) else {}


@cache
def _descriptions() -> Json:
    return read_document(Path(__file__).with_name("descriptions.yaml")).value


def _nested(rules: Rules) -> dict[str, Json]:
    for name, shared in _SHARED.items():
        # A required field has a copy of its rules, but shares their fields.
        if rules is shared or ("schema" in shared and rules.get("schema") is shared["schema"]):
            return {"$ref": f"#/$defs/{name}"}
    return _translate(rules)


def _translate(rules: Rules) -> dict[str, Json]:
    if "variants" in rules:
        return {"oneOf": [_nested(option) for option in rules["variants"].options]}
    if "type" not in rules:
        return {}
    kind = rules["type"]
    if isinstance(kind, list):
        return {"type": [*kind, "null"] if rules.get("nullable") else kind}
    schema: dict[str, Json] = {"description": rules["meta"]} if "meta" in rules else {}
    schema["type"] = _TYPES.get(kind, kind)
    schema |= {keyword: rules[rule] for rule, keyword in _RENAMED.items() if rule in rules}
    for bound in ("min", "max"):
        if f"{bound}length" in rules:
            schema[bound + _COUNTED[kind]] = rules[f"{bound}length"]
    if "regex" in rules:
        schema["pattern"] = f"^(?:{rules['regex']})$"
    if "keysrules" in rules:
        schema["propertyNames"] = _nested(rules["keysrules"])
    if "valuesrules" in rules:
        schema["additionalProperties"] = _nested(rules["valuesrules"])
    if kind == "list":
        schema["items"] = _nested(rules["schema"])
    elif fields := rules.get("schema"):
        schema["required"] = [name for name, field in fields.items() if field.get("required")]
        schema["properties"] = {
            name: _nested(field) | _description(rules["meta"], name)
            for name, field in fields.items()
        }
        schema["additionalProperties"] = rules["allow_unknown"]
    return schema


if __name__ == "__main__":
    for published in SCHEMAS:
        write_file(Path(sys.argv[1], file_name(published)), schema_file(published))
