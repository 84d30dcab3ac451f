"""The schemas of conditions, and of the properties that `verify` proves. They are ours alone."""

from agent_graph.formats.schemas.definitions import FACT_CHECK
from agent_graph.formats.schemas.vocabulary import (
    FILLED_TEXT,
    OUTCOME,
    Rules,
    by_presence,
    either,
    fields_of,
    list_of,
    map_of,
    one_of,
    record,
)
from agent_graph_rulesets.words import Status


def _words(word: Rules) -> Rules:
    return either(lambda value: isinstance(value, list), list_of(word, minlength=1), word)


CONDITION = record(
    "a condition",
    {},
    {
        **fields_of(FILLED_TEXT, ["offered", "immediate", "reached", "authority"]),
        "outcome": map_of(_words(OUTCOME)),
        "status": _words(one_of(*Status)),
        "fact": FACT_CHECK,
    },
)
CONDITION["schema"] |= {"all": list_of(CONDITION), "any": list_of(CONDITION), "not": CONDITION}


def _property(*claims: str) -> Rules:
    noun = f"a property with {' and '.join(claims)}"
    return record(noun, {"name": FILLED_TEXT, **fields_of(CONDITION, claims)})


_PROPERTY = by_presence(
    {
        "never": _property("never"),
        "possible": _property("possible"),
        "when": _property("when", "then"),
    },
    "when",
)
PROPERTIES = record(
    "a file of properties",
    {
        "schema": one_of("agent-graph.properties.v1"),
        "graph": FILLED_TEXT,
        "properties": list_of(_PROPERTY),
    },
    {"entry": FILLED_TEXT, "assume": CONDITION},
)
