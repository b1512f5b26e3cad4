package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Measure is what a tally is of.
type Measure string

// The measures.
const (
	// MeasureAccepted counts a source's new events.
	MeasureAccepted Measure = "accepted"
	// MeasureDelivered counts the deliveries that a destination took.
	MeasureDelivered Measure = "delivered"
	// MeasureFailing counts a destination's attempts that did not succeed.
	MeasureFailing Measure = "failing"
	// MeasureOldest is the age in seconds of a destination's oldest pending delivery. It is a peak, not a sum.
	MeasureOldest Measure = "oldest"
)

// TallyLifetime is how long tallies are kept: a day, and the part of a chart's first step that lies before it.
const TallyLifetime = 25 * time.Hour

// Slot is one measure of one source or destination, in the period that starts at At.
type Slot struct {
	At      time.Time
	Measure Measure
	Name    string
}

// Tally is the figure in a slot.
type Tally struct {
	Slot
	Value int64
}

// The order keeps two processes from deadlocking on the same rows.
const addTallies = `
INSERT INTO hookwell.tallies AS t (minute, measure, name, value)
SELECT * FROM unnest($1::timestamptz[], $2::text[], $3::text[], $4::bigint[]) ORDER BY 1, 2, 3
ON CONFLICT (minute, measure, name) DO UPDATE
SET value = CASE t.measure WHEN 'oldest' THEN greatest(t.value, excluded.value) ELSE t.value + excluded.value END`

const expireTallies = `
DELETE FROM hookwell.tallies WHERE ctid = ANY (ARRAY(
	SELECT ctid FROM hookwell.tallies WHERE minute < now() - $1::interval FOR UPDATE SKIP LOCKED))`

// AddTallies merges one process's figures, each in a slot of its own, into the fleet's.
func (s *Store) AddTallies(ctx context.Context, tallies []Tally) error {
	batch := newBatch()
	batch.Queue(addTallies,
		column(tallies, func(t Tally) time.Time { return t.At }),
		column(tallies, func(t Tally) string { return string(t.Measure) }),
		column(tallies, func(t Tally) string { return t.Name }),
		column(tallies, func(t Tally) int64 { return t.Value }))
	batch.Queue(expireTallies, TallyLifetime)
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("store tallies: %w", err)
	}
	return nil
}

// Tallies gathers the minutes from since on into periods of step. Empty slots are left out.
func (s *Store) Tallies(ctx context.Context, since time.Time, step time.Duration) ([]Tally, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT date_bin($2, minute, $1), measure, name, CASE measure WHEN 'oldest' THEN max(value) ELSE sum(value)::bigint END
		FROM hookwell.tallies WHERE minute >= $1 GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`, since, step)
	tallies, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (t Tally, err error) {
		err = row.Scan(&t.At, (*string)(&t.Measure), &t.Name, &t.Value)
		return t, err
	})
	if err != nil {
		return nil, fmt.Errorf("read tallies: %w", err)
	}
	return tallies, nil
}
