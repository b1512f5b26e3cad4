package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/hookwell/hookwell/db"
)

const (
	routeEvents = 256
	routeBytes  = 8 << 20
	// maxYield is how far routing may fall behind for the sake of a burst. A load that lasts longer is shared.
	maxYield = 30 * time.Second
	// yieldRest is the pause between passes during a burst. Tenants that are not flooding wait no longer than this.
	yieldRest = 400 * time.Millisecond
)

type router struct {
	*Dispatcher
	round db.RoutePass
}

func newRouter(d *Dispatcher) *router {
	return &router{Dispatcher: d, round: db.RoutePass{MaxEvents: routeEvents, MaxBytes: routeBytes}}
}

func (r *router) pass(ctx context.Context) (pace, error) {
	rules := r.setup.Load().rules
	r.round.Sources = rules.Sources()
	events, err := r.store.RouteNew(ctx, &r.round, rules.Apply)
	behind := slices.ContainsFunc(events, func(e db.Event) bool { return time.Since(e.ReceivedAt) > maxYield })
	r.yielding.Store(len(events) > 0 && !behind && r.pressed())
	if err != nil || len(events) == 0 {
		return pace{poll: idlePoll}, err
	}
	r.admission.send()
	for _, e := range events {
		if e.Routing == db.RoutingQuarantined {
			r.log.WarnContext(ctx, "quarantined", "event", e.Key, "reason", e.Reason)
		}
	}
	if r.yielding.Load() {
		return pace{rest: yieldRest}, nil
	}
	// A lone event rarely has others behind it, and an empty pass now would compete with its start.
	if len(events) == 1 {
		return pace{poll: busyPoll}, nil
	}
	return pace{}, nil
}
