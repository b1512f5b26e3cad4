SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA hookwell;
CREATE FUNCTION hookwell.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'hookwell.% is append-only', TG_TABLE_NAME;
END $$;
CREATE TABLE hookwell.attempts (
    event bigint NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    started_at timestamp with time zone NOT NULL,
    duration interval NOT NULL,
    result text NOT NULL,
    code text NOT NULL,
    generation integer NOT NULL,
    detail text NOT NULL,
    CONSTRAINT known_result CHECK ((result = ANY (ARRAY['done'::text, 'not_done'::text, 'in_doubt'::text, 'refused'::text])))
);
CREATE TABLE hookwell.audit (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    detail text NOT NULL
);
ALTER TABLE hookwell.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME hookwell.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE hookwell.backfill_feeds (
    id bigint NOT NULL,
    source text NOT NULL,
    account text NOT NULL,
    name text NOT NULL,
    began_at timestamp with time zone NOT NULL,
    covered_until timestamp with time zone NOT NULL,
    CONSTRAINT covers_forwards CHECK ((covered_until >= began_at))
);
ALTER TABLE hookwell.backfill_feeds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME hookwell.backfill_feeds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE hookwell.backfill_gaps (
    feed bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    delivery bigint NOT NULL,
    sent_at timestamp with time zone NOT NULL,
    asks integer DEFAULT 0 NOT NULL,
    asked_in timestamp with time zone,
    due_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
);
CREATE TABLE hookwell.contents (
    content uuid NOT NULL,
    event bigint NOT NULL
);
CREATE TABLE hookwell.deliveries (
    event bigint NOT NULL,
    route text NOT NULL COLLATE pg_catalog."C",
    received_at timestamp with time zone NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    destination text NOT NULL COLLATE pg_catalog."C",
    operation uuid,
    resource uuid,
    version numeric,
    state uuid,
    not_after uuid[],
    shaped boolean NOT NULL,
    batchable boolean NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    code text DEFAULT ''::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    spent_attempts integer DEFAULT 0 NOT NULL,
    spent_time interval DEFAULT '00:00:00'::interval NOT NULL,
    next_at timestamp with time zone,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    related text,
    stage text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone,
    admitted_at timestamp with time zone,
    batch text,
    waits_for uuid,
    operation_name text DEFAULT ''::text NOT NULL,
    resource_name text DEFAULT ''::text NOT NULL,
    detail text DEFAULT ''::text NOT NULL,
    CONSTRAINT known_stage CHECK ((stage = ANY (ARRAY['waiting'::text, 'running'::text, 'batched'::text, 'closed'::text]))),
    CONSTRAINT known_status CHECK ((status = ANY (ARRAY['pending'::text, 'processing'::text, 'retry'::text, 'unknown'::text, 'quarantined'::text, 'dead'::text, 'failed'::text, 'delivered'::text, 'duplicate'::text, 'stale'::text, 'discarded'::text]))),
    CONSTRAINT open_has_due_time CHECK (((stage = 'closed'::text) = (due_at IS NULL))),
    CONSTRAINT unfinished_is_open CHECK (((stage <> 'closed'::text) OR (status <> ALL (ARRAY['pending'::text, 'processing'::text, 'retry'::text]))))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='50000');
