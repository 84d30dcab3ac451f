"""The schemas of conditions, of the properties that `verify` proves, and of scenarios.

These formats are our own, and not part of Agent Graph.
"""

from enum import StrEnum

from agent_graph.formats.schemas.definitions import AUTHORITIES, FACT_CHECK, TEST_CASE
from agent_graph.formats.schemas.vocabulary import (
    BOOLEAN,
    FILLED_TEXT,
    OBJECT,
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
from agent_graph_rulesets.language import Status


class MoveKind(StrEnum):
    """The kinds of move that a proof over Runs can do `without`."""

    FAILURES = "failures"
    OBSERVATIONS = "observations"
    NEW_VALUES = "new-values"
    CLAIMS = "claims"


def _words(word: Rules) -> Rules:
    return either(lambda value: isinstance(value, list), list_of(word, minlength=1), word)


def _condition(noun: str, **more: Rules) -> Rules:
    fields = {
        **fields_of(FILLED_TEXT, ["offered", "immediate", "reached", "authority"]),
        "outcome": map_of(_words(OUTCOME)),
        "status": _words(one_of(*Status)),
        "fact": FACT_CHECK,
    }
    condition = record(noun, {}, fields | more)
    condition["schema"] |= {"all": list_of(condition), "any": list_of(condition), "not": condition}
    return condition


CONDITION = _condition("a condition")
RUN_CONDITION = _condition(
    "a condition on a Run",
    done=_words(FILLED_TEXT),
    doneSince=map_of(_words(FILLED_TEXT), minlength=1),
)
_HOST = {
    "assume": CONDITION,
    "changing": list_of(FILLED_TEXT),
    "without": list_of(one_of(*MoveKind)),
}


def _property(**claims: Rules) -> Rules:
    return record(f"a property with {' and '.join(claims)}", {"name": FILLED_TEXT, **claims})


def _properties(condition: Rules, required: Rules, optional: Rules, **more_claims: Rules) -> Rules:
    claims = {"never": condition, "possible": condition, **more_claims}
    kinds = {name: _property(**{name: rules}) for name, rules in claims.items()}
    kinds["when"] = _property(when=condition, then=condition)
    return record(
        "a file of properties",
        {
            "schema": one_of("agent-graph.properties.v1"),
            "graph": FILLED_TEXT,
            "properties": list_of(by_presence(kinds, "when")),
            **required,
        },
        {"entry": FILLED_TEXT, **optional},
    )


PROPERTIES = either(
    lambda value: isinstance(value, dict) and value.get("over", "states") != "states",
    _properties(
        RUN_CONDITION,
        {"over": one_of("runs")},
        _HOST,
        alwaysPossible=RUN_CONDITION,
        mostSteps={"type": "integer", "min": 0},
        atMostOnce=_words(FILLED_TEXT),
    ),
    _properties(CONDITION, {}, {"over": one_of("states"), "assume": CONDITION}),
)

_EXPECT = TEST_CASE["schema"]["expect"]["schema"]
CHECKS = {
    "expect": record("expect", {}, {k: {**v, "required": False} for k, v in _EXPECT.items()}),
    "holds": RUN_CONDITION,
    "possible": RUN_CONDITION,
    "refused": FILLED_TEXT,
}
"""What a scenario can check of a move."""


def _move(kind: str, subject: Rules, **optional: Rules) -> Rules:
    return record(f"a move with {kind}", {kind: subject}, optional | CHECKS)


_MOVES = {
    "step": _move(
        "step",
        FILLED_TEXT,
        outcome=OUTCOME,
        patch=OBJECT,
        about=OBJECT,
        late=BOOLEAN,
        by=FILLED_TEXT,
    ),
    "authorities": _move("authorities", AUTHORITIES),
    "claim": _move("claim", FILLED_TEXT, by=FILLED_TEXT),
    "release": _move("release", FILLED_TEXT),
    "expire": _move("expire", FILLED_TEXT),
    "timeout": _move("timeout", FILLED_TEXT),
    "record": _move("record", FILLED_TEXT, outcome=OUTCOME),
    "reset": _move("reset", FILLED_TEXT, downstream=BOOLEAN),
    "facts": _move("facts", OBJECT, about=OBJECT),
    "patch": _move("patch", OBJECT, about=OBJECT),
}
SCENARIO_SCHEMA = "agent-graph.scenario.v1"
SCENARIO = record(
    "a scenario",
    {
        "schema": one_of(SCENARIO_SCHEMA),
        **fields_of(FILLED_TEXT, ["name", "graph"]),
        "moves": list_of(by_presence(_MOVES, "step"), minlength=1),
    },
    {
        "entry": FILLED_TEXT,
        "facts": OBJECT,
        "authorities": AUTHORITIES,
        "passesIfNotOffered": BOOLEAN,
        "guarded": BOOLEAN,
        **_HOST,
    },
)
