"""Cerberus's errors, in the words of someone who writes YAML."""

from typing import Any

from cerberus import errors as kinds

from agent_graph.formats.files.json_text import described
from agent_graph.formats.files.marks import Pointer
from agent_graph.formats.schemas.vocabulary import Rules

_TYPE_NOUNS = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "digits": "a whole number, written without a point",
    "number": "a number",
    "list": "a list",
    "dict": "a map",
}


def pointer_text(pointer: Pointer) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in pointer)
    return "".join(steps).removeprefix(".") or "the document"


def complaint(error: Any, rules: Rules) -> str:
    """What is wrong with a value, to follow its name."""
    found = described(error.value)
    unit = "characters" if isinstance(error.value, str) else "items"
    match error.rule:
        case "type" | "nullable":
            types = rules["type"] if isinstance(rules["type"], list) else [rules["type"]]
            return f"must be {' or '.join(_TYPE_NOUNS[name] for name in types)}, not {found}"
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
