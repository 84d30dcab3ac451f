"""The published JSON Schemas, translated from the Cerberus ones. `make schemas` writes them."""

import sys
from pathlib import Path

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.schemas import definitions, exchange, results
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

_TYPES = {"dict": "object", "list": "array"}
_COUNTED = {"string": "Length", "list": "Items", "dict": "Properties"}
_RENAMED = {"allowed": "enum", "min": "minimum", "max": "maximum", "unique": "uniqueItems"}
_LOCATION = "location"


def schema_file(name: str) -> bytes:
    """A schema stands alone, so that it can be copied anywhere."""
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Agent Graph: {name}",
        **_translate(PUBLISHED[name]),
    }
    if f"#/$defs/{_LOCATION}".encode() in json_bytes(schema):
        schema["$defs"] = {_LOCATION: _translate(results.RESOURCE_LOCATION)}
    return json_bytes(schema, indent=True) + b"\n"


def _nested(rules: Rules) -> dict[str, Json]:
    is_location = rules is results.RESOURCE_LOCATION
    return {"$ref": f"#/$defs/{_LOCATION}"} if is_location else _translate(rules)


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
        schema["properties"] = {name: _nested(field) for name, field in fields.items()}
        schema["additionalProperties"] = rules["allow_unknown"]
    return schema


if __name__ == "__main__":
    for published in PUBLISHED:
        Path(sys.argv[1], f"{published}.schema.json").write_bytes(schema_file(published))
