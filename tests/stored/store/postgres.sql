SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA stored;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE stored.agent_graph_store (
    format integer NOT NULL,
    signing_key text NOT NULL
);
CREATE TABLE stored.bundle_files (
    bundle text NOT NULL,
    path text NOT NULL,
    is_executable integer NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE stored.claim_requests (
    name bytea NOT NULL,
    run bigint NOT NULL
);
CREATE TABLE stored.events (
    run bigint NOT NULL,
    sequence bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE stored.graph_texts (
    digest text NOT NULL,
    text text NOT NULL
);
CREATE TABLE stored.places (
    node text NOT NULL,
    created_at bigint NOT NULL,
    run bigint NOT NULL,
    kind text NOT NULL,
    handler text,
    ready_at bigint,
    barred text DEFAULT ''::text NOT NULL
);
CREATE TABLE stored.receipts (
    run bigint NOT NULL,
    name bytea NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE stored.runs (
    number bigint NOT NULL,
    id text NOT NULL,
    provider text NOT NULL,
    graph text NOT NULL,
    entry text NOT NULL,
    bundle text NOT NULL,
    status text NOT NULL,
    outcome text,
    created_at bigint NOT NULL,
    finished_at bigint,
    waiting_since bigint,
    wake_at bigint,
    places text NOT NULL,
    state text NOT NULL,
    head text NOT NULL
);
ALTER TABLE stored.runs ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME stored.runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE stored.tallies (
    run bigint NOT NULL,
    sequence bigint NOT NULL,
    node text NOT NULL,
    at bigint NOT NULL,
    steps integer NOT NULL,
    failed integer NOT NULL,
    laps integer NOT NULL,
    expired integer NOT NULL,
    waiting bigint,
    working bigint
);
CREATE TABLE stored.tokens (
    name text NOT NULL,
    role text NOT NULL,
    digest text NOT NULL,
    created_at bigint NOT NULL
);
INSERT INTO stored.agent_graph_store VALUES (1, '1ad30a36d347bbc07177baae593eaec51d4c9c2c6368babac32a38363a706875');
INSERT INTO stored.bundle_files VALUES ('sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'external.json', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e616374696f6e2e7631222c0a20226964223a202265787465726e616c222c0a2022656666656374223a202265787465726e616c222c0a202272756e6e6572223a2022686f7374222c0a202268616e646c6572223a2022646f2e65787465726e616c220a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'main.graph.json', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e67726170682e7631222c0a20226964223a20226d61696e222c0a2022656e747279706f696e7473223a207b0a20202264656661756c74223a20227772697465220a207d2c0a20226e6f646573223a205b0a20207b0a202020226964223a20227772697465222c0a202020226b696e64223a2022616374696f6e222c0a20202022726561736f6e436f6465223a2022726f7574652e7772697465222c0a20202022616374696f6e223a202277726974652e6a736f6e222c0a202020227361746973666965644279223a205b0a202020207b0a20202020202270617468223a2022736861222c0a202020202022657869737473223a20747275650a202020207d0a2020205d0a20207d2c0a20207b0a202020226964223a2022726576696577222c0a202020226b696e64223a202267617465222c0a20202022726561736f6e436f6465223a2022726f7574652e726576696577222c0a2020202267617465223a207b0a20202020226964223a2022726576696577222c0a202020202270726f6d7074223a2022476f206f6e3f220a2020207d0a20207d2c0a20207b0a202020226964223a20226465706c6f79222c0a202020226b696e64223a2022616374696f6e222c0a20202022726561736f6e436f6465223a2022726f7574652e6465706c6f79222c0a20202022616374696f6e223a202265787465726e616c2e6a736f6e220a20207d2c0a20207b0a202020226964223a2022646f6e65222c0a202020226b696e64223a20227465726d696e616c222c0a202020227465726d696e616c4f7574636f6d65223a2022636f6d706c65746564220a20207d0a205d2c0a20226564676573223a205b0a20207b0a2020202266726f6d223a20227772697465222c0a20202022746f223a2022726576696577220a20207d2c0a20207b0a2020202266726f6d223a2022726576696577222c0a20202022746f223a20226465706c6f79220a20207d2c0a20207b0a2020202266726f6d223a20226465706c6f79222c0a20202022746f223a2022646f6e65220a20207d2c0a20207b0a2020202266726f6d223a2022726576696577222c0a20202022746f223a20227772697465222c0a202020226f7574636f6d6573223a205b0a20202020226661696c6564220a2020205d2c0a202020226b696e64223a2022726570656174220a20207d0a205d0a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'manifest.json', 0, '\x7b0a202022736368656d61223a20226167656e742d67726170682e62756e646c652e7631222c0a20202270726f7669646572223a207b0a20202020226964223a202274657374222c0a202020202276657273696f6e223a2022312e302e30220a20207d2c0a20202270726f76696465724d616e6966657374223a202270726f76696465722e79616d6c222c0a202022677261706873223a205b0a202020207b0a202020202020226964223a20226d61696e222c0a2020202020202270617468223a20226d61696e2e67726170682e6a736f6e222c0a20202020202022646967657374223a20227368613235363a30333063623161353964633235336237356338373962346431386432353837666162353463376230323732356363613963616365653239633833323233383536220a202020207d0a20205d2c0a202022616374696f6e73223a205b0a202020207b0a202020202020226964223a202265787465726e616c222c0a2020202020202270617468223a202265787465726e616c2e6a736f6e222c0a20202020202022646967657374223a20227368613235363a37656364646537363835323537326137346665356531313065313066376535386232326334613034366530643938343464343437653138643931393639323232220a202020207d2c0a202020207b0a202020202020226964223a20227772697465222c0a2020202020202270617468223a202277726974652e6a736f6e222c0a20202020202022646967657374223a20227368613235363a65326364383035396164306634363635303231303231633665653230333962396437353430306564323433356132646365663465653064636337316661396663220a202020207d0a20205d2c0a2020227265736f7572636573223a205b5d2c0a202022736368656d6173223a205b5d2c0a20202266696c6573223a205b0a202020207b0a2020202020202270617468223a202265787465726e616c2e6a736f6e222c0a20202020202022646967657374223a20227368613235363a37656364646537363835323537326137346665356531313065313066376535386232326334613034366530643938343464343437653138643931393639323232220a202020207d2c0a202020207b0a2020202020202270617468223a20226d61696e2e67726170682e6a736f6e222c0a20202020202022646967657374223a20227368613235363a30333063623161353964633235336237356338373962346431386432353837666162353463376230323732356363613963616365653239633833323233383536220a202020207d2c0a202020207b0a2020202020202270617468223a202270726f76696465722e706f6c6963792e79616d6c222c0a20202020202022646967657374223a20227368613235363a66336338636330306663393333643939336565636230333061656635366463636639313338333338333538623162393834303433336661323533383863623333220a202020207d2c0a202020207b0a2020202020202270617468223a202270726f76696465722e79616d6c222c0a20202020202022646967657374223a20227368613235363a36316338616265393563313134623662316566343235666662643861373838643136383361326136393135633364643730643431383736653065336438323630220a202020207d2c0a202020207b0a2020202020202270617468223a202277726974652e6a736f6e222c0a20202020202022646967657374223a20227368613235363a65326364383035396164306634363635303231303231633665653230333962396437353430306564323433356132646365663465653064636337316661396663220a202020207d0a20205d2c0a2020226772617068446570656e64656e63696573223a207b0a20202020226d61696e223a205b5d0a20207d2c0a202022646967657374223a20227368613235363a64366130306131383066666333613065616263633033313835313766623730316264306532396430613636396631306439363937333365396133613966393832220a7d0a');
INSERT INTO stored.bundle_files VALUES ('sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'provider.policy.yaml', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e706f6c6963792e7631222c0a20226e6f646573223a207b0a2020226d61696e2f7772697465223a207b0a2020202272657472696573223a20322c0a202020226261636b6f6666223a2022333073220a20207d2c0a2020226d61696e2f726576696577223a207b0a20202022646561646c696e65223a20223364222c0a202020227468656e223a20226661696c6564222c0a202020226e6f744279223a205b0a20202020226d61696e2f7772697465220a2020205d0a20207d0a207d0a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'provider.yaml', 0, '\x736368656d613a206167656e742d67726170682e70726f76696465722e76310a69643a20746573740a76657273696f6e3a20312e302e300a6772617068733a0a20202d206d61696e2e67726170682e6a736f6e0a');
INSERT INTO stored.bundle_files VALUES ('sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'write.json', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e616374696f6e2e7631222c0a20226964223a20227772697465222c0a2022656666656374223a20227772697465222c0a202272756e6e6572223a2022686f7374222c0a202268616e646c6572223a2022646f2e7772697465220a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'external.json', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e616374696f6e2e7631222c0a20226964223a202265787465726e616c222c0a2022656666656374223a202265787465726e616c222c0a202272756e6e6572223a2022686f7374222c0a202268616e646c6572223a2022646f2e65787465726e616c220a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'main.graph.json', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e67726170682e7631222c0a20226964223a20226d61696e222c0a2022656e747279706f696e7473223a207b0a20202264656661756c74223a20227772697465220a207d2c0a20226e6f646573223a205b0a20207b0a202020226964223a20227772697465222c0a202020226b696e64223a2022616374696f6e222c0a20202022726561736f6e436f6465223a2022726f7574652e7772697465222c0a20202022616374696f6e223a202277726974652e6a736f6e222c0a202020227361746973666965644279223a205b0a202020207b0a20202020202270617468223a2022736861222c0a202020202022657869737473223a20747275650a202020207d0a2020205d0a20207d2c0a20207b0a202020226964223a20226c696e74222c0a202020226b696e64223a2022616374696f6e222c0a20202022726561736f6e436f6465223a2022726f7574652e6c696e74222c0a20202022616374696f6e223a202277726974652e6a736f6e220a20207d2c0a20207b0a202020226964223a2022726576696577222c0a202020226b696e64223a202267617465222c0a20202022726561736f6e436f6465223a2022726f7574652e726576696577222c0a2020202267617465223a207b0a20202020226964223a2022726576696577222c0a202020202270726f6d7074223a2022476f206f6e3f220a2020207d0a20207d2c0a20207b0a202020226964223a20226465706c6f79222c0a202020226b696e64223a2022616374696f6e222c0a20202022726561736f6e436f6465223a2022726f7574652e6465706c6f79222c0a20202022616374696f6e223a202265787465726e616c2e6a736f6e220a20207d2c0a20207b0a202020226964223a2022646f6e65222c0a202020226b696e64223a20227465726d696e616c222c0a202020227465726d696e616c4f7574636f6d65223a2022636f6d706c65746564220a20207d0a205d2c0a20226564676573223a205b0a20207b0a2020202266726f6d223a20227772697465222c0a20202022746f223a20226c696e74220a20207d2c0a20207b0a2020202266726f6d223a20226c696e74222c0a20202022746f223a2022726576696577220a20207d2c0a20207b0a2020202266726f6d223a2022726576696577222c0a20202022746f223a20226465706c6f79220a20207d2c0a20207b0a2020202266726f6d223a20226465706c6f79222c0a20202022746f223a2022646f6e65220a20207d2c0a20207b0a2020202266726f6d223a2022726576696577222c0a20202022746f223a20227772697465222c0a202020226f7574636f6d6573223a205b0a20202020226661696c6564220a2020205d2c0a202020226b696e64223a2022726570656174220a20207d0a205d0a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'manifest.json', 0, '\x7b0a202022736368656d61223a20226167656e742d67726170682e62756e646c652e7631222c0a20202270726f7669646572223a207b0a20202020226964223a202274657374222c0a202020202276657273696f6e223a2022312e302e30220a20207d2c0a20202270726f76696465724d616e6966657374223a202270726f76696465722e79616d6c222c0a202022677261706873223a205b0a202020207b0a202020202020226964223a20226d61696e222c0a2020202020202270617468223a20226d61696e2e67726170682e6a736f6e222c0a20202020202022646967657374223a20227368613235363a34393463613236336333363139373562393365663031376138633731636332616334373833366261653233306136333363633661343131393436316531613837220a202020207d0a20205d2c0a202022616374696f6e73223a205b0a202020207b0a202020202020226964223a202265787465726e616c222c0a2020202020202270617468223a202265787465726e616c2e6a736f6e222c0a20202020202022646967657374223a20227368613235363a37656364646537363835323537326137346665356531313065313066376535386232326334613034366530643938343464343437653138643931393639323232220a202020207d2c0a202020207b0a202020202020226964223a20227772697465222c0a2020202020202270617468223a202277726974652e6a736f6e222c0a20202020202022646967657374223a20227368613235363a65326364383035396164306634363635303231303231633665653230333962396437353430306564323433356132646365663465653064636337316661396663220a202020207d0a20205d2c0a2020227265736f7572636573223a205b5d2c0a202022736368656d6173223a205b5d2c0a20202266696c6573223a205b0a202020207b0a2020202020202270617468223a202265787465726e616c2e6a736f6e222c0a20202020202022646967657374223a20227368613235363a37656364646537363835323537326137346665356531313065313066376535386232326334613034366530643938343464343437653138643931393639323232220a202020207d2c0a202020207b0a2020202020202270617468223a20226d61696e2e67726170682e6a736f6e222c0a20202020202022646967657374223a20227368613235363a34393463613236336333363139373562393365663031376138633731636332616334373833366261653233306136333363633661343131393436316531613837220a202020207d2c0a202020207b0a2020202020202270617468223a202270726f76696465722e706f6c6963792e79616d6c222c0a20202020202022646967657374223a20227368613235363a66336338636330306663393333643939336565636230333061656635366463636639313338333338333538623162393834303433336661323533383863623333220a202020207d2c0a202020207b0a2020202020202270617468223a202270726f76696465722e79616d6c222c0a20202020202022646967657374223a20227368613235363a36316338616265393563313134623662316566343235666662643861373838643136383361326136393135633364643730643431383736653065336438323630220a202020207d2c0a202020207b0a2020202020202270617468223a202277726974652e6a736f6e222c0a20202020202022646967657374223a20227368613235363a65326364383035396164306634363635303231303231633665653230333962396437353430306564323433356132646365663465653064636337316661396663220a202020207d0a20205d2c0a2020226772617068446570656e64656e63696573223a207b0a20202020226d61696e223a205b5d0a20207d2c0a202022646967657374223a20227368613235363a31666432633938336635666265663236316365666435646539643365653139343833326266383438366164306361346630636332316433363661366532396438220a7d0a');
INSERT INTO stored.bundle_files VALUES ('sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'provider.policy.yaml', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e706f6c6963792e7631222c0a20226e6f646573223a207b0a2020226d61696e2f7772697465223a207b0a2020202272657472696573223a20322c0a202020226261636b6f6666223a2022333073220a20207d2c0a2020226d61696e2f726576696577223a207b0a20202022646561646c696e65223a20223364222c0a202020227468656e223a20226661696c6564222c0a202020226e6f744279223a205b0a20202020226d61696e2f7772697465220a2020205d0a20207d0a207d0a7d');
INSERT INTO stored.bundle_files VALUES ('sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'provider.yaml', 0, '\x736368656d613a206167656e742d67726170682e70726f76696465722e76310a69643a20746573740a76657273696f6e3a20312e302e300a6772617068733a0a20202d206d61696e2e67726170682e6a736f6e0a');
INSERT INTO stored.bundle_files VALUES ('sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'write.json', 0, '\x7b0a2022736368656d61223a20226167656e742d67726170682e616374696f6e2e7631222c0a20226964223a20227772697465222c0a2022656666656374223a20227772697465222c0a202272756e6e6572223a2022686f7374222c0a202268616e646c6572223a2022646f2e7772697465220a7d');
INSERT INTO stored.events VALUES (1, 1, '{"sequence":1,"at":"2020-01-01T00:00:00.000Z","type":"run.started","detail":{"nonce":"2d1399f8-463c-4825-a0b5-b6abe8931984","by":"ci","request":{"id":"retrying","digest":"1a292183c1bbbe0d"},"graph":{"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","text":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (1, 2, '{"sequence":2,"at":"2020-01-01T00:00:01.000Z","type":"step.retried","node":"main/write","outcome":"failed","detail":{"notBefore":"2020-01-01T00:00:31.000Z","attempts":{},"retries":{"main/write":1},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (2, 1, '{"sequence":1,"at":"2020-01-01T00:00:10.000Z","type":"run.started","detail":{"nonce":"49857237-74e5-4c8e-aa58-46d4ca4797dd","by":"ci","request":{"id":"lapped","digest":"1a292183c1bbbe0d"},"graph":{"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","text":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (2, 2, '{"sequence":2,"at":"2020-01-01T00:00:11.000Z","type":"run.stepped","node":"main/write","outcome":"completed","detail":{"keys":["sha"],"by":"author","request":{"id":"w","digest":"a8c66b4152b67794"},"attempts":{"main/write":1},"watched":{"sha":"ac8d8342bbb2362d"},"deadlinesFrom":{"main/review":"2020-01-01T00:00:11.000Z"},"history":{"digest":"d21f6a98ee2a750d","undo":[{"path":["sha"]}]}}}');
INSERT INTO stored.events VALUES (2, 3, '{"sequence":3,"at":"2020-01-01T00:00:12.000Z","type":"run.stepped","node":"main/review","outcome":"failed","detail":{"by":"reviewer","attempts":{"main/review":1},"deadlinesFrom":{"main/review":null},"history":{"digest":"d21f6a98ee2a750d"}}}');
INSERT INTO stored.events VALUES (2, 4, '{"sequence":4,"at":"2020-01-01T00:00:13.000Z","type":"run.stepped","node":"main/write","outcome":"completed","detail":{"keys":["sha"],"by":"author","stale":{"main/review":"sha changed"},"cleared":["main/review"],"attempts":{"main/write":2},"laps":["main/write"],"lap":1,"outdated":["main/review","main/deploy","main/done"],"watched":{"sha":"c100f95c1913f9c7"},"left":{"sha":"ac8d8342bbb2362d"},"deadlinesFrom":{"main/review":"2020-01-01T00:00:13.000Z"},"history":{"digest":"277fe7893d79ddab","undo":[{"path":["_laps"]},{"path":["sha"],"value":"a"}]}}}');
INSERT INTO stored.events VALUES (3, 1, '{"sequence":1,"at":"2020-01-01T00:00:20.000Z","type":"run.started","detail":{"nonce":"0bf58062-88e9-4dc0-bf36-f22cd076b1d5","by":"ci","request":{"id":"deploying","digest":"1a292183c1bbbe0d"},"graph":{"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","text":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (3, 2, '{"sequence":2,"at":"2020-01-01T00:00:21.000Z","type":"run.stepped","node":"main/write","outcome":"completed","detail":{"keys":["sha"],"by":"author","request":{"id":"w","digest":"a8c66b4152b67794"},"attempts":{"main/write":1},"watched":{"sha":"ac8d8342bbb2362d"},"deadlinesFrom":{"main/review":"2020-01-01T00:00:21.000Z"},"history":{"digest":"d21f6a98ee2a750d","undo":[{"path":["sha"]}]}}}');
INSERT INTO stored.events VALUES (3, 3, '{"sequence":3,"at":"2020-01-01T00:00:22.000Z","type":"run.stepped","node":"main/review","outcome":"completed","detail":{"detail":{"reason":"fine"},"by":"reviewer","attempts":{"main/review":1},"deadlinesFrom":{"main/review":null},"history":{"digest":"d21f6a98ee2a750d"}}}');
INSERT INTO stored.events VALUES (3, 4, '{"sequence":4,"at":"2020-01-01T00:00:23.000Z","type":"node.claimed","node":"main/deploy","detail":{"expiresAt":"2020-01-01T00:10:24.000Z","attempt":1,"idempotencyKey":"d41a367ab14a8f2aac0c6f709c20618e","by":"worker","history":{"digest":"d21f6a98ee2a750d"},"renewed":{"at":"2020-01-01T00:00:24.000Z"}}}');
INSERT INTO stored.events VALUES (4, 1, '{"sequence":1,"at":"2020-01-01T00:00:30.000Z","type":"run.started","detail":{"nonce":"a98fb9f1-80e7-44cd-a51b-1c0ce90825ac","by":"ci","request":{"id":"done","digest":"1a292183c1bbbe0d"},"graph":{"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","text":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (4, 2, '{"sequence":2,"at":"2020-01-01T00:00:31.000Z","type":"run.stepped","node":"main/write","outcome":"completed","detail":{"keys":["sha"],"by":"author","request":{"id":"w","digest":"a8c66b4152b67794"},"attempts":{"main/write":1},"watched":{"sha":"ac8d8342bbb2362d"},"deadlinesFrom":{"main/review":"2020-01-01T00:00:31.000Z"},"history":{"digest":"d21f6a98ee2a750d","undo":[{"path":["sha"]}]}}}');
INSERT INTO stored.events VALUES (4, 3, '{"sequence":3,"at":"2020-01-01T00:00:32.000Z","type":"run.stepped","node":"main/review","outcome":"completed","detail":{"detail":{"reason":"fine"},"by":"reviewer","attempts":{"main/review":1},"deadlinesFrom":{"main/review":null},"history":{"digest":"d21f6a98ee2a750d"}}}');
INSERT INTO stored.events VALUES (4, 4, '{"sequence":4,"at":"2020-01-01T00:00:33.000Z","type":"run.stepped","node":"main/deploy","outcome":"completed","detail":{"attempts":{"main/deploy":1},"history":{"digest":"d21f6a98ee2a750d"}}}');
INSERT INTO stored.events VALUES (5, 1, '{"sequence":1,"at":"2020-01-01T00:00:40.000Z","type":"run.started","detail":{"nonce":"b65551f0-fd62-4913-ba4d-cf7384d65c20","by":"ci","request":{"id":"cancelled","digest":"1a292183c1bbbe0d"},"graph":{"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","text":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (5, 2, '{"sequence":2,"at":"2020-01-01T00:00:41.000Z","type":"run.stepped","node":"main/write","outcome":"completed","detail":{"keys":["sha"],"by":"author","request":{"id":"w","digest":"a8c66b4152b67794"},"attempts":{"main/write":1},"watched":{"sha":"ac8d8342bbb2362d"},"deadlinesFrom":{"main/review":"2020-01-01T00:00:41.000Z"},"history":{"digest":"d21f6a98ee2a750d","undo":[{"path":["sha"]}]}}}');
INSERT INTO stored.events VALUES (5, 3, '{"sequence":3,"at":"2020-01-01T00:00:42.000Z","type":"run.cancelled","detail":{"by":"operator","deadlinesFrom":{"main/review":null},"history":{"digest":"d21f6a98ee2a750d"}}}');
INSERT INTO stored.events VALUES (6, 1, '{"sequence":1,"at":"2020-01-01T00:00:50.000Z","type":"run.started","detail":{"nonce":"d9c27cab-c6b7-4a55-8506-1b5f18e2e698","by":"ci","request":{"id":"migrated","digest":"1a292183c1bbbe0d"},"graph":{"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","text":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"history":{"digest":"513b84f551501f37"}}}');
INSERT INTO stored.events VALUES (6, 2, '{"sequence":2,"at":"2020-01-01T00:00:51.000Z","type":"run.stepped","node":"main/write","outcome":"completed","detail":{"keys":["sha"],"by":"author","request":{"id":"w","digest":"a8c66b4152b67794"},"attempts":{"main/write":1},"watched":{"sha":"ac8d8342bbb2362d"},"deadlinesFrom":{"main/review":"2020-01-01T00:00:51.000Z"},"history":{"digest":"d21f6a98ee2a750d","undo":[{"path":["sha"]}]}}}');
INSERT INTO stored.events VALUES (6, 3, '{"sequence":3,"at":"2020-01-01T00:00:52.000Z","type":"run.migrated","detail":{"graph":{"version":"sha256:b1eb665433e548a0199ad416ee79958074fe3713a285c78480a4f5489493135a","text":"b1eb665433e548a0199ad416ee79958074fe3713a285c78480a4f5489493135a"},"deadlinesFrom":{"main/review":null},"history":{"digest":"d21f6a98ee2a750d"}}}');
INSERT INTO stored.graph_texts VALUES ('ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811', '"{\"graphs\":[{\"schema\":\"agent-graph.graph.v1\",\"id\":\"main\",\"entrypoints\":{\"default\":\"write\"},\"nodes\":[{\"id\":\"write\",\"kind\":\"action\",\"reasonCode\":\"route.write\",\"action\":\"write.json\",\"satisfiedBy\":[{\"path\":\"sha\",\"exists\":true}]},{\"id\":\"review\",\"kind\":\"gate\",\"reasonCode\":\"route.review\",\"gate\":{\"id\":\"review\",\"prompt\":\"Go on?\"}},{\"id\":\"deploy\",\"kind\":\"action\",\"reasonCode\":\"route.deploy\",\"action\":\"external.json\"},{\"id\":\"done\",\"kind\":\"terminal\",\"terminalOutcome\":\"completed\"}],\"edges\":[{\"from\":\"write\",\"to\":\"review\"},{\"from\":\"review\",\"to\":\"deploy\"},{\"from\":\"deploy\",\"to\":\"done\"},{\"from\":\"review\",\"to\":\"write\",\"outcomes\":[\"failed\"],\"kind\":\"repeat\"}]}],\"policy\":{\"main/review\":{\"keep\":false,\"evidenceMayChange\":false,\"deadline\":259200.0,\"notBy\":[\"main/write\"]},\"main/write\":{\"keep\":false,\"evidenceMayChange\":false,\"retries\":2,\"backoff\":30.0}},\"external\":[\"external.json\"]}"');
INSERT INTO stored.graph_texts VALUES ('b1eb665433e548a0199ad416ee79958074fe3713a285c78480a4f5489493135a', '"{\"graphs\":[{\"schema\":\"agent-graph.graph.v1\",\"id\":\"main\",\"entrypoints\":{\"default\":\"write\"},\"nodes\":[{\"id\":\"write\",\"kind\":\"action\",\"reasonCode\":\"route.write\",\"action\":\"write.json\",\"satisfiedBy\":[{\"path\":\"sha\",\"exists\":true}]},{\"id\":\"lint\",\"kind\":\"action\",\"reasonCode\":\"route.lint\",\"action\":\"write.json\"},{\"id\":\"review\",\"kind\":\"gate\",\"reasonCode\":\"route.review\",\"gate\":{\"id\":\"review\",\"prompt\":\"Go on?\"}},{\"id\":\"deploy\",\"kind\":\"action\",\"reasonCode\":\"route.deploy\",\"action\":\"external.json\"},{\"id\":\"done\",\"kind\":\"terminal\",\"terminalOutcome\":\"completed\"}],\"edges\":[{\"from\":\"write\",\"to\":\"lint\"},{\"from\":\"lint\",\"to\":\"review\"},{\"from\":\"review\",\"to\":\"deploy\"},{\"from\":\"deploy\",\"to\":\"done\"},{\"from\":\"review\",\"to\":\"write\",\"outcomes\":[\"failed\"],\"kind\":\"repeat\"}]}],\"policy\":{\"main/review\":{\"keep\":false,\"evidenceMayChange\":false,\"deadline\":259200.0,\"notBy\":[\"main/write\"]},\"main/write\":{\"keep\":false,\"evidenceMayChange\":false,\"retries\":2,\"backoff\":30.0}},\"external\":[\"external.json\"]}"');
INSERT INTO stored.places VALUES ('main/write', 1577836800000, 1, 'immediate', 'do.write', 1577836831000, '');
INSERT INTO stored.places VALUES ('main/review', 1577836810000, 2, 'requires-user', NULL, NULL, '');
INSERT INTO stored.places VALUES ('main/deploy', 1577836820000, 3, 'immediate', 'do.external', NULL, '');
INSERT INTO stored.places VALUES ('main/lint', 1577836850000, 6, 'immediate', 'do.write', 1577836852000, '');
INSERT INTO stored.receipts VALUES (1, '\x65e96c99be6c998acfb6e96c7e7be93c', 1);
INSERT INTO stored.receipts VALUES (2, '\x6b5c085b9827e3e8c5d7771d842e61ea', 1);
INSERT INTO stored.receipts VALUES (2, '\xe60362126e030730add61e4843c8138c', 2);
INSERT INTO stored.receipts VALUES (2, '\x1825cf4e2312529fd8a0ef35d30ff90b', 2);
INSERT INTO stored.receipts VALUES (2, '\x019e2c929407775378eca844e26b6b0f', 2);
INSERT INTO stored.receipts VALUES (2, '\x866f191f7b3d1d3a5e4068e45e499ed2', 3);
INSERT INTO stored.receipts VALUES (2, '\x571ba76480ab4f2d0605c42ed98a24ea', 4);
INSERT INTO stored.receipts VALUES (3, '\x114976e59c2b20259e6fa1044b2cd78b', 1);
INSERT INTO stored.receipts VALUES (3, '\xe60362126e030730add61e4843c8138c', 2);
INSERT INTO stored.receipts VALUES (3, '\x1825cf4e2312529fd8a0ef35d30ff90b', 2);
INSERT INTO stored.receipts VALUES (3, '\x019e2c929407775378eca844e26b6b0f', 2);
INSERT INTO stored.receipts VALUES (3, '\x866f191f7b3d1d3a5e4068e45e499ed2', 3);
INSERT INTO stored.receipts VALUES (4, '\xa124e10b16b8f58b655747c8952b62af', 1);
INSERT INTO stored.receipts VALUES (4, '\xe60362126e030730add61e4843c8138c', 2);
INSERT INTO stored.receipts VALUES (4, '\x1825cf4e2312529fd8a0ef35d30ff90b', 2);
INSERT INTO stored.receipts VALUES (4, '\x019e2c929407775378eca844e26b6b0f', 2);
INSERT INTO stored.receipts VALUES (4, '\x866f191f7b3d1d3a5e4068e45e499ed2', 3);
INSERT INTO stored.receipts VALUES (5, '\x497d70ac476393b14a9824bff5edbacf', 1);
INSERT INTO stored.receipts VALUES (5, '\xe60362126e030730add61e4843c8138c', 2);
INSERT INTO stored.receipts VALUES (5, '\x1825cf4e2312529fd8a0ef35d30ff90b', 2);
INSERT INTO stored.receipts VALUES (5, '\x019e2c929407775378eca844e26b6b0f', 2);
INSERT INTO stored.receipts VALUES (6, '\x9dc6729620d5c2a174a2667c0ad2212b', 1);
INSERT INTO stored.receipts VALUES (6, '\xe60362126e030730add61e4843c8138c', 2);
INSERT INTO stored.receipts VALUES (6, '\x1825cf4e2312529fd8a0ef35d30ff90b', 2);
INSERT INTO stored.receipts VALUES (6, '\x019e2c929407775378eca844e26b6b0f', 2);
INSERT INTO stored.runs OVERRIDING SYSTEM VALUE VALUES (1, 'retrying', 'test', 'main', 'default', 'sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'actionable', NULL, 1577836800000, NULL, NULL, NULL, '{"main/write":["immediate","do.write",1577836831000,1577836801000,null,null]}', '{"facts":{"note":"é\u0000"},"outcomes":{},"authorities":["ship"]}', '{"workspace":"/srv/work","created_at":"2020-01-01T00:00:00.000Z","updated_at":"2020-01-01T00:00:01.000Z","head":{"run":"2d1399f8-463c-4825-a0b5-b6abe8931984","entry":"default","sequence":2,"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","graphs":{"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"retries":{"main/write":1},"not_before":{"main/write":"2020-01-01T00:00:31.000Z"},"stepped_as":{"main/write":["main/write"]},"standing":{}},"waits":{"offered":{"main/write":1577836801000}}}');
INSERT INTO stored.runs OVERRIDING SYSTEM VALUE VALUES (2, 'lapped', 'test', 'main', 'default', 'sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'waiting-user', NULL, 1577836810000, NULL, 1577836813000, 1578096013000, '{"main/review":["requires-user",null,null,1577836813000,null,1578096013000]}', '{"facts":{"note":"é\u0000","sha":"b","_laps":1},"outcomes":{"main/write":{"outcome":"completed","recordedAt":"2020-01-01T00:00:13.000Z"}},"authorities":["ship"]}', '{"workspace":"/srv/work","created_at":"2020-01-01T00:00:10.000Z","updated_at":"2020-01-01T00:00:13.000Z","head":{"run":"49857237-74e5-4c8e-aa58-46d4ca4797dd","entry":"default","sequence":4,"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","graphs":{"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"laps":1,"attempts":{"main/write":2,"main/review":1},"standing":{"main/write":[4,false,null,false]},"stale":{"main/review":["sha changed",4]},"outdated":["main/deploy","main/done","main/review"],"watched":{"sha":"c100f95c1913f9c7"},"deadlines_from":{"main/review":"2020-01-01T00:00:13.000Z"},"stepped_as":{"main/write":["main/write"],"main/review":["main/review"]}},"waits":{"offered":{"main/review":1577836813000}}}');
INSERT INTO stored.runs OVERRIDING SYSTEM VALUE VALUES (3, 'deploying', 'test', 'main', 'default', 'sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'actionable', NULL, 1577836820000, NULL, NULL, 1577837424000, '{"main/deploy":["immediate","do.external",null,1577836822000,"worker",null]}', '{"facts":{"note":"é\u0000","sha":"a"},"outcomes":{"main/write":{"outcome":"completed","recordedAt":"2020-01-01T00:00:21.000Z"},"main/review":{"outcome":"completed","recordedAt":"2020-01-01T00:00:22.000Z","detail":{"reason":"fine"}}},"authorities":["ship"]}', '{"workspace":"/srv/work","created_at":"2020-01-01T00:00:20.000Z","updated_at":"2020-01-01T00:00:24.000Z","head":{"run":"0bf58062-88e9-4dc0-bf36-f22cd076b1d5","entry":"default","sequence":4,"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","graphs":{"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"attempts":{"main/write":1,"main/review":1},"standing":{"main/write":[2,false,null,false],"main/review":[3,false,null,false]},"leases":{"main/deploy":{"number":4,"holder":"worker","claim":{"node":"main/deploy","expires_at":"2020-01-01T00:10:24.000Z","attempt":1,"idempotency_key":"d41a367ab14a8f2aac0c6f709c20618e"}}},"pieces":{"main/deploy":0},"watched":{"sha":"ac8d8342bbb2362d"},"stepped_as":{"main/write":["main/write"],"main/review":["main/review"]}},"waits":{"offered":{"main/deploy":1577836822000},"claimed":{"main/deploy":1577836823000}}}');
INSERT INTO stored.runs OVERRIDING SYSTEM VALUE VALUES (4, 'done', 'test', 'main', 'default', 'sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'complete', 'completed', 1577836830000, 1577836833000, NULL, NULL, '{}', '{"facts":{"note":"é\u0000","sha":"a"},"outcomes":{"main/write":{"outcome":"completed","recordedAt":"2020-01-01T00:00:31.000Z"},"main/review":{"outcome":"completed","recordedAt":"2020-01-01T00:00:32.000Z","detail":{"reason":"fine"}},"main/deploy":{"outcome":"completed","recordedAt":"2020-01-01T00:00:33.000Z"}},"authorities":["ship"]}', '{"workspace":"/srv/work","created_at":"2020-01-01T00:00:30.000Z","updated_at":"2020-01-01T00:00:33.000Z","head":{"run":"a98fb9f1-80e7-44cd-a51b-1c0ce90825ac","entry":"default","sequence":4,"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","graphs":{"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"attempts":{"main/write":1,"main/review":1,"main/deploy":1},"standing":{"main/write":[2,false,null,false],"main/review":[3,false,null,false],"main/deploy":[4,false,null,false]},"watched":{"sha":"ac8d8342bbb2362d"},"stepped_as":{"main/write":["main/write"],"main/review":["main/review"],"main/deploy":["main/deploy"]}},"waits":{"finished_at":1577836833000}}');
INSERT INTO stored.runs OVERRIDING SYSTEM VALUE VALUES (5, 'cancelled', 'test', 'main', 'default', 'sha256:d6a00a180ffc3a0eabcc0318517fb701bd0e29d0a669f10d969733e9a3a9f982', 'cancelled', NULL, 1577836840000, 1577836842000, NULL, NULL, '{}', '{"facts":{"note":"é\u0000","sha":"a"},"outcomes":{"main/write":{"outcome":"completed","recordedAt":"2020-01-01T00:00:41.000Z"}},"authorities":["ship"]}', '{"workspace":"/srv/work","created_at":"2020-01-01T00:00:40.000Z","updated_at":"2020-01-01T00:00:42.000Z","head":{"run":"b65551f0-fd62-4913-ba4d-cf7384d65c20","entry":"default","sequence":3,"version":"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","graphs":{"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811"},"attempts":{"main/write":1},"standing":{"main/write":[2,false,null,false]},"watched":{"sha":"ac8d8342bbb2362d"},"stepped_as":{"main/write":["main/write"]},"is_cancelled":true},"waits":{"finished_at":1577836842000}}');
INSERT INTO stored.runs OVERRIDING SYSTEM VALUE VALUES (6, 'migrated', 'test', 'main', 'default', 'sha256:1fd2c983f5fbef261cefd5de9d3ee194832bf8486ad0ca4f0cc21d366a6e29d8', 'actionable', NULL, 1577836850000, NULL, NULL, NULL, '{"main/lint":["immediate","do.write",1577836852000,1577836852000,null,null]}', '{"facts":{"note":"é\u0000","sha":"a"},"outcomes":{"main/write":{"outcome":"completed","recordedAt":"2020-01-01T00:00:51.000Z"}},"authorities":["ship"]}', '{"workspace":"/srv/work","created_at":"2020-01-01T00:00:50.000Z","updated_at":"2020-01-01T00:00:52.000Z","head":{"run":"d9c27cab-c6b7-4a55-8506-1b5f18e2e698","entry":"default","sequence":3,"version":"sha256:b1eb665433e548a0199ad416ee79958074fe3713a285c78480a4f5489493135a","graphs":{"sha256:ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811":"ac8c602a7a4e8f6e52ce31041d935985dfe470e340a04b440da5d61e2ea07811","sha256:b1eb665433e548a0199ad416ee79958074fe3713a285c78480a4f5489493135a":"b1eb665433e548a0199ad416ee79958074fe3713a285c78480a4f5489493135a"},"attempts":{"main/write":1},"standing":{"main/write":[2,false,null,false]},"watched":{"sha":"ac8d8342bbb2362d"},"stepped_as":{"main/write":["main/write"]}},"waits":{"offered":{"main/lint":1577836852000}}}');
INSERT INTO stored.tallies VALUES (1, 2, 'main/write', 1577836801000, 1, 1, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (2, 2, 'main/write', 1577836811000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (2, 3, 'main/review', 1577836812000, 1, 1, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (2, 4, 'main/write', 1577836813000, 1, 0, 1, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (3, 2, 'main/write', 1577836821000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (3, 3, 'main/review', 1577836822000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (3, 4, 'main/deploy', 1577836823000, 0, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (4, 2, 'main/write', 1577836831000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (4, 3, 'main/review', 1577836832000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (4, 4, 'main/deploy', 1577836833000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (5, 2, 'main/write', 1577836841000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tallies VALUES (6, 2, 'main/write', 1577836851000, 1, 0, 0, 0, 1000, NULL);
INSERT INTO stored.tokens VALUES ('ci', 'host', '972ec72cd1034726f99b0b6ddb0da8665a426d8907e64ed8c3e1440196398548', 1798800160289);
SELECT pg_catalog.setval('stored.runs_number_seq', 6, true);
ALTER TABLE ONLY stored.bundle_files
    ADD CONSTRAINT bundle_files_pkey PRIMARY KEY (bundle, path);
ALTER TABLE ONLY stored.claim_requests
    ADD CONSTRAINT claim_requests_pkey PRIMARY KEY (name);
ALTER TABLE ONLY stored.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (run, sequence);
ALTER TABLE ONLY stored.graph_texts
    ADD CONSTRAINT graph_texts_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY stored.places
    ADD CONSTRAINT places_pkey PRIMARY KEY (node, created_at, run);
ALTER TABLE ONLY stored.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (run, name);
ALTER TABLE ONLY stored.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);
ALTER TABLE ONLY stored.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (number);
ALTER TABLE ONLY stored.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (run, sequence, node);
ALTER TABLE ONLY stored.tokens
    ADD CONSTRAINT tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY stored.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (name);
CREATE INDEX claim_requests_by_run ON stored.claim_requests USING btree (run);
CREATE INDEX queue ON stored.places USING btree (ready_at, run, barred) WHERE (ready_at IS NOT NULL);
CREATE INDEX queue_by_handler ON stored.places USING btree (handler, ready_at, run, barred) WHERE ((ready_at IS NOT NULL) AND (handler IS NOT NULL));
CREATE INDEX queue_by_node ON stored.places USING btree (node, ready_at, run, barred) WHERE (ready_at IS NOT NULL);
CREATE INDEX runs_by_age ON stored.runs USING btree (created_at, number);
CREATE INDEX runs_by_graph ON stored.runs USING btree (provider, graph, status, number);
CREATE INDEX runs_by_status ON stored.runs USING btree (status, created_at, number);
CREATE INDEX runs_finished ON stored.runs USING btree (finished_at) WHERE (finished_at IS NOT NULL);
CREATE INDEX runs_waiting ON stored.runs USING btree (waiting_since, number) WHERE (waiting_since IS NOT NULL);
CREATE INDEX runs_waking ON stored.runs USING btree (wake_at, number) WHERE (wake_at IS NOT NULL);
