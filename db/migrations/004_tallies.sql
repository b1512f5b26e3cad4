-- +goose Up

-- A day of figures by the minute, for the console's charts, so that drawing one never counts events.
-- The configuration bounds the names, and every write drops what has grown too old.
CREATE TABLE hookwell.tallies (
    minute  timestamptz NOT NULL,
    measure text COLLATE "C" NOT NULL CONSTRAINT known_measure CHECK (measure IN ('accepted', 'delivered', 'failing', 'oldest')),
    -- A source or a destination.
    name    text COLLATE "C" NOT NULL,
    value   bigint NOT NULL,
    PRIMARY KEY (minute, measure, name)
) WITH (fillfactor = 70);
