package dispatch

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/delivery"
)

const (
	// busyPoll is how soon admission looks again while a backlog is moving.
	busyPoll = 10 * time.Millisecond
	// fedPoll is the same when Temporal already has enough to get on with: wellFed deliveries or more, in every lane.
	fedPoll = 60 * time.Millisecond
	wellFed = 12
	// batchGap lets a batch fill, so that a steady stream does not become a workflow for every few events.
	batchGap = 100 * time.Millisecond
	// maxStarting bounds the calls to Temporal that are under way.
	maxStarting = 64
)

type admitter struct {
	*Dispatcher
	lanes map[db.Lane]*lane
	// moved is when something was last admitted.
	moved time.Time

	starts   sync.WaitGroup
	starting atomic.Int64
	// failure is the last error from a start, until a pass reports it.
	failure atomic.Pointer[error]
}

type lane struct {
	lastTenant string
	nextBatch  time.Time
	probes     int
}

func newAdmitter(d *Dispatcher) *admitter {
	return &admitter{Dispatcher: d, lanes: map[db.Lane]*lane{}}
}

func (a *admitter) pass(ctx context.Context) (pace, error) {
	if err := a.failure.Swap(nil); err != nil {
		return pace{}, *err
	}
	if a.starting.Load() >= maxStarting {
		return pace{rest: busyPoll}, nil
	}
	setup, yielding := a.setup.Load(), a.burst.yielding()
	batches, poll := map[string]*lane{}, fedPoll
	admitted, due, err := a.store.Admit(ctx, slices.Collect(maps.Keys(setup.destinations)), func(b db.Backlog) db.Grant {
		if a.lanes[b.Lane] == nil {
			a.lanes[b.Lane] = &lane{}
		}
		if b.Unclaimed < wellFed {
			poll = busyPoll
		}
		l := a.lanes[b.Lane]
		grant := db.Grant{Room: delivery.Room(b, setup.destinations[b.Destination]), After: &l.lastTenant}
		switch {
		case b.Batch && time.Now().Before(l.nextBatch):
			grant.Room = 0
		case b.Batch:
			grant.Workflow = "batch:" + b.Destination + ":" + rand.Text()
			batches[grant.Workflow] = l
		case yielding:
			grant.Room = min(grant.Room, yieldRoom)
		}
		// If probes only took the oldest, a run of events that crash a healthy destination would keep its breaker open.
		if b.Gate.Open() && grant.Room > 0 {
			l.probes++
			grant.Newest = l.probes%2 == 1
		}
		return grant
	})
	if err != nil {
		return pace{}, err
	}
	for id, group := range byWorkflow(admitted) {
		if l := batches[id]; l != nil && len(group) < delivery.BatchSize {
			l.nextBatch = time.Now().Add(batchGap)
		}
		a.moved = time.Now()
		a.burst.handled(group[0].ReceivedAt)
		a.starting.Add(1)
		a.starts.Go(func() { a.start(context.WithoutCancel(ctx), setup, group) })
	}
	switch {
	case yielding:
		return pace{rest: yieldRest}, nil
	case due:
		// A lane that has stopped moving is paused, down or slow, and gains nothing from being asked often.
		return pace{poll: min(max(time.Since(a.moved)/4, poll), idlePoll)}, nil
	}
	return pace{poll: idlePoll}, nil
}

// start puts deliveries back in the inbox if Temporal does not take them. Should that fail too, the sweep finds them.
func (a *admitter) start(ctx context.Context, setup *setup, group []db.Admitted) {
	defer a.starting.Add(-1)
	err := a.starter.start(ctx, group, setup.destinations[group[0].Destination].Concurrency)
	if err == nil {
		return
	}
	a.failure.Store(&err)
	findings := map[db.Admitted]delivery.Finding{}
	for _, admitted := range group {
		findings[admitted] = delivery.WorkflowMissing
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_ = delivery.Recover(ctx, a.store, setup.destinations, findings)
}

// byWorkflow groups deliveries under the ID of the workflow that carries them.
func byWorkflow[T interface{ WorkflowID() string }](deliveries []T) map[string][]T {
	groups := map[string][]T{}
	for _, d := range deliveries {
		groups[d.WorkflowID()] = append(groups[d.WorkflowID()], d)
	}
	return groups
}
