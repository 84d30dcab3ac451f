"""The schemas of what authors write: a Provider's definitions, its policy and its test cases."""

from agent_graph.core import durations
from agent_graph.core.serialisation import Json
from agent_graph.formats.schemas.vocabulary import (
    ANYTHING,
    BOOLEAN,
    DESCRIPTION,
    EFFECT,
    FACT_PATH,
    FILLED_TEXT,
    FOLDER,
    ID,
    OBJECT,
    OUTCOME,
    REASON_CODE,
    REFERENCE,
    RESOURCE_KIND,
    SCALAR,
    SEVERITY,
    STATIC_KINDS,
    SUMMARY,
    TEXT,
    TIMESTAMP,
    VERSION,
    Rules,
    Variants,
    by_field,
    either,
    fields_of,
    list_of,
    map_of,
    matching,
    one_of,
    record,
)
from agent_graph_rulesets.checks import Operator
from agent_graph_rulesets.joins import Join
from agent_graph_rulesets.language import Availability, Resolution, Status

_REFERENCES = list_of(REFERENCE, unique=True)

PROVIDER = record(
    "a Provider manifest",
    {
        "schema": one_of("agent-graph.provider.v1"),
        "id": ID,
        "version": VERSION,
        "graphs": {**_REFERENCES, "minlength": 1},
    },
    {
        "name": {**FILLED_TEXT, "maxlength": 120},
        "description": DESCRIPTION,
        "catalogs": record("catalogs", {}, {"codes": REFERENCE}),
        "compatibility": record(
            "compatibility", {}, fields_of(FILLED_TEXT, ["agentGraph", "node"])
        ),
    },
)


def _fact_check(operator: Operator) -> Rules:
    match operator:
        case Operator.EXISTS:
            return record("an exists check", {"path": FACT_PATH, "exists": BOOLEAN})
        case Operator.EQUALS:
            return record("a fact check without exists", {"path": FACT_PATH, "equals": SCALAR})


def _pick_fact_check(value: Json) -> Rules:
    """An unknown field in the operator's place is one fault, not also a missing operator."""
    fields = value.keys() - {"path"} if isinstance(value, dict) else ()
    default = _WITHOUT_OPERATOR if fields else _FACT_CHECKS[Operator.EQUALS]
    return next((rules for each, rules in _FACT_CHECKS.items() if each in fields), default)


_FACT_CHECKS = {each: _fact_check(each) for each in Operator}
_WITHOUT_OPERATOR = record("a fact check", {"path": FACT_PATH}, fields_of(SCALAR, Operator))
FACT_CHECK = {"variants": Variants(tuple(_FACT_CHECKS.values()), _pick_fact_check)}
_RESOURCE_LISTS = record("resources", {}, fields_of(_REFERENCES, ["required", "recommended"]))
_WORK = {"satisfiedBy": list_of(FACT_CHECK, minlength=1), "resources": _RESOURCE_LISTS}
_GATE = record(
    "a Gate",
    {"id": ID, "prompt": {**DESCRIPTION, "minlength": 1}},
    {"authority": ID, "delegatable": BOOLEAN},
)
_DELEGATED = record(
    "delegated",
    {},
    {
        "inspection": one_of("required", "skip"),
        "resolutionAction": REFERENCE,
        "resources": _RESOURCE_LISTS,
    },
)


def _node(kind: str, required: dict[str, Rules], optional: dict[str, Rules]) -> Rules:
    common = {
        "description": DESCRIPTION,
        "priority": {"type": "integer", "min": -1000, "max": 1000},
        "join": one_of(*Join),
        "requiresFacts": list_of(FACT_CHECK),
    }
    identity = {"id": ID, "kind": one_of(kind)}
    return record(f"a node of kind {kind}", identity | required, common | optional)


_NODE = by_field(
    "kind",
    "a node",
    {
        "action": _node("action", {"reasonCode": REASON_CODE, "action": REFERENCE}, _WORK),
        "gate": _node(
            "gate",
            {"reasonCode": REASON_CODE, "gate": _GATE},
            {
                **_WORK,
                **fields_of(REFERENCE, ["inspectionAction", "resolutionAction"]),
                "delegated": _DELEGATED,
            },
        ),
        "subgraph": _node("subgraph", {"graph": ID, "entry": ID}, {}),
        "terminal": _node("terminal", {"terminalOutcome": OUTCOME}, {}),
    },
)
_EDGE = record(
    "an edge",
    {"from": ID, "to": ID},
    {
        "outcomes": list_of(OUTCOME, minlength=1, unique=True),
        "kind": one_of("flow", "consumes", "requires", "gatedBy", "repeat"),
    },
)
GRAPH = record(
    "a Graph",
    {
        "schema": one_of("agent-graph.graph.v1"),
        "id": ID,
        "entrypoints": map_of(ID, keysrules=ID, minlength=1),
        "nodes": list_of(_NODE, minlength=1),
        "edges": list_of(_EDGE),
    },
    {"description": DESCRIPTION},
)


