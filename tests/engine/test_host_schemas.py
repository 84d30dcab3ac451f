"""A host Action's schemas are read as Ajv 8 reads them."""

import pytest

from tests.support.logs import warnings_in
from tests.support.providers import action, action_file, graph, refused, terminal


def text(**keywords):
    return {"type": "string", **keywords}


def number(**keywords):
    return {"type": "number", **keywords}


def keyed(pattern):
    properties = {pattern: {"type": "integer"}}
    return {"type": "object", "patternProperties": properties, "additionalProperties": False}


ACCEPTED = [
    (text(pattern=r"^\p{L}+$"), "状态"),
    (text(pattern=r"^\p{Script=Han}\P{L}$"), "状1"),
    (text(pattern=r"^(?<year>\d{4})-\k<year>$"), "2026-2026"),
    (text(pattern=r"^[^]\u{1F600}\ud83d\ude00$"), "\n😀😀"),
    (text(pattern=r"(?<=a+)\cJ"), "aa\n"),
    (text(pattern=r"^\W$"), "é"),
    (text(nullable=True), None),
    ({"type": "array", "items": text(nullable=True)}, [None, "a"]),
    (text(format="date-time"), "2026-01-31 09:30:00+0800"),
    (text(format="uuid"), "urn:uuid:12345678-1234-1234-1234-123456789abc"),
    (text(format="regex"), r"\p{L}"),
    (keyed(r"^\p{L}+$"), {"状态": 1, "a": 2}),
    (keyed(r"^[^]\.$"), {"\n.": 1}),
    ({"type": "object", "patternProperties": {"^a": keyed("^b")}}, {"a": {"b": 1}, "b": "x"}),
    (keyed("^a") | {"properties": {"b": {"$ref": "#/patternProperties/^a"}}}, {"b": 1}),
    ({"type": "object", "propertyNames": {"pattern": r"^\p{Lu}"}}, {"É": 1}),
    ({"$id": "状态 a.v1", "$defs": {"名 称": text()}, "$ref": "#/$defs/名 称"}, "a"),
    ({"type": "object", "properties": {"nullable": text(), "typo": text()}}, {}),
    ({"type": "integer", "anyOf": [{"minimum": 1}]}, 2),
    (text(maxLength=1), "\ud800"),
    (text(format="time"), "09:30:00+0800"),
    (text(format="time"), "01:29:60+01:30"),
    (text(format="iso-time"), "09:30:00"),
    (text(format="duration"), "P1Y2D"),
    (text(format="hostname"), "ab--c.example."),
    (text(format="byte"), "YQ=="),
    (text(format="regex"), r"a\-b"),
    (text(format="date", formatMinimum="2026-01-31"), "2026-01-31"),
    (text(format="date-time", formatMaximum="2026-01-31T09:00:00Z"), "2026-01-31T10:00:00+02:00"),
    (number(format="int32"), -(2**31)),
    (number(multipleOf=0.5), 1.5),
]
REFUSED = [
    (text(pattern=r"^\p{L}+$"), "a1"),
    (text(nullable=False), None),
    (text(nullable=True, enum=["a"]), None),
    (text(format="date"), "2026-02-30"),
    (text(format="email"), "nobody"),
    (number(multipleOf=0.1), 0.35),
    (keyed(r"^\p{L}+$"), {"a1": 1}),
    ({"type": "object", "patternProperties": {"^a": keyed("^b")}}, {"a": {"b": "x"}}),
    (keyed(r"^\p{L}+$"), {"状": "a"}),
    (keyed(r"^\p{L}+$") | {"additionalProperties": True}, {"1": "a", "b": "a"}),
    ({"type": "object", "allOf": [{"patternProperties": {r"\p{L}": True}}]}
     | {"unevaluatedProperties": False}, {"状": 1, "0": 1}),
]  # fmt: skip
WARNED = [
    (text(minLenght=1), "", 'did you mean "minLength"'),
    ({"type": "array", "items": text(**{"x-order": 1})}, [], '"x-order"'),
    (text(format="datetime"), "", 'did you mean "date-time"'),
    (text(format="date-time"), "yesterday", "date-time"),
    (text(format="date-time"), "2026-02-30T09:30:00Z", "date-time"),
    (text(format="uri"), "no scheme", "uri"),
    (text(format="url"), "no scheme", "url"),
    (text(format="email"), "a@b@", "email"),
    (text(format="email"), "a@b", "email"),
    ({"oneOf": [text(format="email"), text(format="uri")]}, "a@b", "oneOf"),
    (text(format="time"), "09:30:00", "time"),
    (text(format="iso-date-time"), "2026-01-31", "iso-date-time"),
    (text(format="duration"), "P1DT", "duration"),
    (text(format="hostname"), "a_b", "hostname"),
    (text(format="byte"), "YQ=", "byte"),
    (text(format="json-pointer-uri-fragment"), "/a", "json-pointer"),
    (text(format="date", formatMinimum="2026-01-31"), "2026-01-30", "formatMinimum"),
    (text(format="time", formatExclusiveMaximum="09:00:00Z"), "10:00:00+01:00", "Exclusive"),
    (text(formatMinimum="a"), "b", "needs format"),
    (number(format="int32"), 2**31, "format: int32"),
    (number(format="int64"), 1.5, "format: int64"),
    (number(multipleOf=0.1), 0.3, "multipleOf"),
    (text(format="iri"), "a b", '"iri"'),
    (text(pattern=r"^(?P<a>x)\Z"), "x", "not an ECMAScript"),
    (text(pattern=r"^a\-b$"), "a-b", "not an ECMAScript"),
    (text(pattern=r"^\w+$"), "状态", "does not match"),
    (text(pattern="^a$"), "a\n", "does not match"),
    (keyed(r"^\w+$"), {"状态": 1}, "状态"),
    ({"type": "object", "dependencies": {"a": ["b"]}}, {"a": 1}, "required"),
    ({"required": ["a"]}, {"a": 1}, '"type": "object"'),
    ({"nullable": True}, None, "needs type"),
    ({"then": True}, None, "needs if"),
    ({"type": "array", "prefixItems": [text()]}, [], "minItems"),
    ({"$schema": "http://json-schema.org/draft-07/schema#"}, None, "2020-12"),
]