CREATE TABLE hookwell.events (
    seq bigint NOT NULL,
    received_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    secret text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL,
    routing text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    CONSTRAINT known_origin CHECK ((origin = ANY (ARRAY['webhook'::text, 'fetched'::text, 'promoted'::text]))),
    CONSTRAINT known_routing CHECK ((routing = ANY (ARRAY['new'::text, 'routed'::text, 'ignored'::text, 'quarantined'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE hookwell.events ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME hookwell.events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE hookwell.gates (
    destination text NOT NULL COLLATE pg_catalog."C",
    paused boolean DEFAULT false NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    probe_at timestamp with time zone,
    ramp integer DEFAULT 0 NOT NULL,
    slot_at timestamp with time zone
)
WITH (fillfactor='20');
CREATE TABLE hookwell.kinds (
    day timestamp with time zone NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    secret text NOT NULL COLLATE pg_catalog."C",
    destination text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE hookwell.migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE hookwell.migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME hookwell.migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE hookwell.operations (
    id uuid NOT NULL,
    generation integer NOT NULL,
    outcome text NOT NULL,
    fence bigint NOT NULL,
    owner_key text NOT NULL COLLATE pg_catalog."C",
    owner_route text NOT NULL COLLATE pg_catalog."C",
    claimed_at timestamp with time zone,
    lease_until timestamp with time zone,
    doubt_since timestamp with time zone,
    doubt_until timestamp with time zone,
    attended boolean NOT NULL,
    CONSTRAINT closed_is_certain CHECK (((outcome = 'open'::text) OR ((lease_until IS NULL) AND (doubt_since IS NULL)))),
    CONSTRAINT doubt_has_both_ends CHECK (((doubt_since IS NULL) = (doubt_until IS NULL))),
    CONSTRAINT known_outcome CHECK ((outcome = ANY (ARRAY['open'::text, 'done'::text, 'discarded'::text])))
)
WITH (fillfactor='80');
CREATE TABLE hookwell.payloads (
    event bigint NOT NULL,
    headers text NOT NULL,
    body bytea NOT NULL,
    fault text
);
CREATE TABLE hookwell.redos (
    operation uuid NOT NULL,
    reason uuid NOT NULL
);
CREATE TABLE hookwell.refs (
    ref uuid NOT NULL,
    received_at timestamp with time zone NOT NULL,
    event bigint NOT NULL
);
CREATE TABLE hookwell.repeats (
    event bigint NOT NULL,
    digest bytea NOT NULL,
    copies bigint DEFAULT 1 NOT NULL,
    first_at timestamp with time zone DEFAULT now() NOT NULL,
    last_at timestamp with time zone DEFAULT now() NOT NULL,
    secret text NOT NULL,
    type text NOT NULL,
    headers text,
    body bytea
);
CREATE TABLE hookwell.replay_events (
    replay text NOT NULL COLLATE pg_catalog."C",
    received_at timestamp with time zone NOT NULL,
    event bigint NOT NULL,
    release boolean NOT NULL,
    listed boolean DEFAULT false NOT NULL,
    replayed boolean DEFAULT false NOT NULL
);
CREATE TABLE hookwell.replay_operations (
    replay text NOT NULL COLLATE pg_catalog."C",
    operation uuid NOT NULL,
    generation integer NOT NULL,
    outcome text NOT NULL,
    event bigint NOT NULL
);
CREATE TABLE hookwell.replays (
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    terms jsonb NOT NULL,
    preview jsonb DEFAULT '{}'::jsonb NOT NULL,
    actor text NOT NULL,
    consent boolean DEFAULT false NOT NULL,
    progress jsonb DEFAULT '{}'::jsonb NOT NULL,
    finished_at timestamp with time zone,
    tidied boolean DEFAULT false NOT NULL,
    CONSTRAINT known_state CHECK ((state = ANY (ARRAY['preview'::text, 'running'::text, 'done'::text, 'cancelled'::text])))
)
WITH (fillfactor='50');
CREATE TABLE hookwell.resources (
    id uuid NOT NULL,
    version numeric,
    state uuid,
    set_by text COLLATE pg_catalog."C",
    held_by uuid,
    sent_version numeric,
    sent_state uuid,
    sent_by text COLLATE pg_catalog."C",
    heard_version numeric,
    heard_state uuid,
    heard_by text COLLATE pg_catalog."C",
    displaced text COLLATE pg_catalog."C"
)
WITH (fillfactor='80');
CREATE TABLE hookwell.sightings (
    kind text NOT NULL,
    source text NOT NULL,
    account text NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    detail text NOT NULL,
    CONSTRAINT known_kind CHECK ((kind = ANY (ARRAY['rejection'::text, 'secret'::text])))
)
WITH (fillfactor='50');
CREATE TABLE hookwell.tallies (
    minute timestamp with time zone NOT NULL,
    measure text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value bigint NOT NULL,
    CONSTRAINT known_measure CHECK ((measure = ANY (ARRAY['accepted'::text, 'delivered'::text, 'failing'::text, 'oldest'::text])))
)
WITH (fillfactor='70');
INSERT INTO hookwell.attempts VALUES (2, 'once', 1, '2027-01-02 14:16:44.588967+00', '00:00:00.000981', 'in_doubt', 'http_500', 0, '');
INSERT INTO hookwell.attempts VALUES (4, 'app', 1, '2027-01-02 14:16:44.668482+00', '00:00:00.000764', 'not_done', 'http_429', 0, '');
INSERT INTO hookwell.attempts VALUES (6, 'once', 1, '2027-01-02 14:16:44.700366+00', '00:00:00.000683', 'not_done', 'http_429', 0, '');
INSERT INTO hookwell.attempts VALUES (7, 'app', 1, '2027-01-02 14:16:44.72923+00', '00:00:00.000434', 'refused', 'http_422', 0, '');
INSERT INTO hookwell.attempts VALUES (9, 'app', 1, '2027-01-02 14:16:44.772931+00', '00:00:00.000461', 'done', 'http_200', 0, '');
INSERT INTO hookwell.audit OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-02 14:16:44.529577+00', 'admin', 'pause', 'paused', '', '');
INSERT INTO hookwell.deliveries VALUES (2, 'once', '2027-01-02 14:16:44.55605+00', 'stored/default', 'once', 'd61e24b4-cc39-e7c9-6855-ec904be79100', NULL, NULL, NULL, NULL, false, false, 'unknown', 'http_500', 1, 1, '00:00:00.000981', NULL, '2027-01-02 14:16:44.59234+00', NULL, 'running', '2027-01-02 14:16:59.59234+00', '2027-01-02 14:16:44.558387+00', NULL, NULL, '', '', '');
INSERT INTO hookwell.deliveries VALUES (3, 'app', '2027-01-02 14:16:44.61122+00', 'stored/default', 'app', '791837e9-4a3b-e328-52a4-b9c1d62b497d', 'b75ff961-7137-5d28-d4e9-5e179dd6ae5c', 2, NULL, NULL, false, false, 'processing', '', 1, 0, '00:00:00', NULL, '2027-01-02 14:16:44.632701+00', NULL, 'running', '2027-01-02 14:16:59.632701+00', '2027-01-02 14:16:44.613401+00', NULL, NULL, 'processing', 'processing', '');
INSERT INTO hookwell.deliveries VALUES (4, 'app', '2027-01-02 14:16:44.645866+00', 'stored/default', 'app', '780c6e7b-49af-9218-35c6-ecb2ce727aea', '9af309e8-d776-c88d-8b8d-1538af74dd3a', 2, NULL, NULL, false, false, 'retry', 'http_429', 1, 1, '00:09:45.833048', '2027-01-02 14:26:30.502748+00', '2027-01-02 14:16:44.670465+00', NULL, 'running', '2027-01-02 14:16:59.670465+00', '2027-01-02 14:16:44.650537+00', NULL, NULL, 'retry', 'retry', '');
INSERT INTO hookwell.deliveries VALUES (5, 'paused', '2027-01-02 14:16:44.680347+00', 'stored/default', 'paused', 'ef178203-4fcc-d0a2-6aab-0c706dbcc70d', NULL, NULL, NULL, NULL, false, false, 'pending', '', 0, 0, '00:00:00', NULL, '2027-01-02 14:16:44.681348+00', NULL, 'waiting', '2027-01-02 14:16:44.680347+00', NULL, NULL, NULL, '', '', '');
INSERT INTO hookwell.deliveries VALUES (6, 'once', '2027-01-02 14:16:44.684202+00', 'stored/default', 'once', '9085d4e8-6568-3578-e018-62b0e2f4aca8', NULL, NULL, NULL, NULL, false, false, 'dead', 'http_429', 1, 1, '00:00:00.000683', NULL, '2027-01-02 14:16:44.702173+00', NULL, 'closed', NULL, '2027-01-02 14:16:44.687326+00', NULL, NULL, '', '', '');
INSERT INTO hookwell.deliveries VALUES (7, 'app', '2027-01-02 14:16:44.715959+00', 'stored/default', 'app', '7f4e3a6b-a5ce-8ff5-0878-6ba78af63115', '91b528fd-e383-6bbd-c6c7-1244656888ba', 2, NULL, NULL, false, false, 'failed', 'http_422', 1, 1, '00:00:00.000434', NULL, '2027-01-02 14:16:44.730922+00', NULL, 'closed', NULL, '2027-01-02 14:16:44.717841+00', NULL, NULL, 'failed', 'failed', '');
INSERT INTO hookwell.deliveries VALUES (9, 'app', '2027-01-02 14:16:44.760848+00', 'stored/default', 'app', '06b51afb-52ef-f60a-47da-566892891755', '3c3b9cbf-399d-06fc-e9d3-438995904921', 2, NULL, NULL, false, false, 'delivered', 'http_200', 1, 0, '00:00:00', NULL, '2027-01-02 14:16:44.774732+00', NULL, 'closed', NULL, '2027-01-02 14:16:44.762286+00', NULL, NULL, 'processed', 'processed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-02 14:16:44.537808+00', 'stored/default/quarantined', 'stored', 'default', 'quarantined', 'quarantined', '\x62d941830f6852cca85c24c1c7010d008d93efc8fa91ff4f8e0ad3763e4e2e8f', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'quarantined', 'it does not meet the source''s `require`');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (2, '2027-01-02 14:16:44.55605+00', 'stored/default/unknown', 'stored', 'default', 'unknown', 'unknown', '\xf8630c0c384f79d11ae96c9b23a007404e3700b04cbc26008338665abe745af6', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (3, '2027-01-02 14:16:44.61122+00', 'stored/default/processing', 'stored', 'default', 'processing', 'processing', '\xf4f611be9e53478a057d0c13db2958c0554bf6ec8f6751ee12229835fceba9d4', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (4, '2027-01-02 14:16:44.645866+00', 'stored/default/retry', 'stored', 'default', 'retry', 'retry', '\x841b7fec7d345eb81241af5fd2764061a331b68e84e71eed486a173661a08a10', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (5, '2027-01-02 14:16:44.680347+00', 'stored/default/pending', 'stored', 'default', 'pending', 'pending', '\xe2c5dd990d30e4d60f5ba8cfca6f1409fbd346685420754a1e8e62efdf3e0326', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (6, '2027-01-02 14:16:44.684202+00', 'stored/default/dead', 'stored', 'default', 'dead', 'dead', '\x8922ba2b87df9ca548948c99df096945590b1f1023657f4ac5278f83fae69662', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (7, '2027-01-02 14:16:44.715959+00', 'stored/default/failed', 'stored', 'default', 'failed', 'failed', '\xfd518863b9da0c59d119cd38a69c8c6e9657a024cf19cc94846b871a0f137852', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (8, '2027-01-02 14:16:44.747547+00', 'stored/default/ignored', 'stored', 'default', 'ignored', 'ignored', '\xab9eeafd0e9223837edc307d3f67388e2800b9a480403de99916f780e902d920', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'ignored', 'no route wants it, so it has no workflow');
INSERT INTO hookwell.events OVERRIDING SYSTEM VALUE VALUES (9, '2027-01-02 14:16:44.760848+00', 'stored/default/processed', 'stored', 'default', 'processed', 'processed', '\xdbdb8ac658f526eb22298b010053364318f670cfc601af709a9eacd5d89b672d', 'WEBHOOK_SECRET#a0b05a48', 'webhook', 'routed', '');
INSERT INTO hookwell.gates VALUES ('paused', true, 0, NULL, 0, NULL);
INSERT INTO hookwell.gates VALUES ('once', false, 2, NULL, 0, NULL);
INSERT INTO hookwell.gates VALUES ('app', false, 0, NULL, 0, NULL);
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'quarantined', 'WEBHOOK_SECRET#a0b05a48', '');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'unknown', 'WEBHOOK_SECRET#a0b05a48', 'once');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'processing', 'WEBHOOK_SECRET#a0b05a48', 'app');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'retry', 'WEBHOOK_SECRET#a0b05a48', 'app');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'pending', 'WEBHOOK_SECRET#a0b05a48', 'paused');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'dead', 'WEBHOOK_SECRET#a0b05a48', 'once');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'failed', 'WEBHOOK_SECRET#a0b05a48', 'app');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'ignored', 'WEBHOOK_SECRET#a0b05a48', '');
INSERT INTO hookwell.kinds VALUES ('2027-01-02 00:00:00+00', 'stored', 'processed', 'WEBHOOK_SECRET#a0b05a48', 'app');
INSERT INTO hookwell.migrations VALUES (1, 0, true, '2027-01-02 14:16:44.357891');
INSERT INTO hookwell.migrations VALUES (2, 1, true, '2027-01-02 14:16:44.363242');
INSERT INTO hookwell.migrations VALUES (3, 2, true, '2027-01-02 14:16:44.378444');
INSERT INTO hookwell.migrations VALUES (4, 3, true, '2027-01-02 14:16:44.388876');
INSERT INTO hookwell.migrations VALUES (5, 4, true, '2027-01-02 14:16:44.392533');
INSERT INTO hookwell.migrations VALUES (6, 5, true, '2027-01-02 14:16:44.39412');
INSERT INTO hookwell.migrations VALUES (7, 6, true, '2027-01-02 14:16:44.397819');
INSERT INTO hookwell.operations VALUES ('d61e24b4-cc39-e7c9-6855-ec904be79100', 0, 'open', 1798899404588967, 'stored/default/unknown', 'once', '2027-01-02 14:16:44.588967+00', NULL, '2027-01-02 14:16:44.588967+00', '2027-01-02 14:17:02.588967+00', true);
INSERT INTO hookwell.operations VALUES ('791837e9-4a3b-e328-52a4-b9c1d62b497d', 0, 'open', 1798899404632701, 'stored/default/processing', 'app', '2027-01-02 14:16:44.632701+00', '2027-01-02 14:17:47.632701+00', NULL, NULL, false);
INSERT INTO hookwell.operations VALUES ('780c6e7b-49af-9218-35c6-ecb2ce727aea', 0, 'open', 1798899404668482, 'stored/default/retry', 'app', '2027-01-02 14:16:44.668482+00', NULL, NULL, NULL, false);
INSERT INTO hookwell.operations VALUES ('9085d4e8-6568-3578-e018-62b0e2f4aca8', 0, 'open', 1798899404700366, 'stored/default/dead', 'once', '2027-01-02 14:16:44.700366+00', NULL, NULL, NULL, false);
INSERT INTO hookwell.operations VALUES ('7f4e3a6b-a5ce-8ff5-0878-6ba78af63115', 0, 'open', 1798899404729230, 'stored/default/failed', 'app', '2027-01-02 14:16:44.72923+00', NULL, NULL, NULL, false);
INSERT INTO hookwell.operations VALUES ('06b51afb-52ef-f60a-47da-566892891755', 0, 'done', 1798899404772931, 'stored/default/processed', 'app', '2027-01-02 14:16:44.772931+00', NULL, NULL, NULL, false);
INSERT INTO hookwell.payloads VALUES (1, '{"content-type":"application/json"}', '\x7b226964223a2271756172616e74696e6564222c2274797065223a2271756172616e74696e6564222c227265736f75726365223a2271756172616e74696e6564222c226f70223a2271756172616e74696e6564222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (2, '{"content-type":"application/json"}', '\x7b226964223a22756e6b6e6f776e222c2274797065223a22756e6b6e6f776e222c227265736f75726365223a22756e6b6e6f776e222c226f70223a22756e6b6e6f776e222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (3, '{"content-type":"application/json"}', '\x7b226964223a2270726f63657373696e67222c2274797065223a2270726f63657373696e67222c227265736f75726365223a2270726f63657373696e67222c226f70223a2270726f63657373696e67222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (4, '{"content-type":"application/json"}', '\x7b226964223a227265747279222c2274797065223a227265747279222c227265736f75726365223a227265747279222c226f70223a227265747279222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (5, '{"content-type":"application/json"}', '\x7b226964223a2270656e64696e67222c2274797065223a2270656e64696e67222c227265736f75726365223a2270656e64696e67222c226f70223a2270656e64696e67222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (6, '{"content-type":"application/json"}', '\x7b226964223a2264656164222c2274797065223a2264656164222c227265736f75726365223a2264656164222c226f70223a2264656164222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (7, '{"content-type":"application/json"}', '\x7b226964223a226661696c6564222c2274797065223a226661696c6564222c227265736f75726365223a226661696c6564222c226f70223a226661696c6564222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (8, '{"content-type":"application/json"}', '\x7b226964223a2269676e6f726564222c2274797065223a2269676e6f726564222c227265736f75726365223a2269676e6f726564222c226f70223a2269676e6f726564222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.payloads VALUES (9, '{"content-type":"application/json"}', '\x7b226964223a2270726f636573736564222c2274797065223a2270726f636573736564222c227265736f75726365223a2270726f636573736564222c226f70223a2270726f636573736564222c2276657273696f6e223a327d', NULL);
INSERT INTO hookwell.resources VALUES ('b75ff961-7137-5d28-d4e9-5e179dd6ae5c', NULL, NULL, NULL, '791837e9-4a3b-e328-52a4-b9c1d62b497d', 2, NULL, 'stored/default/processing', NULL, NULL, NULL, NULL);
INSERT INTO hookwell.resources VALUES ('9af309e8-d776-c88d-8b8d-1538af74dd3a', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookwell.resources VALUES ('91b528fd-e383-6bbd-c6c7-1244656888ba', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookwell.resources VALUES ('3c3b9cbf-399d-06fc-e9d3-438995904921', 2, NULL, 'stored/default/processed', NULL, NULL, NULL, NULL, 2, NULL, 'stored/default/processed', NULL);
INSERT INTO hookwell.sightings VALUES ('secret', 'stored', 'default', 'WEBHOOK_SECRET#a0b05a48', 0, '0001-01-01 00:00:00+00', '0001-01-01 00:00:00+00', '');
SELECT pg_catalog.setval('hookwell.audit_id_seq', 1, true);
SELECT pg_catalog.setval('hookwell.backfill_feeds_id_seq', 1, false);
SELECT pg_catalog.setval('hookwell.events_seq_seq', 9, true);
SELECT pg_catalog.setval('hookwell.migrations_id_seq', 7, true);
ALTER TABLE ONLY hookwell.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (event, route, number);
ALTER TABLE ONLY hookwell.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hookwell.backfill_feeds
    ADD CONSTRAINT backfill_feeds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hookwell.backfill_gaps
    ADD CONSTRAINT backfill_gaps_pkey PRIMARY KEY (feed, key);
ALTER TABLE ONLY hookwell.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (content);
ALTER TABLE ONLY hookwell.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (event, route);
ALTER TABLE ONLY hookwell.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY hookwell.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (destination);
ALTER TABLE ONLY hookwell.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hookwell.events
    ADD CONSTRAINT one_row_per_event UNIQUE (key);
ALTER TABLE ONLY hookwell.backfill_feeds
    ADD CONSTRAINT one_row_per_feed UNIQUE (source, account, name);
ALTER TABLE ONLY hookwell.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hookwell.payloads
    ADD CONSTRAINT payloads_pkey PRIMARY KEY (event);
ALTER TABLE ONLY hookwell.redos
    ADD CONSTRAINT redos_pkey PRIMARY KEY (operation, reason);
ALTER TABLE ONLY hookwell.refs
    ADD CONSTRAINT refs_pkey PRIMARY KEY (ref, received_at, event);
ALTER TABLE ONLY hookwell.repeats
    ADD CONSTRAINT repeats_pkey PRIMARY KEY (event, digest);
ALTER TABLE ONLY hookwell.replay_events
    ADD CONSTRAINT replay_events_pkey PRIMARY KEY (replay, received_at, event);
ALTER TABLE ONLY hookwell.replay_operations
    ADD CONSTRAINT replay_operations_pkey PRIMARY KEY (replay, operation);
ALTER TABLE ONLY hookwell.replays
    ADD CONSTRAINT replays_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hookwell.resources
    ADD CONSTRAINT resources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hookwell.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (kind, source, account, name);
ALTER TABLE ONLY hookwell.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (minute, measure, name);
CREATE INDEX audit_by_subject ON hookwell.audit USING btree (subject, id);
CREATE INDEX backfill_gaps_by_age ON hookwell.backfill_gaps USING btree (feed, sent_at, delivery);
CREATE INDEX deliveries_active ON hookwell.deliveries USING btree (destination, stage) WITH (deduplicate_items=off) WHERE ((stage = ANY (ARRAY['running'::text, 'batched'::text])) AND (status = ANY (ARRAY['pending'::text, 'processing'::text])));
CREATE INDEX deliveries_admitted ON hookwell.deliveries USING btree (due_at) WITH (deduplicate_items=off) WHERE (stage = ANY (ARRAY['running'::text, 'batched'::text]));
CREATE INDEX deliveries_blocked ON hookwell.deliveries USING btree (waits_for, received_at) WHERE (waits_for IS NOT NULL);
CREATE INDEX deliveries_by_resource ON hookwell.deliveries USING btree (resource) WHERE ((resource IS NOT NULL) AND (status = 'delivered'::text));
CREATE INDEX deliveries_by_status ON hookwell.deliveries USING btree (status, destination, received_at) WHERE (event > 0);
CREATE INDEX deliveries_in_line ON hookwell.deliveries USING btree (resource, received_at) WHERE ((resource IS NOT NULL) AND (status = 'pending'::text) AND (code <> ALL (ARRAY['operation_busy'::text, 'not_configured'::text])));
CREATE INDEX deliveries_waiting ON hookwell.deliveries USING btree (destination, batchable, tenant, due_at) WHERE (stage = 'waiting'::text);
CREATE INDEX events_by_account ON hookwell.events USING btree (account, received_at) WHERE ((routing <> 'new'::text) AND (account <> 'default'::text));
CREATE INDEX events_by_secret ON hookwell.events USING btree (secret, received_at) WHERE (routing <> 'new'::text);
CREATE INDEX events_by_source ON hookwell.events USING btree (source, received_at) WHERE (routing <> 'new'::text);
CREATE INDEX events_by_time ON hookwell.events USING btree (received_at);
CREATE INDEX events_by_type ON hookwell.events USING btree (type, received_at) WHERE (routing <> 'new'::text);
CREATE INDEX events_set_aside ON hookwell.events USING btree (routing, received_at) WHERE (routing = ANY (ARRAY['ignored'::text, 'quarantined'::text]));
CREATE INDEX events_unrouted ON hookwell.events USING btree (source, account, seq) WHERE (routing = 'new'::text);
CREATE INDEX kinds_by_day ON hookwell.kinds USING btree (day, source, type, secret, destination);
CREATE INDEX refs_by_event ON hookwell.refs USING btree (event);
CREATE INDEX replays_by_time ON hookwell.replays USING btree (created_at);
CREATE INDEX replays_in_use ON hookwell.replays USING btree (id) WHERE (NOT tidied);
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON hookwell.audit FOR EACH STATEMENT EXECUTE FUNCTION hookwell.refuse_change();
ALTER TABLE ONLY hookwell.backfill_gaps
    ADD CONSTRAINT backfill_gaps_feed_fkey FOREIGN KEY (feed) REFERENCES hookwell.backfill_feeds(id) ON DELETE CASCADE;
