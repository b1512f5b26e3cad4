-- These tables share a database with Hookwell's, which is what lets the sql destination reach the ledger.
CREATE SCHEMA IF NOT EXISTS billing;

-- The keys of the requests that have had their effect.
CREATE TABLE IF NOT EXISTS billing.operations (
    key     text PRIMARY KEY,
    done_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE IF NOT EXISTS billing.customers (
    id   text PRIMARY KEY,
    plan text NOT NULL
);

CREATE TABLE IF NOT EXISTS billing.subscriptions (
    id       text PRIMARY KEY,
    customer text NOT NULL,
    status   text NOT NULL
);

CREATE TABLE IF NOT EXISTS billing.emails (
    key      text PRIMARY KEY,
    customer text NOT NULL,
    subject  text NOT NULL
);

-- These two have no unique column on purpose, so that a repeated effect would show as a second row.
CREATE TABLE IF NOT EXISTS billing.shipments (
    order_id text NOT NULL,
    payment  text NOT NULL
);

CREATE TABLE IF NOT EXISTS billing.ledger (
    invoice  text NOT NULL,
    customer text NOT NULL,
    cents    bigint NOT NULL,
    currency text NOT NULL
);

CREATE OR REPLACE VIEW billing.report (line) AS
          SELECT format('order %s is shipped, paid by %s', order_id, payment) FROM billing.shipments
UNION ALL SELECT format('invoice %s is booked: %s cents (%s) from %s', invoice, cents, currency, customer) FROM billing.ledger
UNION ALL SELECT format('subscription %s is %s', id, status) FROM billing.subscriptions
UNION ALL SELECT format('customer %s is on the %s plan', id, plan) FROM billing.customers
UNION ALL SELECT format('email to %s: %s', customer, subject) FROM billing.emails;
