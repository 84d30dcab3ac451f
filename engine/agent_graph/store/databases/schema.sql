-- A store of Runs. The words in braces are filled in, since SQLite and PostgreSQL spell them differently.
--
-- A time is milliseconds since 1970. JSON is text, since facts may hold NUL and lone surrogates.
-- Only runs.state, runs.head and the events say what has happened. The other columns, and the
-- tables after events, are indexes of what the rules concluded, written in the same transaction.

-- All who serve the store sign their cookies with its key.
CREATE TABLE agent_graph_store (format INTEGER NOT NULL, signing_key TEXT NOT NULL);
INSERT INTO agent_graph_store VALUES (1, '{signing_key}');

-- The bundles that Runs are pinned to.
CREATE TABLE bundle_files (
    bundle TEXT NOT NULL,
    path TEXT NOT NULL,
    is_executable INTEGER NOT NULL,
    content {bytes} NOT NULL,
    PRIMARY KEY (bundle, path)
);

-- The copy of its Graph that each Run's events hold. They share one, and name it by its digest.
CREATE TABLE graph_texts (digest TEXT PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE runs (
    number {serial} PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    provider TEXT NOT NULL,
    graph TEXT NOT NULL,
    entry TEXT NOT NULL,
    bundle TEXT NOT NULL,
    status TEXT NOT NULL,
    outcome TEXT,
    created_at BIGINT NOT NULL,
    finished_at BIGINT,
    waiting_since BIGINT, -- for a user, at its oldest Gate
    wake_at BIGINT, -- its next lease or deadline ends
    places TEXT NOT NULL, -- JSON: its rows in places, with what a list shows of them
    state TEXT NOT NULL, -- JSON: facts, outcomes and authorities
    head TEXT NOT NULL -- JSON: all else that a decision needs
);
CREATE INDEX runs_by_age ON runs (created_at, number);
CREATE INDEX runs_by_status ON runs (status, created_at, number);
CREATE INDEX runs_by_graph ON runs (provider, graph, status, number);
CREATE INDEX runs_finished ON runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_waiting ON runs (waiting_since, number) WHERE waiting_since IS NOT NULL;
CREATE INDEX runs_waking ON runs (wake_at, number) WHERE wake_at IS NOT NULL;

-- The key refuses a second event with the same number. The rows are too large to be clustered by it.
CREATE TABLE events (
    run BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    body TEXT NOT NULL, -- JSON, as in a Run's file
    PRIMARY KEY (run, sequence)
);

-- What a Run has taken before, such as a request id, by a digest of its name.
CREATE TABLE receipts (
    run BIGINT NOT NULL,
    name {bytes} NOT NULL,
    sequence BIGINT NOT NULL,
    PRIMARY KEY (run, name)
) {clustered};

-- The Run in which a claim across Runs was taken, by a digest of its request id.
CREATE TABLE claim_requests (name {bytes} PRIMARY KEY, run BIGINT NOT NULL) {clustered};
CREATE INDEX claim_requests_by_run ON claim_requests (run);

-- Where each live Run stands: the nodes that it offers, or those at which it is stuck.
CREATE TABLE places (
    node TEXT NOT NULL,
    created_at BIGINT NOT NULL, -- the Run's
    run BIGINT NOT NULL,
    kind TEXT NOT NULL, -- immediate, requires-user or stuck
    handler TEXT,
    ready_at BIGINT, -- from then a worker may claim it
    barred TEXT NOT NULL DEFAULT '', -- digests of the workers whom notBy has kept from it so far
    PRIMARY KEY (node, created_at, run)
) {clustered};
CREATE INDEX queue ON places (ready_at, run, barred) WHERE ready_at IS NOT NULL;
CREATE INDEX queue_by_node ON places (node, ready_at, run, barred) WHERE ready_at IS NOT NULL;
CREATE INDEX queue_by_handler ON places (handler, ready_at, run, barred)
    WHERE ready_at IS NOT NULL AND handler IS NOT NULL;

-- What each event adds to a node's statistics.
CREATE TABLE tallies (
    run BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    node TEXT NOT NULL,
    at BIGINT NOT NULL,
    steps INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    laps INTEGER NOT NULL,
    expired INTEGER NOT NULL,
    waiting BIGINT, -- in milliseconds, to three digits
    working BIGINT,
    PRIMARY KEY (run, sequence, node)
) {clustered};

-- Who may use the service.
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);
