"""Facts that have not arrived yet never fail the schema of the facts. Wrong ones still do."""

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agent_graph
from agent_graph.formats.files.document import Document
from agent_graph.providers.json_schemas.facts import FactsSchema

TEXT = {"type": "string"}
IS_BOT = {"properties": {"kind": {"const": "bot"}}}
SCORED = {"properties": {"score": {"type": "number"}}}
CLOSED = {"unevaluatedProperties": False}


def fits(schema, value):
    """Whether the fact `x` may have this value."""
    written = {"properties": {"x": schema}}
    try:
        FactsSchema("facts.json", Document("facts.json", written)).require_fit({"x": value})
    except agent_graph.AgentGraphError as error:
        assert error.code == "facts-invalid"
        return False
    return True


@pytest.mark.parametrize(
    ("schema", "incomplete", "wrong"),
    [
        ({"minProperties": 2, "maxProperties": 2}, {}, {"a": 1, "b": 1, "c": 1}),
        ({"minItems": 2, "items": TEXT}, ["a"], [1]),
        ({"contains": TEXT, "maxItems": 1}, [], [1, 2]),
        ({"contains": TEXT, "minContains": 2, "maxContains": 2}, ["a"], ["a", "b", "c"]),
        ({"contains": IS_BOT, "maxContains": 1}, [{}, {}], [{"kind": "bot"}] * 2),
        ({"contains": TEXT, "minContains": 2, "unevaluatedItems": False}, ["a"], ["a", 1]),
        ({"dependentRequired": {"score": ["b"]}, **SCORED}, {"score": 1}, {"score": ""}),
        ({"dependencies": {"a": ["b"], "c": SCORED}}, {"a": 1}, {"c": 1, "score": ""}),
        ({"dependentSchemas": {"a": SCORED}, **CLOSED}, {"score": 1}, {"b": 1}),
        ({"const": {"a": 1, "b": [2, 3]}}, {"b": [2]}, {"b": [3]}),
        ({"enum": [None, {"a": 1}, []]}, {}, [1]),
        ({"not": {"maxProperties": 0}}, {}, None),
        ({"not": {"const": []}, "type": "array"}, [], {"a": 1}),
        ({"not": {"not": {"required": ["a"]}}, **SCORED}, {}, {"score": ""}),
        ({"not": IS_BOT}, {}, {"kind": "bot"}),
        ({"not": {"required": ["a"], "additionalProperties": True}}, {}, {"a": 1}),
        ({"if": IS_BOT, "then": SCORED}, {"score": ""}, {"kind": "bot", "score": ""}),
        ({"if": IS_BOT, "else": SCORED}, {"score": ""}, {"kind": "human", "score": ""}),
        ({"if": {"required": ["a"]}, "then": SCORED, "else": False}, {}, {"score": ""}),
    ],
)  # fmt: skip
def test_what_may_still_arrive_is_not_demanded(schema, incomplete, wrong):
    assert fits(schema, incomplete)
    assert not fits(schema, wrong)


names, counts = st.sampled_from("ab"), st.integers(0, 2)
values = st.recursive(
    st.sampled_from([None, 1, "a"]),
    lambda each: st.lists(each, max_size=2) | st.dictionaries(names, each),
    max_leaves=4,
)


def schemas_around(each):
    several, named = st.lists(each, min_size=1, max_size=2), st.dictionaries(names, each)
    operands = {
        "not if then else items contains additionalProperties unevaluatedProperties": each,
        "allOf anyOf oneOf prefixItems": several,
        "properties dependentSchemas": named,
        "minItems maxItems minContains maxContains minProperties maxProperties": counts,
        "required": st.lists(names, unique=True),
        "const": values,
        "type": st.sampled_from(["object", "array", "string"]),
    }
    members = [st.tuples(st.sampled_from(k.split()), held) for k, held in operands.items()]
    return st.lists(st.one_of(members), max_size=3).map(dict)


def earlier(value):
    """The value as it was before each one of its keys or last items arrived."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: before} for before in earlier(member))
    elif isinstance(value, list) and value:
        yield value[:-1]
        for at, item in enumerate(value):
            yield from ([*value[:at], before, *value[at + 1 :]] for before in earlier(item))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.recursive(st.booleans(), schemas_around, max_leaves=6), st.lists(values, max_size=5))
def test_facts_that_come_to_fit_were_never_refused(schema, samples):
    for value in samples:
        if jsonschema.Draft202012Validator(schema).is_valid(value):
            assert fits(schema, value)
            assert all(fits(schema, before) for before in earlier(value))
