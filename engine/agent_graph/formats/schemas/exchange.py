"""The schemas of what hosts store and hand back: Runs, receipts, host results and bundles."""

from agent_graph.formats.schemas.definitions import AUTHORITIES, OUTCOME_RECORD
from agent_graph.formats.schemas.vocabulary import (
    ANYTHING,
    DIGEST,
    FILLED_TEXT,
    ID,
    OBJECT,
    OUTCOME,
    REFERENCE,
    TEXT,
    TIMESTAMP,
    VERSION,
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
