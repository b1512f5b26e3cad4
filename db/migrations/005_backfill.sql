-- +goose Up

-- One row for each list that backfill reads: a Stripe account's events, or a GitHub hook's deliveries.
CREATE TABLE hookwell.backfill_feeds (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source        text NOT NULL,
    account       text NOT NULL,
    name          text NOT NULL,
    -- When backfill was switched on. Only an operator's --since reaches further back.
    began_at      timestamptz NOT NULL,
    -- Everything from began_at to here has been compared with the inbox.
    covered_until timestamptz NOT NULL,
    CONSTRAINT one_row_per_feed UNIQUE (source, account, name),
    CONSTRAINT covers_forwards CHECK (covered_until >= began_at)
);

-- Deliveries that a provider lists and the inbox lacks, until they arrive or the provider forgets them.
CREATE TABLE hookwell.backfill_gaps (
    feed     bigint NOT NULL REFERENCES hookwell.backfill_feeds ON DELETE CASCADE,
    key      text COLLATE "C" NOT NULL,
    -- The provider's ID for one attempt at it, and that attempt's time.
    delivery bigint NOT NULL,
    sent_at  timestamptz NOT NULL,
    asks     integer NOT NULL DEFAULT 0,
    -- The start of the last run whose request the provider accepted.
    asked_in timestamptz,
    due_at   timestamptz NOT NULL DEFAULT '-infinity',
    PRIMARY KEY (feed, key)
);
CREATE INDEX backfill_gaps_by_age ON hookwell.backfill_gaps (feed, sent_at, delivery);
