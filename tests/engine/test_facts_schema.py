"""The schema of the facts catches misspelt checks and wrong facts, in the forms of real tools."""

import json
import pickle
from enum import StrEnum
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, PositiveFloat

import agent_graph
from agent_graph.formats.files.document import Document
from agent_graph.providers.inspection import draft_schema
from agent_graph.providers.json_schemas.facts import FactsSchema
from agent_graph.records.definitions import FactCheck
from tests.support.providers import action, equals, exists, graph, refused, terminal, write_files


class Job(BaseModel):
    status: Literal["passed", "failed"]
    findings: int = Field(ge=0)


class Tree(BaseModel):
    name: str
    kids: list["Tree"]


class Region(StrEnum):
    EU = "eu"
    US = "us"


class Human(BaseModel):
    kind: Literal["human"]
    by: str


class Bot(BaseModel):
    kind: Literal["bot"]
    score: float


class Facts(BaseModel):
    tests: Job
    lint: Job | None = None
    ok: bool | None
    pair: tuple[str, PositiveFloat]
    regions: dict[Region, bool]
    tree: Tree
    free: Any
    review: Annotated[Human | Bot, Field(discriminator="kind")]


def closed(**properties):
    listed = {"properties": properties, "required": list(properties)}
    return {"type": "object", **listed, "additionalProperties": False}


TEXT = {"type": "string"}
# The same facts in the manner of Zod's converters: draft 7 or OpenAPI, closed maps, and references
# to wherever a part first stood.
OLDER = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "$ref": "#/definitions/Facts",
    "definitions": {
        "Facts": closed(
            tests=closed(
                status={**TEXT, "enum": ["passed", "failed"]},
                findings={"type": "integer", "minimum": 0},
            ),
            lint={"allOf": [{"$ref": "#/definitions/Facts/properties/tests"}], "nullable": True},
            ok={"type": ["boolean", "null"]},
            pair={
                "type": "array",
                "maxItems": 2,
                "items": [TEXT, {"type": "number", "minimum": 0, "exclusiveMinimum": True}],
            },
            regions={
                "type": "object",
                "additionalProperties": {"type": "boolean"},
                "propertyNames": {"enum": ["eu", "us"]},
            },
            tree=closed(
                name={"$ref": "#/definitions/Facts/properties/pair/items/0"},
                kids={"type": "array", "items": {"$ref": "#/definitions/Facts/properties/tree"}},
            ),
            free={},
            review={
                "oneOf": [
                    closed(kind={"const": "human"}, by=TEXT),
                    closed(kind={"const": "bot"}, score={"type": "number"}),
                ]
            },
        )
    },
}


def schema_of(written):
    return FactsSchema("facts.json", Document("facts.json", written))


@pytest.fixture(params=[Facts.model_json_schema(), OLDER], ids=["pydantic", "zod"])
def schema(request):
    return pickle.loads(pickle.dumps(schema_of(request.param)))


def objection(schema, checks):
    found = schema.objection(FactCheck.from_dict(checks[0]))
    return found and (found.code, f"{found.message} {found.suggestion}")


@pytest.mark.parametrize(
    "check",
    [
        equals("lint.status", "passed"),
        equals("lint", None),
        equals("tests.findings", 0.0),
        equals("pair.1", 0.5),
        equals("regions.eu"),
        equals("tree.kids.0.kids.3.name", "a"),
        equals("free.x.0", 1),
        equals("review.score", 1),
        exists("review.by", False),
        equals("_laps", 1),
    ],
)
def test_a_check_that_can_hold_is_accepted(schema, check):
    assert objection(schema, check) is None


@pytest.mark.parametrize(
    ("check", "code", "says"),
    [
        (equals("lnit.status", "passed"), "fact-undeclared", " lint.status"),
        (exists("lint.staus", False), "fact-undeclared", " lint.status"),
        (exists("regions.eu1"), "fact-undeclared", " regions.eu"),
        (exists("tree.kids.0.nam"), "fact-undeclared", " tree.kids.0.name"),
        (exists("ok.x"), "fact-undeclared", "ok is true or false or null"),
        (exists("pair.2"), "fact-undeclared", "maxItems 2"),
        (equals("tree.kids.length", 2), "fact-undeclared", "tree.kids is a list"),
        (exists("review.zzz"), "fact-undeclared", "review has by, kind and score"),
        (equals("ok", "true"), "fact-check-impossible", "write equals: true"),
        (equals("ok", "yes"), "fact-check-impossible", "write equals: true"),
        (equals("ok", 1), "fact-check-impossible", "true or false"),
        (equals("tests.findings", "0"), "fact-check-impossible", "write equals: 0"),
        (equals("tree.name", 7), "fact-check-impossible", 'write equals: "7"'),
        (equals("lint.status", "pased"), "fact-check-impossible", 'write equals: "passed"'),
        (equals("tests.findings", -1), "fact-check-impossible", "minimum 0"),
        (equals("pair.1", 0), "fact-check-impossible", "exclusiveMinimum 0"),
        (equals("tests"), "fact-check-impossible", "a map"),
    ],
)
def test_a_check_that_is_ruled_out_is_told_why(schema, check, code, says):
    found, message = objection(schema, check)
    assert found == code
    assert says in message


