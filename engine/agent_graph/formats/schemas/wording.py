"""Cerberus's errors, in the words of someone who writes YAML."""

from typing import Any

from cerberus import errors as kinds

from agent_graph.core.errors import nearest
from agent_graph.formats.files.json_text import described
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas.vocabulary import FACT_PATH, REFERENCE, SCALAR, Rules

TYPE_NOUNS = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "digits": "a whole number, written without a point",
    "number": "a number",
    "list": "a list",
    "dict": "a map",
}

_CONDITION = (
    "a condition on facts goes in a node's requiresFacts: [{path: a.b, equals: true}],"
    " and one on how a node ended in an edge's outcomes: [failed]"
)
_OUTCOMES = "an edge says which outcomes it follows, as in {from: a, to: b, outcomes: [failed]}"
_RETRY = (
    "to try again, add an edge with kind: repeat and outcomes: [failed];"
    " a limit is written in provider.policy.yaml, as in nodes: {main/build: {attempts: 3}}"
)
_ORDER = "order is written under the Graph's edges, as in {from: a, to: b}"
_ACTION = "an Action is a file of its own, which a node names, as in action: actions/build.yaml"
_TIME = "a Graph runs nothing, so time limits are the host's"
_COMPUTE = (
    "a check can only compare one fact with one value (equals), or ask whether it exists;"
    " have the host compute a boolean, and check that, as in {path: budget.spent, equals: true}"
)
_RUN_FIELDS = "done", "doneSince", "alwaysPossible", "mostSteps", "changing"
_PROPERTY_PARTS = "a condition", "a property", "a file of properties"
_GRAPH_PARTS = ("a Graph", "a node", "an edge", "an Action")
# What other tools call things, in lower case and without _ or -.
_FOREIGN_FIELDS = {
    name: advice
    for advice, names in {
        _CONDITION: "when if unless condition conditions guard",
        _OUTCOMES: "on onsuccess onfailure onerror catch",
        _RETRY: "maxattempts attempts retry retries maxretries maxiterations",
        _ORDER: "needs dependson depends dependencies after next then transitions",
        _ACTION: "run runner command script uses",
        _TIME: "timeout timeoutms timeoutseconds timeoutminutes",
    }.items()
    for name in names.split()
}


def field_advice(name: str, rules: Rules) -> str | None:
    """What to write for a field that an author has brought from another tool."""
    if rules["schema"].get("path", {}).get("regex") == FACT_PATH["regex"]:
        # `notEquals` is close to `equals`, but is no misspelling of it.
        meant = nearest(name, rules["schema"])
        return None if meant and len(name) <= len(meant) + 2 else _COMPUTE
    if name in _RUN_FIELDS and rules["meta"].startswith(_PROPERTY_PARTS):
        return "it is for scenarios, and for the properties of a file with over: runs"
    advice = _FOREIGN_FIELDS.get(without_case_style(name))
    if rules["meta"].startswith("an Action") and advice is _ACTION:
        return None
    return advice if rules["meta"].startswith(_GRAPH_PARTS) else None


def without_case_style(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def pointer_text(pointer: Pointer) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in pointer)
    return "".join(steps).removeprefix(".") or "the document"


def complaint(error: Any, rules: Rules) -> str:
    """What is wrong with a value, to follow its name."""
    found = described(error.value)
    unit = "characters" if isinstance(error.value, str) else "items"
    match error.rule:
        case "type" if rules.get("regex") == REFERENCE["regex"] and isinstance(error.value, dict):
            return "must be a path, not a map; move the definition to a file, and name that here"
        case "type" if rules["type"] == SCALAR["type"]:
            return f"must be text, a number, true, false or null, not {found}; {_COMPUTE}"
        case "regex" if rules["regex"] == FACT_PATH["regex"] and set(error.value) & set("<>=!|&"):
            return f"must be {rules['meta']}, not {found}; {_COMPUTE}"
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
