package db

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookwell/hookwell/internal/event"
)

// A pending delivery with one of these codes waits for something that may take days, and lets later ones pass.
const (
	CodeOperationBusy = "operation_busy"
	CodeNotConfigured = "not_configured"
)

// CodeResourceBusy marks a pending delivery that waits for its turn at its resource.
const CodeResourceBusy = "resource_busy"

// InLine reports whether an ordered delivery keeps later ones of its resource waiting.
func (s Standing) InLine() bool {
	return s.Status == event.Pending && s.Code != CodeOperationBusy && s.Code != CodeNotConfigured
}

// inLine is InLine in SQL, as the index deliveries_in_line has it.
const inLine = `status = 'pending' AND code NOT IN ('` + CodeOperationBusy + `', '` + CodeNotConfigured + `')`

// aheadOf selects the events of the two deliveries that are nearest ahead of d in its resource's line.
const aheadOf = `
SELECT event FROM hookwell.deliveries WHERE resource = d.resource AND received_at < d.received_at AND ` + inLine + `
ORDER BY received_at DESC LIMIT 2`

// ParkBehind has the next thousand in line wait as d does, where admission would otherwise meet them one by one.
// The operation that holds the resource is never among them.
func (l *Ledger) ParkBehind(d *Delivery) {
	l.last = append(l.last, func(batch *pgx.Batch) {
		batch.Queue(`
			UPDATE hookwell.deliveries SET code = $5, waits_for = $1, due_at = $4
			WHERE ctid = ANY (ARRAY(
				SELECT later.ctid FROM (
					SELECT event, route FROM hookwell.deliveries WHERE resource = $1 AND received_at > $2 AND `+inLine+` ORDER BY received_at LIMIT 1000) line,
				LATERAL (SELECT ctid FROM hookwell.deliveries WHERE event = line.event AND route = line.route
					AND (stage = 'waiting' AND due_at <= now() AND status = 'pending' AND operation IS DISTINCT FROM $3) IS TRUE
					FOR UPDATE SKIP LOCKED) later))`,
			nullHash(d.Resource.ID), d.Event.ReceivedAt, nullHash(d.Resource.HeldBy), d.DueAt, d.Code)
	})
}

// queueLines comes after the resources' locks, so that whoever is found ahead will wake the delivery when it moves on.
func (l *Ledger) queueLines(read *pgx.Batch) {
	var ordered []*Delivery
	for _, deliveries := range l.deliveries {
		for _, d := range deliveries {
			if d.Resource != nil && !d.Status.AtRest() && d.Status != event.Processing {
				ordered = append(ordered, d)
			}
		}
	}
	if len(ordered) == 0 {
		return
	}
	eachRow(read.Queue(`
		SELECT i, (SELECT key FROM hookwell.events WHERE seq = ahead.event)
		FROM unnest($1::uuid[], $2::timestamptz[]) WITH ORDINALITY AS d (resource, received_at, i), LATERAL (`+aheadOf+`) ahead`,
		column(ordered, func(d *Delivery) nullHash { return nullHash(d.Resource.ID) }),
		column(ordered, func(d *Delivery) time.Time { return d.Event.ReceivedAt })),
		func(row pgx.Row) error {
			var i int
			var key string
			if err := row.Scan(&i, &key); err != nil {
				return err
			}
			ordered[i-1].Ahead = append(ordered[i-1].Ahead, event.Key(key))
			return nil
		})
}
