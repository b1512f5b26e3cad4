package dispatch

import (
	"context"

	"github.com/hookwell/hookwell/db"
)

const (
	routeEvents = 1024
	routeBytes  = 8 << 20
	shortPass   = 128
)

type router struct {
	*Dispatcher
	round db.RoutePass
}

func newRouter(d *Dispatcher) *router {
	return &router{Dispatcher: d, round: db.RoutePass{MaxBytes: routeBytes}}
}

func (r *router) pass(ctx context.Context) (pace, error) {
	rules := r.setup.Load().rules
	r.round.Sources, r.round.MaxEvents = rules.Sources(), routeEvents
	if r.burst.yielding() {
		r.round.MaxEvents = yieldEvents
	}
	events, err := r.store.RouteNew(ctx, &r.round, rules.Apply)
	if err != nil || len(events) == 0 {
		return pace{poll: idlePoll}, err
	}
	r.admission.Send()
	for _, e := range events {
		r.burst.handled(e.ReceivedAt)
		if e.Routing == db.RoutingQuarantined {
			r.log.WarnContext(ctx, "quarantined", "event", e.Key, "reason", e.Reason)
		}
	}
	// A short pass has probably taken everything, and an empty one now would compete with what it started.
	if len(events) < shortPass {
		return pace{poll: nudgeGap}, nil
	}
	return pace{}, nil
}
