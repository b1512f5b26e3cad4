-- +goose Up

-- A replay starts as a preview. It holds nothing of a payload, nor the business ID that selected it.
CREATE TABLE hookwell.replays (
    id          text COLLATE "C" PRIMARY KEY,
    state       text NOT NULL CONSTRAINT known_state CHECK (state IN ('preview', 'running', 'done', 'cancelled')),
    created_at  timestamptz NOT NULL DEFAULT now(),
    -- The selection and its options, and what the preview expected.
    terms       jsonb NOT NULL,
    preview     jsonb NOT NULL DEFAULT '{}',
    -- Who confirmed it, and whether they allowed new operations for events that have acted.
    actor       text NOT NULL,
    consent     boolean NOT NULL DEFAULT false,
    -- It commits with each step that it counts.
    progress    jsonb NOT NULL DEFAULT '{}',
    finished_at timestamptz,
    -- Its rows in the two tables below have been deleted.
    tidied      boolean NOT NULL DEFAULT false
) WITH (fillfactor = 50);
CREATE INDEX replays_by_time ON hookwell.replays (created_at);
CREATE INDEX replays_in_use ON hookwell.replays (id) WHERE NOT tidied;

-- The frozen selection, in the order that it is fed.
CREATE TABLE hookwell.replay_events (
    replay         text COLLATE "C" NOT NULL,
    received_at    timestamptz NOT NULL,
    event          bigint NOT NULL,
    -- It was quarantined when it was selected, and was asked for as such.
    release        boolean NOT NULL,
    -- The preview listed a new operation for it. Consent covers no other.
    listed         boolean NOT NULL DEFAULT false,
    replayed       boolean NOT NULL DEFAULT false,
    PRIMARY KEY (replay, received_at, event)
);

-- What a redo may repeat: each finished or refused operation, as the preview found it, through one event.
CREATE TABLE hookwell.replay_operations (
    replay     text COLLATE "C" NOT NULL,
    operation  uuid NOT NULL,
    generation integer NOT NULL,
    outcome    text NOT NULL,
    event      bigint NOT NULL,
    PRIMARY KEY (replay, operation)
);

-- The reasons, hashed, for which each operation has been redone. The same command run again repeats nothing.
CREATE TABLE hookwell.redos (
    operation uuid NOT NULL,
    reason    uuid NOT NULL,
    PRIMARY KEY (operation, reason)
);

-- For quarantine, which takes a resource's mark back to what other events told it. Only ordered deliveries pay for it.
CREATE INDEX deliveries_by_resource ON hookwell.deliveries (resource) WHERE resource IS NOT NULL AND status = 'delivered';