A, B = ({"properties": {name: {"type": "boolean"}}} for name in "ab")


@pytest.mark.parametrize(
    ("written", "declared"),
    [
        ({"allOf": [A, B]}, "ab"),
        ({**A, "anyOf": [B, {"required": ["a"]}]}, "ab"),
        ({**A, "additionalProperties": True}, "abc"),
        ({**A, "patternProperties": {"^b": {}}}, "ab"),
        ({**A, "if": {"required": ["a"]}, "then": B}, "ab"),
        ({"allOf": [{**A, "additionalProperties": False}, B]}, "a"),
        ({"properties": {"a": True, "b": False, "c": {"not": {}}}}, "a"),
        ({"anyOf": [{"$ref": "#"}, A]}, "abc"),
        ({"$ref": "#it", "$defs": {"x": {"$anchor": "it", **B}}}, "b"),
        ({"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": A}}, "a"),
        ({"const": {"c": True}}, "c"),
        ({"allOf": [{"anyOf": [A, B]}] * 40}, "abc"),  # too many alternatives to judge
        (True, "abc"),
    ],
)
def test_parts_of_a_schema_declare_facts_together(written, declared):
    schema = schema_of(json.loads(json.dumps(written)))
    assert "".join(name for name in "abc" if not objection(schema, equals(name))) == declared


@pytest.mark.parametrize(
    ("facts", "path"),
    [
        ({}, None),
        ({"review": {}, "lint": None, "tests": {}, "_laps": 2}, None),
        ({"tree": {"name": "\ud800"}, "pair": ["a", float("inf")]}, None),
        ({"lint": {"findings": "x"}}, "lint.findings"),
        ({"review": {"kind": "bot", "score": "x"}}, "review.score"),
        ({"review": {"kind": "other"}}, "review.kind"),
        ({"tree": {"kids": [{}, {"name": 1}]}}, "tree.kids.1.name"),
        ({"regions": {"mars": True}}, "regions"),
    ],
)
def test_facts_may_be_incomplete_but_not_wrong(schema, facts, path):
    if path is None:
        assert schema.require_fit(facts) is None
        return
    with refused("facts-invalid") as caught:
        schema.require_fit(facts)
    assert [each.detail["fact"] for each in caught.value.diagnostics] == [path]
    assert f"the fact {path} " in caught.value.message


def test_required_still_asks_a_question_under_not_and_if():
    schema = schema_of({"not": {"$ref": "#/$defs/b"}, "$defs": {"b": {"required": ["b"]}}, **A})
    schema.require_fit({"unlisted": 1})
    with refused("facts-invalid"):
        schema.require_fit({"b": 1})


DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7))
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
NUMBER = {"type": "number"}


def holding(schema, **others):
    return {"properties": {"a": schema}, **others}


@pytest.mark.parametrize(
    "written",
    [
        holding(
            {"$ref": "sub/a.json"},
            **{"$defs": {
                "it": NUMBER,
                "a": {"$id": "sub/a.json", "$ref": "#/$defs/it", "$defs": {"it": TEXT}},
            }},
        ),
        holding({"$id": "a.json", "$ref": "#/$defs/it", "$defs": {"it": TEXT}}),
        holding(
            {"id": "a.json", "allOf": [{"$ref": "#/definitions/it"}], "definitions": {"it": TEXT}},
            **{"$schema": DRAFT_4, "definitions": {"it": NUMBER}},
        ),
        holding(
            {"$ref": "#/definitions/it", **NUMBER}, **{"$schema": DRAFT_7}, definitions={"it": TEXT}
        ),
        holding({"$id": "#/properties/elsewhere", **TEXT}, **{"$schema": DRAFT_7}),
        holding({"const": 1, **TEXT}, **{"$schema": DRAFT_4}),
        holding({"$ref": "#/parts/Page<名>"}, parts={"Page<名>": TEXT}),
        {
            "$ref": "generic",
            "$defs": {
                "chosen": {"$dynamicAnchor": "item", **TEXT},
                "generic": holding(
                    {"$dynamicRef": "#item"},
                    **{"$id": "generic", "$defs": {"usual": {"$dynamicAnchor": "item", **NUMBER}}},
                ),
            },
        },
        {
            "$schema": DRAFT_2019,
            "$recursiveAnchor": True,
            "type": ["object", "string"],
            "$ref": "tree",
            "$defs": {
                "tree": holding({"$recursiveRef": "#"}, **{"$id": "tree", "$recursiveAnchor": True})
            },
        },
    ],
)  # fmt: skip
def test_a_reference_leads_where_the_schemas_own_draft_says(written):
    """In each of these schemas, the fact `a` may be text and may not be a number."""
    schema = schema_of(written)
    schema.require_fit({"a": "text"})
    with refused("facts-invalid"):
        schema.require_fit({"a": 1})
    assert objection(schema, equals("a", "text")) is None
    assert objection(schema, equals("a", 1))[0] == "fact-check-impossible"


