"""The JSON Schemas that are published for editors and other tools.

`make schemas` writes them, by translating the Cerberus schemas. Those of the results that we print
are first derived from the fields of the records.
"""

from enum import StrEnum
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from agent_graph.api.skills import SkillBinding
from agent_graph.core.errors import Diagnostic, require_type, unknown_name
from agent_graph.core.serialisation import Json, Record, json_fields
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.json_text import json_bytes, json_file
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.writing import write_file
from agent_graph.formats.schemas import definitions, exchange, properties
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.formats.schemas.vocabulary import (
    ANYTHING,
    BOOLEAN,
    DIGEST,
    EFFECT,
    FILLED_TEXT,
    FOLDER,
    REASON_CODE,
    SUMMARY,
    TEXT,
    Rules,
    either,
    having,
    list_of,
    matching,
    one_of,
    record,
)
from agent_graph.records.evaluation import Evaluation, RouteSummary
from agent_graph.records.route import (
    CodeLocation,
    PlannedAction,
    ResourceLocation,
    Route,
    RouteAction,
    RouteGate,
    RouteResources,
)
from agent_graph_rulesets.language import Availability

_FOLDER = Path(definitions.__file__).parent
_NOUNS = {
    CodeLocation: "a code location",
    Diagnostic: "a diagnostic",
    Evaluation: "an Evaluation",
    PlannedAction: "a Gate's Action",
    Route: "a Route",
    RouteAction: "an Action",
    RouteGate: "a Gate",
    RouteResources: "resources",
    RouteSummary: "a Route summary",
    SkillBinding: "a Skill binding",
}
_PLACEMENT = {"effect": EFFECT, "cwd": FOLDER, "workingDirectory": FILLED_TEXT}

# By key: the fields for which the format allows more, or less, than the record's type says.
_AS_SPECIFIED = {
    "afterAction": record(
        "afterAction",
        {"evaluate": {**BOOLEAN, "allowed": [True]}},
        {"recordNode": FILLED_TEXT},
    ),
    "availability": one_of(*Availability, "blocked"),
    "callPath": list_of(TEXT),
    "commandPlan": list_of(
        either(
            having("handler"),
            record("a call to the host", {"handler": FILLED_TEXT, **_PLACEMENT}),
            record("a command", {"command": FILLED_TEXT, **_PLACEMENT}),
        )
    ),
    "detail": ANYTHING,
    "hint": {**TEXT, "maxlength": 160},
    "locator": matching(r"(?:path|provider):.[\s\S]*", "a path: or provider: locator"),
    "message": TEXT,
    "path": TEXT,
    "reasonCode": REASON_CODE,
    "revision": DIGEST,
    "routeId": matching("route:[0-9a-f]{20}", "a Route id"),
    "summary": SUMMARY,
}


def _rules_of(kind: Any) -> Rules:
    """For a record, or for the type of one of its fields."""
    if kind in _NOUNS:
        return _record_rules(kind)
    if get_origin(kind) is tuple:
        return list_of(_rules_of(get_args(kind)[0]))
    if get_origin(kind) is Literal or issubclass(kind, StrEnum):
        return one_of(*(get_args(kind) or kind))
    return {ResourceLocation: exchange.RESOURCE_LOCATION, bool: BOOLEAN}.get(kind, FILLED_TEXT)


def _record_rules(kind: Any) -> Rules:
    required = {"schema": one_of(kind.SCHEMA)} if kind.SCHEMA else {}
    optional = {"documentRef": FILLED_TEXT} if kind is Diagnostic else {}  # we never write it
    hints = get_type_hints(kind)
    for attribute, key, _ in json_fields(kind):
        declared = hints[attribute]
        if NoneType in get_args(declared):
            optional[key] = _AS_SPECIFIED.get(key) or _rules_of(get_args(declared)[0])
        else:
            required[key] = _AS_SPECIFIED.get(key) or _rules_of(declared)
    return record(_NOUNS[kind], required, optional)


_FAULT = {"code": FILLED_TEXT, "message": TEXT, "diagnostics": list_of(_rules_of(Diagnostic))}
_ERROR = record(
    "an error envelope",
    {
        "schema": one_of("agent-graph.error.v1"),
        "state": one_of("error"),
        "error": record("an error", _FAULT),
    },
)


PUBLISHED = {
    "action": definitions.ACTION,
    "bundle": exchange.BUNDLE,
    "code-catalog": definitions.CODE_CATALOG,
    "code-location": _rules_of(CodeLocation),
    "error": _ERROR,
    "evaluation": _rules_of(Evaluation),
    "graph": definitions.GRAPH,
    "host-action-result": exchange.HOST_ACTION_RESULT,
    "provider": definitions.PROVIDER,
    "resource": definitions.RESOURCE,
    "resource-location": exchange.RESOURCE_LOCATION,
    "resource-read-receipts": exchange.READ_RECEIPTS,
    "route": _rules_of(Route),
    "run": exchange.RUN,
    "skill-binding": _rules_of(SkillBinding),
    "test-case": definitions.TEST_CASE,
}
EXTENSIONS = {
    "policy": definitions.POLICY,
    "properties": properties.PROPERTIES,
    "scenario": properties.SCENARIO,
}
"""The schemas that are our own. They have a folder apart from the format's."""
SCHEMAS = PUBLISHED | EXTENSIONS

_TYPES = {"dict": "object", "list": "array"}
_COUNTED = {"string": "Length", "list": "Items", "dict": "Properties"}
_RENAMED = {"allowed": "enum", "min": "minimum", "max": "maximum", "unique": "uniqueItems"}
_SHARED = {
    "location": exchange.RESOURCE_LOCATION,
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
    return json_file(schema)


def _description(noun: str, field: str) -> dict[str, str]:
    """The description of one field of the record with this noun, if it has one."""
    sections = sorted(filter(noun.startswith, _descriptions()), key=len, reverse=True)
    texts = (_descriptions()[each].get(field) for each in sections)
    return {"description": text} if (text := next(filter(None, texts), None)) else {}


@cache
def _descriptions() -> Json:
    return read_document(_FOLDER / "descriptions.yaml").value


def _nested(rules: Rules) -> dict[str, Json]:
    for name, shared in _SHARED.items():
        # `record` copies a required field's rules, so a shared schema is also known by its fields.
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
    return _FOLDER / "published" / file_name(name)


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
