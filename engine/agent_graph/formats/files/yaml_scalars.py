"""The scalars of YAML 1.2's core schema. PyYAML's own resolvers are those of YAML 1.1."""

import math
import re

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import parse_integer

_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        sign + word: -math.inf if sign == "-" else math.inf
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]++)|(?P<based>0o[0-7]++|0x[0-9a-fA-F]++)"
    r"|[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?"
)


def resolve_plain(text: str) -> Json:
    """The value of a scalar that is written without quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["based"]:
        return int(text, 0) if len(text) < 400 else math.inf
    return parse_integer(text) if number["decimal"] else float(text)
