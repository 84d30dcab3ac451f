"""The schemas of what we print. They are published as JSON Schemas, and tests hold us to them."""

from agent_graph.formats.schemas.vocabulary import (
    ANYTHING,
    BOOLEAN,
    DIGEST,
    EFFECT,
    FILLED_TEXT,
    FOLDER,
    OUTCOME,
    REASON_CODE,
    RESOURCE_KIND,
    SEVERITY,
    SUMMARY,
    TEXT,
    Rules,
    by_field,
    either,
    fields_of,
    having,
    list_of,
    matching,
    one_of,
    record,
)
from agent_graph_rulesets.language import Availability, Resolution, Status

_DIAGNOSTICS = list_of(
    record(
        "a diagnostic",
        {"code": FILLED_TEXT, "severity": SEVERITY, "message": TEXT},
        {"path": TEXT, "documentRef": FILLED_TEXT, "detail": ANYTHING},
    )
)
ERROR = record(
    "an error envelope",
    {
        "schema": one_of("agent-graph.error.v1"),
        "state": one_of("error"),
        "error": record(
            "an error", {"code": FILLED_TEXT, "message": TEXT, "diagnostics": _DIAGNOSTICS}
        ),
    },
)

_FILE, _GRAPH_ACTION, _HOST_ACTION = (
    f"agent-graph.resource-location.{protocol}.v1"
    for protocol in ("file", "graph-action", "host-action")
)


def _location(schema: str, **required: Rules) -> Rules:
    common = {"schema": one_of(schema), "id": FILLED_TEXT, "kind": RESOURCE_KIND}
    optional = {"revision": DIGEST, "readState": one_of("read-required", "current")}
    return record("a Resource location", {**common, "mediaType": FILLED_TEXT, **required}, optional)


_HOST_REQUEST = record(
    "a request to the host",
    {
        "handler": FILLED_TEXT,
        "input": record("an input", {"schema": FILLED_TEXT, "value": ANYTHING}),
        "output_schema": FILLED_TEXT,
    },
)
RESOURCE_LOCATION = by_field(
    "schema",
    "a Resource location",
    {
        _FILE: _location(_FILE, filePath=FILLED_TEXT, digest=DIGEST),
        _GRAPH_ACTION: either(
            having("materialize"),
            _location(_GRAPH_ACTION, materialize=record("a request", {"resourceId": FILLED_TEXT})),
            _location(_GRAPH_ACTION, filePath=FILLED_TEXT, digest=DIGEST),
        ),
        _HOST_ACTION: _location(_HOST_ACTION, materialize=_HOST_REQUEST),
    },
)
CODE_LOCATION = record(
    "a code location",
    {
        "schema": one_of("agent-graph.code-location.v1"),
        **fields_of(FILLED_TEXT, ["provider", "code"]),
        "kind": one_of("route-reason", "diagnostic"),
        "summary": SUMMARY,
    },
    {"severity": SEVERITY, "document": RESOURCE_LOCATION},
)
SKILL_BINDING = record(
    "a Skill binding",
    {
        "schema": one_of("agent-graph.skill-binding.v1"),
        "locator": matching(r"(?:path|provider):.[\s\S]*", "a path: or provider: locator"),
        **fields_of(FILLED_TEXT, ["skillPath", "graph", "entry", "manifestPath", "provider"]),
    },
)

_CANDIDATE = {
    "routeId": matching("route:[0-9a-f]{20}", "a Route id"),
    **fields_of(FILLED_TEXT, ["graph", "node"]),
    "statusCode": one_of(*Status),
    "reasonCode": REASON_CODE,
    "availability": one_of(*Availability, "blocked"),
}
_HINT = {"hint": {**TEXT, "maxlength": 160}}
_SUMMARY = record("a Route summary", {**_CANDIDATE, "label": FILLED_TEXT}, _HINT)
EVALUATION = record(
    "an Evaluation",
    {
        "schema": one_of("agent-graph.evaluation.v1"),
        **fields_of(FILLED_TEXT, ["provider", "graph", "entry"]),
        "revision": DIGEST,
        "statusCode": one_of(*Status),
        "alternativeRoutes": list_of(_SUMMARY),
        "diagnostics": _DIAGNOSTICS,
    },
    {"outcome": OUTCOME, "primaryRoute": _SUMMARY},
)

_ACTION = record(
    "an Action",
    {"id": FILLED_TEXT, "runner": one_of("command", "script", "agent", "host"), "effect": EFFECT},
    {
        "handler": FILLED_TEXT,
        **fields_of(RESOURCE_LOCATION, ["skill", "inputSchema", "outputSchema"]),
    },
)
_PLACEMENT = {"effect": EFFECT, "cwd": FOLDER, "workingDirectory": FILLED_TEXT}
_COMMAND_PLAN = list_of(
    either(
        having("handler"),
        record("a call to the host", {"handler": FILLED_TEXT, **_PLACEMENT}),
        record("a command", {"command": FILLED_TEXT, **_PLACEMENT}),
    )
)
_GATE = record(
    "a Gate",
    {**fields_of(FILLED_TEXT, ["id", "prompt"]), "resolution": one_of(*Resolution)},
    {
        "authority": FILLED_TEXT,
        "delegatable": BOOLEAN,
        **fields_of(
            record("a Gate's Action", {"action": _ACTION, "commandPlan": _COMMAND_PLAN}),
            ["inspectionAction", "resolutionAction"],
        ),
    },
)
ROUTE = record(
    "a Route",
    {
        "schema": one_of("agent-graph.route.v1"),
        "provider": FILLED_TEXT,
        "revision": DIGEST,
        **_CANDIDATE,
        "callPath": list_of(TEXT),
        "commandPlan": _COMMAND_PLAN,
        "resources": record(
            "resources", fields_of(list_of(RESOURCE_LOCATION), ["required", "recommended"])
        ),
        "diagnostics": _DIAGNOSTICS,
        "afterAction": record(
            "afterAction", {"evaluate": {**BOOLEAN, "allowed": [True]}}, {"recordNode": FILLED_TEXT}
        ),
    },
    {**_HINT, "action": _ACTION, "gate": _GATE},
)
