-- +goose Up

-- One row an event: the record that decides duplicates, and the dispatcher's outbox.
-- It holds nothing of the payload but its ID and type, so it can outlive it.
CREATE TABLE hookwell.events (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    received_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    key         text COLLATE "C" NOT NULL CONSTRAINT one_row_per_event UNIQUE,
    source      text COLLATE "C" NOT NULL,
    account     text COLLATE "C" NOT NULL,
    id          text NOT NULL,
    type        text COLLATE "C" NOT NULL,
    digest      bytea NOT NULL,
    -- The secret that verified it, as "name#fingerprint".
    secret      text COLLATE "C" NOT NULL,
    origin      text NOT NULL CONSTRAINT known_origin CHECK (origin IN ('webhook', 'fetched', 'promoted')),
    -- What routing made of it. A routed event takes its status from its deliveries.
    routing     text NOT NULL CONSTRAINT known_routing CHECK (routing IN ('new', 'routed', 'ignored', 'quarantined')),
    -- Why it is ignored or quarantined, in Hookwell's words.
    reason      text NOT NULL DEFAULT ''
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX events_unrouted ON hookwell.events (source, account, seq) WHERE routing = 'new';
CREATE INDEX events_by_time ON hookwell.events (received_at);
-- These are partial so that routing pays for them, after the reply.
CREATE INDEX events_by_source ON hookwell.events (source, received_at) WHERE routing <> 'new';
CREATE INDEX events_by_account ON hookwell.events (account, received_at) WHERE routing <> 'new' AND account <> 'default';
CREATE INDEX events_by_type ON hookwell.events (type, received_at) WHERE routing <> 'new';
CREATE INDEX events_by_secret ON hookwell.events (secret, received_at) WHERE routing <> 'new';
CREATE INDEX events_set_aside ON hookwell.events (routing, received_at) WHERE routing IN ('ignored', 'quarantined');

-- No table has a foreign key to events: each is written in the statement or under the lock that
-- proves its event exists, and the check would cost a row lock per insert.
CREATE TABLE hookwell.payloads (
    event   bigint PRIMARY KEY,
    -- A JSON object. Text, because jsonb cannot hold every string.
    headers text NOT NULL,
    body    bytea NOT NULL,
    -- How it broke its contract, which can quote it.
    fault   text
);

-- Copies of an event after the first, by content. One with other bytes is a conflict, and keeps them.
CREATE TABLE hookwell.repeats (
    event    bigint NOT NULL,
    digest   bytea NOT NULL,
    copies   bigint NOT NULL DEFAULT 1,
    first_at timestamptz NOT NULL DEFAULT now(),
    last_at  timestamptz NOT NULL DEFAULT now(),
    secret   text NOT NULL,
    type     text NOT NULL,
    headers  text,
    body     bytea,
    PRIMARY KEY (event, digest)
);

-- The first event to bring each content, on sources whose provider does not sign the ID.
CREATE TABLE hookwell.contents (
    content uuid PRIMARY KEY,
    event   bigint NOT NULL
);

-- Business IDs found in payloads, hashed, for search.
CREATE TABLE hookwell.refs (
    ref         uuid NOT NULL,
    received_at timestamptz NOT NULL,
    event       bigint NOT NULL,
    PRIMARY KEY (ref, received_at, event)
);
CREATE INDEX refs_by_event ON hookwell.refs (event);

-- What came together on each day, for searches with several filters. The destination is empty where there was none.
-- Nothing is unique here, so that no writer waits for another: a row written twice changes no answer.
CREATE TABLE hookwell.kinds (
    day         timestamptz NOT NULL,
    source      text COLLATE "C" NOT NULL,
    type        text COLLATE "C" NOT NULL,
    secret      text COLLATE "C" NOT NULL,
    destination text COLLATE "C" NOT NULL
);
CREATE INDEX kinds_by_day ON hookwell.kinds (day, source, type, secret, destination);

-- lz4 takes a third of the time of the default, but not every build of PostgreSQL has it.
-- +goose StatementBegin
DO $$ BEGIN
    ALTER TABLE hookwell.payloads ALTER body SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
-- +goose StatementEnd
