package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/route"
)

// pruneEvents is how many events retention takes in one transaction.
const pruneEvents = 256

// Pruned counts what retention removed.
type Pruned struct {
	Payloads int `json:"payloads"`
	Events   int `json:"events"`
}

// Prune applies a retention policy to finished events. It calls between after each batch, and stops if that fails.
func Prune(ctx context.Context, store *db.Store, policy config.Retention, between func() error) (pruned Pruned, err error) {
	p := pruner{store, between}
	if pruned.Events, err = p.sweep(ctx, false, policy.Deduplication.Std(), deleteEvents); err == nil {
		pruned.Payloads, err = p.sweep(ctx, true, policy.Payloads.Std(), (*db.Ledger).Expire)
	}
	if err != nil || pruned == (Pruned{}) {
		return pruned, err
	}
	return pruned, store.Audit(ctx, db.AuditEntry{Actor: "retention", Action: "prune", Subject: "retention",
		Detail: fmt.Sprintf("payloads expired: %d, events deleted: %d", pruned.Payloads, pruned.Events)})
}

type pruner struct {
	store   *db.Store
	between func() error
}

// sweep goes through the inbox from its oldest end, until a whole batch is too young.
func (p pruner) sweep(ctx context.Context, withPayload bool, age time.Duration, remove func(*db.Ledger, []*db.Event)) (removed int, err error) {
	for after := int64(0); age > 0; {
		batch, err := p.store.Aging(ctx, withPayload, age, after, pruneEvents)
		if err != nil || !slices.ContainsFunc(batch, func(a db.Aging) bool { return a.Old }) {
			return removed, err
		}
		var keys []event.Key
		for _, a := range batch {
			if after = a.Seq; a.Old && a.Finished {
				keys = append(keys, a.Key)
			}
		}
		var finished []*db.Event
		_, err = changeEvents(ctx, p.store, keys, func(ledger *db.Ledger, records []*db.Record) error {
			for _, r := range records {
				if prunable(r) {
					finished = append(finished, &r.Event)
				}
			}
			remove(ledger, finished)
			return nil
		})
		if err != nil {
			return removed, err
		}
		removed += len(finished)
		if err := p.between(); err != nil {
			return removed, err
		}
	}
	return removed, nil
}

func prunable(r *db.Record) bool {
	status := r.Status()
	return (status == event.Processed || status == event.Ignored) &&
		!slices.ContainsFunc(r.Deliveries, func(d *db.Delivery) bool { return d.Stage != db.StageClosed || Uncertain(d) })
}

// deleteEvents keeps every operation that a route named, since a later event may name it again.
func deleteEvents(ledger *db.Ledger, events []*db.Event) {
	var own []event.Hash
	for _, e := range events {
		for _, d := range ledger.Deliveries(e.Key) {
			own = append(own, route.OwnOperation(e.Key, d.Plan.Destination, d.Plan.Route))
		}
	}
	ledger.Delete(events, own)
}
