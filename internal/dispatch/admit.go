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
	fedPoll = 30 * time.Millisecond
	wellFed = 12
	// batchGap lets a batch fill, so that a steady stream does not become a workflow for every few events.
	batchGap = 100 * time.Millisecond
	// maxStarting bounds the calls to Temporal that are under way.
	maxStarting = 64
)

type admitter struct {
	*Dispatcher
	// assisting means that this is a worker's admitter.
	assisting bool
	lanes     map[db.Lane]*lane
	// moved is when something was last admitted.
	moved time.Time

	starts   sync.WaitGroup
	starting atomic.Int64
	// failure is the last error from a start, until a pass reports it.
	failure atomic.Pointer[error]
}

type lane struct {
	lastTenant string
	// batchRoom is what the last batch could have held. One that held less puts off the next until nextBatch.
	batchRoom int
	nextBatch time.Time
	probes    int
}

func newAdmitter(d *Dispatcher, assisting bool) *admitter {
	return &admitter{Dispatcher: d, assisting: assisting, lanes: map[db.Lane]*lane{}}
}

// run admits until ctx ends, and then waits for the starts under way.
func (a *admitter) run(ctx context.Context) {
	a.loop(ctx, "admit", a.admission, a.pass)
	a.starts.Wait()
}

func (a *admitter) pass(ctx context.Context) (pace, error) {
	if err := a.failure.Swap(nil); err != nil {
		return pace{}, *err
	}
	if a.starting.Load() >= maxStarting {
		return pace{rest: busyPoll}, nil
	}
	setup, poll := a.setup.Load(), batchGap
	admitted, due, err := a.store.Admit(ctx, slices.Collect(maps.Keys(setup.destinations)), delivery.BatchSize, func(b db.Backlog) db.Grant {
		poll = min(poll, pollFor(b))
		return a.grant(b, delivery.Room(b, setup.destinations[b.Destination]))
	})
	if err != nil {
		return pace{}, err
	}
	if len(admitted) > 0 {
		a.moved = time.Now()
	}
	// If this fails they all get their workflows, and each claim holds its own back.
	admitted, _ = delivery.HoldBack(ctx, a.store, admitted)
	for _, group := range byWorkflow(admitted) {
		if l := a.lanes[db.Lane{Destination: group[0].Destination, Batch: true}]; group[0].Batch != "" && len(group) < l.batchRoom {
			l.nextBatch = time.Now().Add(batchGap)
		}
		a.burst.handled(group[0].ReceivedAt)
		a.starting.Add(1)
		a.starts.Go(func() { a.start(context.WithoutCancel(ctx), setup, group) })
	}
	if !due {
		return pace{poll: idlePoll}, nil
	}
	// A lane that has stopped moving is paused, down or slow, and gains nothing from being asked often.
	return pace{poll: min(max(time.Since(a.moved)/4, poll), idlePoll)}, nil
}

// pollFor is how soon a lane is worth another look.
func pollFor(b db.Backlog) time.Duration {
	switch {
	case b.Unclaimed < wellFed:
		return busyPoll
	case b.Full:
		return batchGap // the worker that ends a batch starts the next
	}
	return fedPoll
}

// grant says how much of a lane's room this process takes up now.
func (a *admitter) grant(b db.Backlog, room int) db.Grant {
	if a.lanes[b.Lane] == nil {
		a.lanes[b.Lane] = &lane{}
	}
	l := a.lanes[b.Lane]
	grant := db.Grant{Room: room, After: &l.lastTenant}
	switch {
	case b.Batch && !a.takesBatch(b, l):
		grant.Room = 0
	case b.Batch:
		grant.Workflow, l.batchRoom = "batch:"+b.Destination+":"+rand.Text(), room
	// Unrouted events are all that a worker can see of a burst at the door.
	case a.assisting && (b.Unrouted || b.Gate.Open()):
		grant.Room = 0
	case a.assisting:
	case b.Unclaimed >= wellFed:
		grant.Room = 0 // a worker will start them for less
	case a.burst.yielding():
		grant.Room = min(room, yieldRoom)
	}
	// If probes only took the oldest, a run of events that crash a healthy destination would keep its breaker open.
	if b.Gate.Open() && grant.Room > 0 {
		l.probes++
		grant.Newest = l.probes%2 == 1
	}
	return grant
}

// takesBatch leaves full batches to the workers once one is under way, and all others to the receivers.
func (a *admitter) takesBatch(b db.Backlog, l *lane) bool {
	if a.assisting {
		return b.Full && !b.Gate.Open()
	}
	return time.Now().After(l.nextBatch) && (!b.Full || b.Unclaimed == 0)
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
