"""The JSON Schemas in `published/`, which `make schemas` translates from the Cerberus ones."""

from functools import cache
from pathlib import Path

from agent_graph.core.errors import require_type, unknown_name
from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.writing import write_file
from agent_graph.formats.schemas import definitions, exchange, properties, results
from agent_graph.formats.schemas.validation import check_schema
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
    "policy": definitions.POLICY,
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


def schema_paths() -> dict[str, Path]:
    """The file of each schema of the Agent Graph format, by name, in order."""
    return {name: schema_path(name) for name in sorted(PUBLISHED)}


def schema_path(name: str) -> Path:
    """The file of a schema: one of the format's, or our `policy`, `properties` or `scenario`."""
    require_type(str, "text", name=name)
    if name not in SCHEMAS:
        raise unknown_name("schema-type-unknown", f'no schema is called "{name}"', name, SCHEMAS)
    return Path(__file__).parent / "published" / file_name(name)


def extract_schema(name: str, output: PathLike) -> Path:
    """Copy a schema to `output`, and return that file's absolute path."""
    target = absolute(output)
    write_file(target, schema_path(name).read_bytes())
    return target


def validate_schema(name: str, value: Json) -> None:
    """Raise `schema-invalid`, with every fault, unless a value or a record fits that schema."""
    schema_path(name)
    written = value.to_dict() if isinstance(value, Record) else value
    check_schema(Document.given(f"the {name}", written), SCHEMAS[name])


if __name__ == "__main__":
    for published in SCHEMAS:
        write_file(schema_path(published), schema_file(published))
