"""Checking a document against a schema, and wording its faults for someone who writes YAML.

Cerberus judges one level at a time, and we walk down. Its own descent builds a new validator for
every value, which makes a large Graph many times slower to load.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import cerberus
from cerberus import errors as kinds
from cerberus.schema import UnvalidatedSchema

from agent_graph.core.errors import Faults, nearest
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import described
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas.vocabulary import FACT_PATH, REFERENCE, SCALAR, Rules

_DESCENDING_RULES = {"schema", "valuesrules", "keysrules", "variants", "allow_unknown", "meta"}
_MOST_UNKNOWN_FIELDS = 50  # Cerberus sorts its errors anew each time that it adds one


def check_schema(document: Document, schema: Rules, code: str = "schema-invalid") -> None:
    """Raise `code`, with a diagnostic for each fault."""
    check = _SchemaCheck(document, code)
    check.value(document.value, schema, ())
    check.faults.raise_any()


def unknown_fields(
    value: Json, rules: Rules, pointer: Pointer = ()
) -> Iterator[tuple[Pointer, str, Rules]]:
    """For each unknown field of a valid value: its record's place, its name, the record's rules."""
    while "variants" in rules:
        rules = rules["variants"].pick(value)
    if isinstance(value, dict) and _is_record(rules):
        for name, item in value.items():
            if name not in rules["schema"]:
                yield pointer, name, rules
            else:
                yield from unknown_fields(item, rules["schema"][name], (*pointer, name))
    for step, item, item_rules, _ in _items(value, rules):
        yield from unknown_fields(item, item_rules, (*pointer, step))


class _Validator(cerberus.Validator):  # type: ignore[misc]
    types_mapping = {  # noqa: RUF012
        **cerberus.Validator.types_mapping,
        "dict": cerberus.TypeDefinition("dict", (dict,), ()),
        "list": cerberus.TypeDefinition("list", (list,), ()),
        "number": cerberus.TypeDefinition("number", (int, float), (bool,)),
        **dict.fromkeys(("integer", "digits"), cerberus.TypeDefinition("int", (int,), (bool,))),
    }

    def _validate_type(self, wanted: str | list[str], field: str, value: Json) -> None:
        """{'type': ['string', 'list']}"""
        # `3.0` is an integer, as in JSON Schema, but is not written in digits alone.
        if not (wanted == "integer" and isinstance(value, float) and value.is_integer()):
            super()._validate_type(wanted, field, value)

    def _validate_regex(self, pattern: str, field: str, value: Json) -> None:
        """{'type': 'string'}"""
        if not re.fullmatch(pattern, value):  # Cerberus's `$` would allow a final newline
            self._error(field, kinds.REGEX_MISMATCH)

    def _validate_unique(self, unique: bool, field: str, value: list[Json]) -> None:
        """{'type': 'boolean'}"""
        seen: set[str] = set()
        for item in value or ():  # Cerberus also calls this for a null
            if unique and isinstance(item, str):  # anything else fails as the wrong type
                if item in seen:
                    self._error(field, f'lists "{item}" twice')
                    return
                seen.add(item)


class _SchemaCheck:
    def __init__(self, document: Document, code: str) -> None:
        self.faults = Faults()
        self._document = document
        self._code = code
        self._validators: dict[tuple[int, bool], _Validator] = {}
        self._seen: set[tuple[int, object]] = set()

    def value(self, value: Json, rules: Rules, pointer: Pointer, *, is_key: bool = False) -> None:
        while "variants" in rules:
            rules = rules["variants"].pick(value)
        if isinstance(value, dict) and _is_record(rules):
            self._record(value, rules, pointer)
        elif (id(rules), value if isinstance(value, str) else id(value)) not in self._seen:
            validator = self._validator(rules, whole_record=False)
            if validator.validate({"value": value}, normalize=False):
                self._seen.add((id(rules), value if isinstance(value, str) else id(value)))
            for error in validator._errors:
                self._report(error, rules, pointer, on_key=is_key)
            self._descend(value, rules, pointer)

    def _record(self, value: dict[str, Json], rules: Rules, pointer: Pointer) -> None:
        if (id(rules), id(value)) in self._seen:  # a YAML alias
            return
        self._seen.add((id(rules), id(value)))
        fields = rules["schema"]
        known = {name: item for name, item in value.items() if name in fields}
        if len(known) < len(value) and not rules["allow_unknown"]:
            unknown = ((name, item) for name, item in value.items() if name not in fields)
            known.update(islice(unknown, _MOST_UNKNOWN_FIELDS))
        validator = self._validator(rules, whole_record=True)
        validator.validate(known, normalize=False)
        for error in validator._errors:
            self._report_field(error, rules, pointer)
        for name, item in known.items():
            if "variants" in (field := fields.get(name, ())):
                self.value(item, field, (*pointer, name))
            elif field and isinstance(item, dict | list):
                self._descend(item, field, (*pointer, name))

    def _descend(self, value: Json, rules: Rules, pointer: Pointer) -> None:
        if isinstance(value, dict) and _is_record(rules):
            self._record(value, rules, pointer)
            return
        for step, item, item_rules, is_key in _items(value, rules):
            self.value(item, item_rules, (*pointer, step), is_key=is_key)

    def _validator(self, rules: Rules, *, whole_record: bool) -> _Validator:
        if (key := (id(rules), whole_record)) not in self._validators:
            fields = rules["schema"] if whole_record else {"value": rules}
            validator = self._validators[key] = _Validator()
            validator._schema = UnvalidatedSchema({n: _one_level(r) for n, r in fields.items()})
        return self._validators[key]

    def _report_field(self, error: Any, rules: Rules, pointer: Pointer) -> None:
        name, fields = error.field, rules["schema"]
        if error.code == kinds.REQUIRED_FIELD.code:
            message = f'{rules["meta"]} needs the field "{name}"'
            self._add(message, pointer, on_key=True)
        elif error.code == kinds.UNKNOWN_FIELD.code:
            message = f'"{name}" is not a field of {rules["meta"]}'
            advice = field_advice(str(name), rules)
            meant = None if advice else self.faults.nearest(str(name), fields)
            if advice:
                message += f"; {advice}"
            self._add(message, (*pointer, name), on_key=True, suggestion=meant)
        else:
            self._report(error, fields[name], (*pointer, name), on_key=False)

    def _report(self, error: Any, rules: Rules, pointer: Pointer, *, on_key: bool) -> None:
        misspelt = error.code == kinds.UNALLOWED_VALUE.code and isinstance(error.value, str)
        meant = self.faults.nearest(error.value, rules["allowed"]) if misspelt else None
        message = f"{pointer_text(pointer)} {complaint(error, rules)}"
        if not pointer and error.value is None:
            message = f"this is empty, and must be {rules.get('meta', 'a map')}"
        self._add(message, pointer, on_key=on_key, suggestion=meant)

    def _add(self, message: str, pointer: Pointer, **how: Any) -> None:
        self.faults.add(self._document.fault(self._code, message, pointer, **how))


def _is_record(rules: Rules) -> bool:
    return rules.get("type") == "dict" and "schema" in rules


def _one_level(rules: Rules) -> Rules:
    kept = {rule: value for rule, value in rules.items() if rule not in _DESCENDING_RULES}
    return {**kept, "nullable": True} if "variants" in rules else kept


def _items(value: Json, rules: Rules) -> Iterator[tuple[str | int, Json, Rules, bool]]:
    if isinstance(value, list) and rules.get("type") == "list":
        yield from ((index, item, rules["schema"], False) for index, item in enumerate(value))
    elif isinstance(value, dict) and "valuesrules" in rules:
        for key, item in value.items():
            if "keysrules" in rules:
                yield key, key, rules["keysrules"], True
            yield key, item, rules["valuesrules"], False


TYPE_NOUNS = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "digits": "a whole number, written without a point",
    "number": "a number",
    "list": "a list",
    "dict": "a map",
}

_CONDITION_ADVICE = (
    "a condition on facts goes in a node's requiresFacts: [{path: a.b, equals: true}],"
    " and one on how a node ended in an edge's outcomes: [failed]"
)
_OUTCOME_ADVICE = (
    "an edge says which outcomes it follows, as in {from: a, to: b, outcomes: [failed]}"
)
_RETRY_ADVICE = (
    "to try again, add an edge with kind: repeat and outcomes: [failed];"
    " a limit is written in provider.policy.yaml, as in nodes: {main/build: {attempts: 3}}"
)
_ORDER_ADVICE = "order is written under the Graph's edges, as in {from: a, to: b}"
_ACTION_ADVICE = (
    "an Action is a file of its own, which a node names, as in action: actions/build.yaml"
)
_TIME_ADVICE = "a Graph runs nothing, so time limits are the host's"
_CHECK_ADVICE = (
    "a check can only compare one fact with one value (equals), or ask whether it exists;"
    " have the host compute a boolean, and check that, as in {path: budget.spent, equals: true}"
)
_RUN_FIELDS = "done", "doneSince", "alwaysPossible", "mostSteps", "changing"
_PROPERTY_PARTS = "a condition", "a property", "a file of properties"
_GRAPH_PARTS = ("a Graph", "a node", "an edge", "an Action")
# Fields that other tools have, in lower case and without _ or -, with our advice for each.
_FOREIGN_FIELDS = {
    name: advice
    for advice, names in {
        _CONDITION_ADVICE: "when if unless condition conditions guard",
        _OUTCOME_ADVICE: "on onsuccess onfailure onerror catch",
        _RETRY_ADVICE: "maxattempts attempts retry retries maxretries maxiterations",
        _ORDER_ADVICE: "needs dependson depends dependencies after next then transitions",
        _ACTION_ADVICE: "run runner command script uses",
        _TIME_ADVICE: "timeout timeoutms timeoutseconds timeoutminutes",
    }.items()
    for name in names.split()
}


def field_advice(name: str, rules: Rules) -> str | None:
    """What to write for a field that an author has brought from another tool."""
    if rules["schema"].get("path", {}).get("regex") == FACT_PATH["regex"]:
        # `notEquals` is close to `equals`, but is no misspelling of it.
        meant = nearest(name, rules["schema"])
        return None if meant and len(name) <= len(meant) + 2 else _CHECK_ADVICE
    if name in _RUN_FIELDS and rules["meta"].startswith(_PROPERTY_PARTS):
        return "it is for scenarios, and for the properties of a file with over: runs"
    advice = _FOREIGN_FIELDS.get(without_case_style(name))
    if rules["meta"].startswith("an Action") and advice is _ACTION_ADVICE:
        return None
    return advice if rules["meta"].startswith(_GRAPH_PARTS) else None


def without_case_style(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def pointer_text(pointer: Pointer) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in pointer)
    return "".join(steps).removeprefix(".") or "the document"


def complaint(error: Any, rules: Rules) -> str:
    """What is wrong with a value, as the rest of a sentence that starts with its name."""
    found = described(error.value)
    unit = "characters" if isinstance(error.value, str) else "items"
    match error.rule:
        case "type" if rules.get("regex") == REFERENCE["regex"] and isinstance(error.value, dict):
            return "must be a path, not a map; move the definition to a file, and name that here"
        case "type" if rules["type"] == SCALAR["type"]:
            return f"must be text, a number, true, false or null, not {found}; {_CHECK_ADVICE}"
        case "regex" if rules["regex"] == FACT_PATH["regex"] and set(error.value) & set("<>=!|&"):
            return f"must be {rules['meta']}, not {found}; {_CHECK_ADVICE}"
        case "type" | "nullable":
            types = rules["type"] if isinstance(rules["type"], list) else [rules["type"]]
            return f"must be {' or '.join(TYPE_NOUNS[name] for name in types)}, not {found}"
        case "allowed":
            choices = ", ".join(map(str, rules["allowed"]))
            return f"must be {'one of ' if len(rules['allowed']) > 1 else ''}{choices}, not {found}"
        case "regex":
            return f"must be {rules['meta']}, not {found}"
        case "minlength":
            return "must not be empty"
        case "maxlength":
            return f"must have at most {error.constraint} {unit}, not {len(error.value)}"
        case "min" | "max":
            bound = "at least" if error.code == kinds.MIN_VALUE.code else "at most"
            return f"must be {bound} {error.constraint}, not {found}"
    return str(error.info[0])