@pytest.fixture
def load(provider):
    def with_input(schema, given):
        host = {"runner": "host", "handler": "h", "inputSchema": "in.json"}
        view = {"schema": "agent-graph.resource.host-action.v1", "id": "v", "kind": "procedure"}
        files = {
            "view.json": view | {"mediaType": "a/b", "materializer": "m.json", "input": given},
            "m.json": action_file("m", **host, outputSchema="out.json"),
            "in.json": {"$id": "in.v1"} | schema,
            "out.json": {"$id": "out.v1"},
        }
        node = action("a", resources={"required": ["view.json"]})
        return provider(graph([node, terminal()]), files=files).locate("v")

    return with_input


@pytest.mark.parametrize(("schema", "given"), ACCEPTED)
def test_what_ajv_accepts(load, caplog, schema, given):
    assert load(schema, given).materialize["input"]["value"] == given
    assert warnings_in(caplog) == []


@pytest.mark.parametrize(("schema", "given"), REFUSED)
def test_an_input_that_does_not_fit(load, schema, given):
    with refused("schema-invalid") as caught:
        load(schema, given)
    assert "view.json:" in caught.value.diagnostics[0].place


@pytest.mark.parametrize(("schema", "given", "problem"), WARNED)
def test_what_only_ajv_refuses_loads_with_a_warning(load, caplog, schema, given, problem):
    load(schema, given)
    [warning] = warnings_in(caplog)
    assert problem in warning.problem
    assert ".json:" in warning.source


@pytest.mark.parametrize(
    "schema",
    [
        text(pattern="("),
        text(pattern=1),
        keyed("("),
        {"$ref": "#/$defs/absent"},
        {"$ref": 1},
        keyed("a") | {"properties": 1},
        {"patternProperties": {"a": {"type": "thing"}}},
        {"properties": []},
        {"type": {}, "nullable": True},
    ],
)
def test_a_schema_that_cannot_be_applied(load, schema):
    with refused("schema-compile-failed") as caught:
        load(schema, "")
    assert "in.json:" in caught.value.diagnostics[0].place