def _action(runner: str, required: dict[str, Rules], **optional: Rules) -> Rules:
    identity = {"schema": one_of("agent-graph.action.v1"), "id": ID, "runner": one_of(runner)}
    common = {
        "description": DESCRIPTION,
        "files": _REFERENCES,
        "cwd": FOLDER,
        **fields_of(REFERENCE, ["inputSchema", "outputSchema"]),
    }
    noun = f"an Action with runner {runner}"
    return record(noun, {**identity, "effect": EFFECT, **required}, common | optional)


ACTION = by_field(
    "runner",
    "an Action",
    {
        "command": _action("command", {"command": FILLED_TEXT}),
        "script": _action(
            "script",
            {"entry": REFERENCE, "runtime": one_of("node", "bun", "python", "shell")},
            args=list_of(TEXT),
        ),
        "agent": _action("agent", {"skill": REFERENCE}),
        "host": _action("host", {"handler": ID}),
    },
)


def _resource(schema: str, kind: Rules, **required: Rules) -> Rules:
    identity = {"schema": one_of(schema), "id": ID, "kind": kind, "mediaType": FILLED_TEXT}
    return record("a Resource", identity | required, {"description": DESCRIPTION})


FILE_RESOURCE = "agent-graph.resource.file.v1"
GRAPH_ACTION_RESOURCE = "agent-graph.resource.graph-action.v1"
HOST_ACTION_RESOURCE = "agent-graph.resource.host-action.v1"
OLDER_RESOURCE = "agent-graph.resource.v1"

RESOURCE = by_field(
    "schema",
    "a Resource",
    {
        FILE_RESOURCE: _resource(FILE_RESOURCE, one_of(*STATIC_KINDS), path=REFERENCE),
        GRAPH_ACTION_RESOURCE: _resource(
            GRAPH_ACTION_RESOURCE, one_of("context-view"), materializer=REFERENCE
        ),
        HOST_ACTION_RESOURCE: _resource(
            HOST_ACTION_RESOURCE, RESOURCE_KIND, materializer=REFERENCE, input=ANYTHING
        ),
    },
)


def _code(kind: str, code: Rules, **optional: Rules) -> Rules:
    required = {"code": code, "kind": one_of(kind), "summary": SUMMARY}
    return record(f"a code of kind {kind}", required, {"document": REFERENCE, **optional})


_CODE = by_field(
    "kind",
    "a code",
    {
        "route-reason": _code("route-reason", REASON_CODE),
        "diagnostic": _code("diagnostic", ID, severity=SEVERITY),
    },
)
CODE_CATALOG = record(
    "a Code Catalog", {"schema": one_of("agent-graph.code-catalog.v1"), "codes": list_of(_CODE)}
)

OUTCOME_RECORD = record(
    "an outcome record", {"outcome": OUTCOME, "recordedAt": TIMESTAMP}, {"detail": ANYTHING}
)
AUTHORITIES = list_of(TEXT, unique=True)
_STATE = record(
    "a state",
    {},
    {
        "facts": OBJECT,
        "outcomes": map_of(either(lambda value: isinstance(value, dict), OUTCOME_RECORD, OUTCOME)),
        "authorities": AUTHORITIES,
    },
)
_GATE_EXPECTATIONS = [
    role + part
    for role in ("inspection", "resolution")
    for part in ("Command", "Handler", "Skill", "InputSchema")
]
_EXPECT = record(
    "expect",
    {"statusCode": one_of(*Status)},
    {
        "outcome": OUTCOME,
        "availability": one_of(*Availability, "blocked"),
        "gateResolution": one_of(*Resolution),
        **fields_of(TEXT, ["primaryNode", "primaryReasonCode"]),
        **fields_of(FILLED_TEXT, ["command", "handler", "recordNode", *_GATE_EXPECTATIONS]),
        **fields_of(
            list_of(TEXT),
            ["alternativeNodes", "diagnosticsInclude", "requiredResources", "recommendedResources"],
        ),
    },
)
TEST_CASE = record(
    "a test case",
    {
        "schema": one_of("agent-graph.test.v1"),
        **fields_of(FILLED_TEXT, ["name", "graph", "entry"]),
        "expect": _EXPECT,
    },
    {"state": _STATE},
)


_DURATION = either(
    lambda value: isinstance(value, str),
    matching(durations.PATTERN, "a duration such as 30s, 5m, 4h or 3d"),
    {"type": "number", "min": 0, "max": durations.LONGEST},
)
_NODE_POLICY = record(
    "a node's policy",
    {},
    {
        "attempts": {"type": "integer", "min": 1, "max": 1_000_000},
        "then": one_of("failed", "skipped", "blocked"),
        "keep": BOOLEAN,
        "evidenceMayChange": BOOLEAN,
        "repeatable": BOOLEAN,
        "retries": {"type": "integer", "min": 0, "max": 1_000},
        "backoff": _DURATION,
        "deadline": _DURATION,
        "notBy": list_of(FILLED_TEXT),
    },
)
POLICY = record(
    "a policy",
    {"schema": one_of("agent-graph.policy.v1")},
    {"facts": REFERENCE, "nodes": map_of(_NODE_POLICY), "observed": list_of(FACT_PATH)},
)
