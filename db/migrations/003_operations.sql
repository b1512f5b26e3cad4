-- +goose Up

CREATE TABLE hookwell.audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT now(),
    actor   text NOT NULL,
    action  text NOT NULL,
    subject text COLLATE "C" NOT NULL,
    reason  text NOT NULL,
    detail  text NOT NULL
);
CREATE INDEX audit_by_subject ON hookwell.audit (subject, id);

-- +goose StatementBegin
CREATE FUNCTION hookwell.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'hookwell.% is append-only', TG_TABLE_NAME;
END $$;
-- +goose StatementEnd
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON hookwell.audit
    FOR EACH STATEMENT EXECUTE FUNCTION hookwell.refuse_change();

-- Refusals by reason, and uses of each secret. The configuration bounds the rows, whatever senders do.
CREATE TABLE hookwell.sightings (
    kind     text NOT NULL CONSTRAINT known_kind CHECK (kind IN ('rejection', 'secret')),
    source   text NOT NULL,
    account  text NOT NULL,
    name     text NOT NULL,
    count    bigint NOT NULL,
    first_at timestamptz NOT NULL,
    last_at  timestamptz NOT NULL,
    -- About the latest one, in Hookwell's words.
    detail   text NOT NULL,
    PRIMARY KEY (kind, source, account, name)
) WITH (fillfactor = 50);
