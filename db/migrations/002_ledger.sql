-- +goose Up

-- One row for each route that wanted an event.
CREATE TABLE hookwell.deliveries (
    event          bigint NOT NULL,
    route          text COLLATE "C" NOT NULL,
    received_at    timestamptz NOT NULL,
    -- "source/account": admission takes turns between tenants.
    tenant         text COLLATE "C" NOT NULL,

    -- Fixed by routing, so that a reload cannot change a key. No operation means that a rule failed.
    destination    text COLLATE "C" NOT NULL,
    operation      uuid,
    resource       uuid,
    version        numeric,
    state          uuid,
    -- The states that this delivery may not follow in a tie. The all-ones hash is any other state.
    not_after      uuid[],
    -- The route had a transform or refresh, so the stored bytes must not go out as they are.
    shaped         boolean NOT NULL,
    -- The first attempt may share a workflow with others.
    batchable      boolean NOT NULL,

    status         text COLLATE "C" NOT NULL CONSTRAINT known_status CHECK (status IN
        ('pending', 'processing', 'retry', 'unknown', 'quarantined', 'dead', 'failed', 'delivered', 'duplicate', 'stale', 'discarded')),
    code           text NOT NULL DEFAULT '',
    attempts       integer NOT NULL DEFAULT 0,
    -- What counts against max_attempts and max_age. Holds and probes add to neither.
    spent_attempts integer NOT NULL DEFAULT 0,
    spent_time     interval NOT NULL DEFAULT '0',
    next_at        timestamptz,
    changed_at     timestamptz NOT NULL DEFAULT now(),
    -- The event that did this operation first, or that made this delivery stale, or that holds it up.
    related        text,

    -- Who has it: the inbox, its event's workflow, a batch's, or nobody.
    stage          text COLLATE "C" NOT NULL CONSTRAINT known_stage CHECK (stage IN ('waiting', 'running', 'batched', 'closed')),
    -- When it may be admitted, if waiting; when the sweep checks on its workflow, if admitted.
    due_at         timestamptz,
    admitted_at    timestamptz,
    batch          text,
    -- The operation or resource whose release makes it due.
    waits_for      uuid,

    -- These can quote the payload, and are erased with it.
    operation_name text NOT NULL DEFAULT '',
    resource_name  text NOT NULL DEFAULT '',
    detail         text NOT NULL DEFAULT '',

    PRIMARY KEY (event, route),
    CONSTRAINT open_has_due_time CHECK ((stage = 'closed') = (due_at IS NULL)),
    CONSTRAINT unfinished_is_open CHECK (stage <> 'closed' OR status NOT IN ('pending', 'processing', 'retry'))
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000);

CREATE INDEX deliveries_waiting ON hookwell.deliveries (destination, batchable, tenant, due_at) WHERE stage = 'waiting';
-- Marking the dead entries of a merged list of equal keys takes quadratic time, and here nearly all are equal and soon dead.
CREATE INDEX deliveries_active ON hookwell.deliveries (destination, stage) WITH (deduplicate_items = off)
    WHERE stage IN ('running', 'batched') AND status IN ('pending', 'processing');
CREATE INDEX deliveries_admitted ON hookwell.deliveries (due_at) WITH (deduplicate_items = off) WHERE stage IN ('running', 'batched');
CREATE INDEX deliveries_blocked ON hookwell.deliveries (waits_for, received_at) WHERE waits_for IS NOT NULL;
CREATE INDEX deliveries_in_line ON hookwell.deliveries (resource, received_at)
    WHERE resource IS NOT NULL AND status = 'pending' AND code NOT IN ('operation_busy', 'not_configured');
-- For people's searches. The predicate is always true: only a statement that repeats it can use this index, so a planner
-- with no statistics cannot take it for admission, and read a destination's whole backlog to find a few rows.
CREATE INDEX deliveries_by_status ON hookwell.deliveries (status, destination, received_at) WHERE event > 0;

-- The ledger: one row a business operation, from its first claim on. It holds hashes only.
CREATE TABLE hookwell.operations (
    id          uuid PRIMARY KEY,
    generation  integer NOT NULL,
    outcome     text NOT NULL CONSTRAINT known_outcome CHECK (outcome IN ('open', 'done', 'discarded')),
    -- Rises with every claim. Only the latest claim may record.
    fence       bigint NOT NULL,
    -- The delivery that last claimed it: the one that did it, once it is done.
    owner_key   text COLLATE "C" NOT NULL,
    owner_route text COLLATE "C" NOT NULL,
    claimed_at  timestamptz,
    lease_until timestamptz,
    -- From the first send that may have had an effect, to the end of the last one's lease.
    doubt_since timestamptz,
    doubt_until timestamptz,
    -- Its owner is still working on the doubt, so others wait.
    attended    boolean NOT NULL,
    CONSTRAINT closed_is_certain CHECK (outcome = 'open' OR (lease_until IS NULL AND doubt_since IS NULL)),
    CONSTRAINT doubt_has_both_ends CHECK ((doubt_since IS NULL) = (doubt_until IS NULL))
) WITH (fillfactor = 80);

-- The newest that each ordered resource has been told.
CREATE TABLE hookwell.resources (
    id            uuid PRIMARY KEY,
    version       numeric,
    state         uuid,
    -- The event that set version and state.
    set_by        text COLLATE "C",
    -- The operation that was sent and whose outcome is not yet certain.
    held_by       uuid,
    -- The newest that was sent under it. Its events share a key, so whichever succeeds, this may be what took effect.
    sent_version  numeric,
    sent_state    uuid,
    sent_by       text COLLATE "C",
    -- What was delivered last, which quarantine cannot take back.
    heard_version numeric,
    heard_state   uuid,
    heard_by      text COLLATE "C",
    -- An event that would have made a later delivery stale, had it not been in quarantine.
    displaced     text COLLATE "C"
) WITH (fillfactor = 80);

CREATE TABLE hookwell.attempts (
    event      bigint NOT NULL,
    route      text COLLATE "C" NOT NULL,
    number     integer NOT NULL,
    started_at timestamptz NOT NULL,
    duration   interval NOT NULL,
    result     text NOT NULL CONSTRAINT known_result CHECK (result IN ('done', 'not_done', 'in_doubt', 'refused')),
    code       text NOT NULL,
    generation integer NOT NULL,
    -- A bounded piece of the reply or error. It can quote the payload, and is erased with it.
    detail     text NOT NULL,
    PRIMARY KEY (event, route, number)
);

-- Flow control that the whole fleet shares. A destination with no row flows freely.
CREATE TABLE hookwell.gates (
    destination text COLLATE "C" PRIMARY KEY,
    paused      boolean NOT NULL DEFAULT false,
    -- First attempts that failed in a row, then probes.
    failures    integer NOT NULL DEFAULT 0,
    -- Set while the breaker is open: when the next probe may go.
    probe_at    timestamptz,
    -- Set after the breaker closes: how many deliveries are admitted at once. It grows with each success.
    ramp        integer NOT NULL DEFAULT 0,
    -- When the rate next allows a send.
    slot_at     timestamptz
) WITH (fillfactor = 20);
