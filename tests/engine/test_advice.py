"""What the format cannot say is answered with what to do instead."""

import json

import pytest

import agent_graph
from agent_graph.api.schemas import SCHEMAS
from agent_graph.providers.json_schemas.subschemas import subschemas
from tests.support.providers import action, graph, refused, terminal

COMPUTE = "have the host compute a boolean"


@pytest.mark.parametrize(
    ("check", "says"),
    [
        ({"path": "n", "lessThan": 3}, COMPUTE),
        ({"path": "n", "in": ["a", "b"]}, COMPUTE),
        ({"path": "n", "notEquals": 1}, COMPUTE),
        ({"path": "n", "equalsPath": "m"}, COMPUTE),
        ({"path": "n", "exists": True, "gte": 1}, COMPUTE),
        ({"path": "n", "equals": {"path": "m"}}, COMPUTE),
        ({"path": "n", "equals": ["a", "b"]}, COMPUTE),
        ({"path": "n < m", "equals": True}, COMPUTE),
        ({"path": "n", "equal": 1}, 'did you mean "equals"?'),
        ({"path": "n", "Exists": True}, 'did you mean "exists"?'),
        ({"path": "n"}, 'needs the field "equals"'),
    ],
)
def test_a_check_that_the_format_lacks(provider, check, says):
    with refused("schema-invalid") as caught:
        provider(graph([action("a", requiresFacts=[check]), terminal()]))
    (fault,) = caught.value.diagnostics
    assert says in str(fault)


@pytest.mark.parametrize(
    ("schema", "code", "meant"),
    [
        ("agent-graph.resource.v2", "schema-invalid", "agent-graph.resource.host-action.v1"),
        ("agent-graph.resource.flie.v1", "schema-invalid", "agent-graph.resource.file.v1"),
        ("openapi", "frontmatter-missing", None),
    ],
)
def test_a_resource_with_an_unknown_schema(provider, schema, code, meant):
    main = graph([action("a", resources={"required": ["view.yaml"]}), terminal()])
    with refused(code) as caught:
        provider(main, files={"view.yaml": f"schema: {schema}\nid: view\n"})
    assert caught.value.diagnostics[0].suggestion == meant


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_published_schema_describes_every_field(name):
    """An editor shows it. To add one, see `formats/schemas/descriptions.yaml`."""
    undescribed = set()
    for schema in (found := [json.loads(agent_graph.schema_path(name).read_bytes())]):
        found += (part for _, part in subschemas(schema))
        for field, part in schema.get("properties", {}).items():
            if not part.get("description", "").endswith("."):  # a bare noun is no description
                undescribed.add(field)
    assert not undescribed
