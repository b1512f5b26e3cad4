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

// aheadOf selects the events of the two deliveries that are nearest ahead of d in its resource's line.
// Its conditions are InLine's, and those of the index deliveries_in_line.
const aheadOf = `
SELECT event FROM hookwell.deliveries
WHERE resource = d.resource AND received_at < d.received_at
	AND status = 'pending' AND code NOT IN ('` + CodeOperationBusy + `', '` + CodeNotConfigured + `')
ORDER BY received_at DESC LIMIT 2`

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
