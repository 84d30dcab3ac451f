"""A host Action's schemas are each read by their own draft."""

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


DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
ACCEPTED = [
    (text(pattern=r"^\p{L}+$"), "状态"),
    (text(pattern=r"^\p{Script=Han}\P{L}$"), "状1"),
    (text(pattern=r"^(?<year>\d{4})-\k<year>$"), "2026-2026"),
    (text(pattern=r"^[^]\u{1F600}\ud83d\ude00$"), "\n😀😀"),
    (text(pattern=r"(?<=a+)\cJ"), "aa\n"),
    (text(pattern=r"^\W$"), "é"),
    (text(nullable=True), None),
    ({"type": "array", "items": text(nullable=True)}, [None, "a"]),
    (text(format="date-time"), "2026-01-31T09:30:00+08:00"),
    (keyed(r"^\p{L}+$"), {"状态": 1, "a": 2}),
    (keyed(r"^[^]\.$"), {"\n.": 1}),
    ({"type": "object", "patternProperties": {"^a": keyed("^b")}}, {"a": {"b": 1}, "b": "x"}),
    (keyed("^a") | {"properties": {"b": {"$ref": "#/patternProperties/^a"}}}, {"b": 1}),
    ({"type": "object", "propertyNames": {"pattern": r"^\p{Lu}"}}, {"É": 1}),
    ({"$id": "状态 a.v1", "$defs": {"名 称": text()}, "$ref": "#/$defs/名 称"}, "a"),
    ({"type": "object", "properties": {"nullable": text(), "typo": text()}}, {}),
    ({"type": "integer", "anyOf": [{"minimum": 1}]}, 2),
    (text(maxLength=1), "\ud800"),
    (number(multipleOf=0.1), 0.3),
    (text(format="our-own", **{"x-order": 1}), ""),
    (DRAFT_7 | {"definitions": {"a": text()}, "$ref": "#/definitions/a", "type": "null"}, "a"),
    (DRAFT_7 | {"items": [text()]}, ["a", 1]),
]
REFUSED = [
    (text(pattern=r"^\p{L}+$"), "a1"),
    (text(nullable=False), None),
    (text(nullable=True, enum=["a"]), None),
    (text(pattern=r"^\w+$"), "状态"),
    (text(pattern="^a$"), "a\n"),
    (DRAFT_7 | {"items": [text()]}, [1]),
    (DRAFT_7 | {"dependencies": {"a": ["b"]}}, {"a": 1}),
    (number(multipleOf=0.1), 0.35),
    (keyed(r"^\p{L}+$"), {"a1": 1}),
    ({"type": "object", "patternProperties": {"^a": keyed("^b")}}, {"a": {"b": "x"}}),
    (keyed(r"^\p{L}+$"), {"状": "a"}),
    (keyed(r"^\p{L}+$") | {"additionalProperties": True}, {"1": "a", "b": "a"}),
    ({"type": "object", "allOf": [{"patternProperties": {r"\p{L}": True}}]}
     | {"unevaluatedProperties": False}, {"状": 1, "0": 1}),
]  # fmt: skip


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
def test_an_input_that_fits(load, caplog, schema, given):
    assert load(schema, given).materialize["input"]["value"] == given
    assert warnings_in(caplog) == []


@pytest.mark.parametrize(("schema", "given"), REFUSED)
def test_an_input_that_does_not_fit(load, schema, given):
    with refused("schema-invalid") as caught:
        load(schema, given)
    assert "view.json:" in caught.value.diagnostics[0].place


@pytest.mark.parametrize("draft", [{}, DRAFT_7])
@pytest.mark.parametrize("name", ["date", "date-time", "email", "uri"])
def test_an_input_that_breaks_only_a_format_loads_with_a_warning(load, caplog, draft, name):
    load(draft | text(format=name), "not long ago")
    [warning] = warnings_in(caplog)
    assert name in warning.problem
    assert ".json:" in warning.source


@pytest.mark.parametrize(
    "schema",
    [
        text(pattern="("),
        text(pattern=1),
        text(pattern="(?P<a>x)\\Z"),
        {"$ref": "other.json"},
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