def test_schemas_that_differ_only_in_the_type_of_a_value_are_not_equal():
    assert schema_of(holding({"const": 1})) != schema_of(holding({"const": True}))
    assert schema_of(holding({"const": 1})) == schema_of(holding({"const": 1}, title="Facts"))


def with_schema(provider, written, *nodes):
    policy = {"schema": "agent-graph.policy.v1", "facts": "facts.json"}
    files = {"provider.policy.yaml": policy, "facts.json": json.dumps(written, indent=1)}
    return provider(graph([*nodes, terminal()]), files=files)


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ({"properties": {"a": {"type": "bool"}}}, "facts.json:4:"),
        ({"type": ["Object", "null"]}, "a type is one of object, array"),
        ({"properties": {"a": {"$ref": "#/$defs/A"}}}, "names no schema"),
        ({"$ref": "other.json"}, "in another file"),
        ({"$ref": "other.json#/a"}, "facts.json:2:"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"type": "bool"}}}, "facts.json:5:"),
        ({"properties": {"a": {"pattern": "("}}}, "facts.json:4:"),
        ([], "must be a map"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_on_loading(provider, written, says):
    with refused("schema-compile-failed") as caught:
        with_schema(provider, written)
    assert says in caught.value.message


def test_check_and_verify_hold_their_checks_to_it(provider, tmp_path):
    node = action("n", requiresFacts=equals("aa"), satisfiedBy=equals("a", "true"))
    loaded = with_schema(provider, A, node)
    errors = [each for each in loaded.check().findings if each.severity == "error"]
    assert [(each.code, each.node) for each in errors] == [
        ("fact-undeclared", "main/n"),
        ("fact-check-impossible", "main/n"),
    ]
    assert errors[0].message.endswith('did you mean "a"?')
    claim = {"name": "p", "never": {"fact": equals("aa")[0]}}
    properties = {"schema": "agent-graph.properties.v1", "graph": "main", "properties": [claim]}
    write_files(tmp_path, {"p.json": properties})
    with refused("fact-undeclared"):
        loaded.verify(tmp_path / "p.json")


def test_a_drafted_schema_catches_the_next_misspelling(weekly, command):
    (weekly / "facts.json").write_text(command("inspect", "facts", "--as-schema").out)
    (weekly / "provider.policy.yaml").write_text("schema: agent-graph.policy.v1\nfacts: facts.json")
    assert agent_graph.load().check().passes()
    file = weekly / "graphs/report.yaml"
    file.write_text(file.read_text().replace("report.approved", "report.aproved"))
    assert 'did you mean "report.approved"?' in command("check").out


paths = st.lists(st.sampled_from(["a", "b", "0", "1", ""]), min_size=1, max_size=3).map(".".join)
scalars = st.sampled_from([True, False, None, 0, 1.5, "x"])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.builds(equals, paths, scalars) | st.builds(exists, paths), max_size=6))
def test_a_drafted_schema_rules_out_none_of_its_checks(checks):
    schema = schema_of(draft_schema(FactCheck.from_dict(each[0]) for each in checks))
    assert not any(objection(schema, each) for each in checks)


KEYWORDS = """$ref $id $anchor $defs type properties items prefixItems anyOf oneOf allOf not enum
    const nullable maxItems pattern propertyNames patternProperties dependencies then a
    $dynamicRef $dynamicAnchor $recursiveRef if else contains maxContains required"""
keywords = st.sampled_from(KEYWORDS.split())
leaves = st.sampled_from([True, False, None, 1, "#", "#/$defs/a", "object", "a", "("])
anything = st.recursive(
    leaves, lambda each: st.lists(each, max_size=2) | st.dictionaries(keywords, each, max_size=3)
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.dictionaries(keywords, anything, max_size=4))
def test_any_schema_gives_an_answer_or_our_own_error(written):
    try:
        schema = schema_of(written)
        objection(schema, equals("a.0", "x"))
        schema.require_fit({"a": ["x", {"a": 1}]})
    except agent_graph.AgentGraphError as error:
        assert error.code in ("schema-compile-failed", "facts-invalid")
