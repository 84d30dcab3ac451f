"""Builders of Cerberus rules, and the small schemas that many documents share.

Two rules are our own: `unique`, and `variants`, which picks one schema by looking at the value.
Cerberus's `oneof` would try them all, and report the faults of each. `meta` is what a message
calls the value.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from agent_graph.core.serialisation import Json
from agent_graph.formats.identity.canonical import DIGEST_PATTERN
from agent_graph_rulesets.language import Outcome

Rules = dict[str, Any]


class Variants(NamedTuple):
    options: tuple[Rules, ...]
    pick: Callable[[Json], Rules]


def record(
    noun: str,
    required: Mapping[str, Rules],
    optional: Mapping[str, Rules] | None = None,
    *,
    allow_unknown: bool = False,
) -> Rules:
    fields = {name: {**rules, "required": True} for name, rules in required.items()}
    fields.update(optional or {})
    return {"type": "dict", "schema": fields, "allow_unknown": allow_unknown, "meta": noun}


def list_of(item: Rules, **rules: object) -> Rules:
    return {"type": "list", "schema": item, **rules}


def map_of(value: Rules, **rules: object) -> Rules:
    return {"type": "dict", "valuesrules": value, **rules}


def one_of(*words: str) -> Rules:
    return {"type": "string", "allowed": [str(word) for word in words]}


def matching(pattern: str, noun: str, **rules: object) -> Rules:
    return {"type": "string", "regex": pattern, "meta": noun, **rules}


def either(test: Callable[[Json], bool], then: Rules, otherwise: Rules) -> Rules:
    variants = Variants((then, otherwise), lambda value: then if test(value) else otherwise)
    return {"variants": variants}


def having(field: str) -> Callable[[Json], bool]:
    return lambda value: isinstance(value, dict) and field in value


def by_presence(options: Mapping[str, Rules], default: str) -> Rules:
    """Picks the option that is named after the first of these fields that the value has."""

    def pick(value: Json) -> Rules:
        return options[next((field for field in options if having(field)(value)), default)]

    return {"variants": Variants(tuple(options.values()), pick)}


def by_field(field: str, noun: str, options: Mapping[str, Rules]) -> Rules:
    undecided = record(noun, {field: one_of(*options)}, allow_unknown=True)

    def pick(value: Json) -> Rules:
        name = value.get(field) if isinstance(value, dict) else None
        return options.get(name, undecided) if isinstance(name, str) else undecided

    return {"variants": Variants(tuple(options.values()), pick)}


def fields_of(rules: Rules, names: Iterable[str]) -> dict[str, Rules]:
    return dict.fromkeys(names, rules)


_NAME = "[a-z0-9](?:[a-z0-9._/-]*[a-z0-9])?"
_NUMERAL = "(?:0|[1-9][0-9]*)"

ANYTHING: Rules = {"nullable": True}
BOOLEAN: Rules = {"type": "boolean"}
OBJECT: Rules = {"type": "dict"}
TEXT: Rules = {"type": "string"}
FILLED_TEXT: Rules = {**TEXT, "minlength": 1}
DESCRIPTION: Rules = {**TEXT, "maxlength": 1000}
SUMMARY: Rules = {**FILLED_TEXT, "maxlength": 160}
OUTCOME = one_of(*Outcome)
SEVERITY = one_of("info", "warning", "error")
EFFECT = one_of("read", "write", "external")
FOLDER = one_of("workspace", "provider")
STATIC_KINDS = ("procedure", "diagnostic", "template", "schema", "skill")
RESOURCE_KIND = one_of(*STATIC_KINDS, "context-view")
ID = matching(
    _NAME, "an id: lower-case letters and digits, with . _ / - between them", maxlength=160
)
REASON_CODE = matching(rf"route\.{_NAME}", 'an id that starts with "route."', maxlength=160)
FACT_PATH = matching("[A-Za-z0-9_.-]+", "a dotted path of letters, digits, _ and -")
SCALAR: Rules = {"type": ["string", "number", "boolean"], "nullable": True}
DIGEST = matching(DIGEST_PATTERN, '"sha256:" and 64 hex digits')
VERSION = matching(
    rf"{_NUMERAL}\.{_NUMERAL}\.{_NUMERAL}(?:-[0-9A-Za-z.-]+)?", "a version such as 1.2.0"
)
REFERENCE = matching(
    r"(?!/|[A-Za-z]:|(?:.*/)?\.\.(?:/|$))[\s\S]+", 'a relative path with no ".." in it'
)
TIMESTAMP = matching(
    r"[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])[Tt ](?:[01][0-9]|2[0-3]):[0-5][0-9]"
    r":(?:[0-5][0-9]|60)(?:\.[0-9]+)?(?:[Zz]|[+-][0-9]{2}(?::?[0-9]{2})?)",
    "a time such as 2026-01-31T09:30:00.000Z",
)
