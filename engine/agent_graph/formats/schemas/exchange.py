"""The schemas of what hosts store and hand back: Runs, receipts, results, bundles, locations."""

from agent_graph.formats.schemas.definitions import AUTHORITIES, OUTCOME_RECORD
from agent_graph.formats.schemas.vocabulary import (
    ANYTHING,
    DIGEST,
    FILLED_TEXT,
    ID,
    OBJECT,
    OUTCOME,
    REFERENCE,
    RESOURCE_KIND,
    TEXT,
    TIMESTAMP,
    VERSION,
    Rules,
    by_field,
    either,
    fields_of,
    having,
    list_of,
    map_of,
    one_of,
    record,
)

_EVENT = record(
    "an event",
    {"sequence": {"type": "integer", "min": 1}, "at": TIMESTAMP, "type": FILLED_TEXT},
    {"node": TEXT, "outcome": OUTCOME, "detail": ANYTHING},
)
RUN = record(
    "a Run",
    {
        "schema": one_of("agent-graph.run.v1"),
        **fields_of(FILLED_TEXT, ["id", "provider", "graph", "entry"]),
        **fields_of(TIMESTAMP, ["createdAt", "updatedAt"]),
        "facts": OBJECT,
        "outcomes": map_of(OUTCOME_RECORD),
        "authorities": AUTHORITIES,
        "events": list_of(_EVENT),
    },
    {"workspace": FILLED_TEXT},
)

READ_RECEIPTS = record(
    "a set of read receipts",
    {
        "schema": one_of("agent-graph.resource-read-receipts.v1"),
        "provider": ID,
        "receipts": list_of(
            record("a read receipt", {"id": ID, "digest": DIGEST}, {"revision": DIGEST})
        ),
    },
)

_MANAGED = record("a managed resource", {"ref": FILLED_TEXT, "digest": DIGEST})
HOST_ACTION_RESULT = record(
    "a host result",
    {
        "schema": one_of("agent-graph.host-action-result.v1"),
        "handler": FILLED_TEXT,
        "input_digest": DIGEST,
        "output": either(
            having("resource"),
            record("a managed output", {"schema": FILLED_TEXT, "resource": _MANAGED}),
            record("an inline output", {"schema": FILLED_TEXT, "inline": ANYTHING}),
        ),
        "receipt": record("a receipt", {"adapter": FILLED_TEXT, "adapter_version": VERSION}),
    },
)


def location_schema(protocol: str) -> str:
    return f"agent-graph.resource-location.{protocol}.v1"


_FILE = {"path": REFERENCE, "digest": DIGEST}
BUNDLE = record(
    "a bundle manifest",
    {
        "schema": one_of("agent-graph.bundle.v1"),
        "provider": record("provider", fields_of(FILLED_TEXT, ["id", "version"])),
        "providerManifest": REFERENCE,
        **fields_of(
            list_of(record("a catalog item", {"id": FILLED_TEXT, **_FILE})),
            ["graphs", "actions", "resources", "schemas"],
        ),
        "files": list_of(record("a file", _FILE)),
        "graphDependencies": map_of(list_of(TEXT, unique=True)),
        "digest": DIGEST,
    },
)


def _location(protocol: str, **required: Rules) -> Rules:
    common = {"schema": one_of(location_schema(protocol)), "id": FILLED_TEXT, "kind": RESOURCE_KIND}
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
        location_schema("file"): _location("file", filePath=FILLED_TEXT, digest=DIGEST),
        location_schema("graph-action"): either(
            having("materialize"),
            _location("graph-action", materialize=record("a request", {"resourceId": FILLED_TEXT})),
            _location("graph-action", filePath=FILLED_TEXT, digest=DIGEST),
        ),
        location_schema("host-action"): _location("host-action", materialize=_HOST_REQUEST),
    },
)
