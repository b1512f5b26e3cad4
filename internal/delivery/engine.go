// Package delivery is the attempt, written once for every destination and dispatch mode: claim the operation,
// act with no transaction open, and record under the claim's fence. It also holds every other change
// of a delivery's status, so that the rules of the ledger are in one place.
//
// All state is in PostgreSQL. Advance can therefore be called again at any time, by anyone, and does only what is due.
package delivery

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/telemetry"
)

const (
	// Patience is how long a hold is waited out in the worker before the delivery goes back to the inbox.
	Patience = 2 * time.Second
	// ledgerTimeout bounds one change to the ledger.
	ledgerTimeout = 15 * time.Second
	// retiredSetupGrace lets attempts that began under a configuration finish before its connections close.
	retiredSetupGrace = time.Minute
)

// ErrStopping means that the worker is shutting down and took nothing on.
var ErrStopping = errors.New("the worker is shutting down")

// Engine advances deliveries on one worker.
type Engine struct {
	store *db.Store
	log   *slog.Logger
	setup atomic.Pointer[Setup]

	stopping chan struct{}
	// running is read-locked by each round, so that Stop can wait for them.
	running sync.RWMutex
}

// NewEngine needs Use before its first Advance.
func NewEngine(store *db.Store, log *slog.Logger) *Engine {
	return &Engine{store: store, log: log, stopping: make(chan struct{})}
}

// Use switches to a configuration. Attempts under way finish under the old one.
func (e *Engine) Use(setup *Setup) {
	if old := e.setup.Swap(setup); old != nil {
		time.AfterFunc(retiredSetupGrace, old.Close)
	}
}

// Stop refuses new claims, and returns once those under way are recorded, so that a deploy leaves nothing in doubt.
func (e *Engine) Stop() {
	close(e.stopping)
	e.running.Lock()
	defer e.running.Unlock()
	e.setup.Load().Close()
}

// turn is one delivery's part in a call of Advance.
type turn struct {
	ref      event.Ref
	since    time.Time
	progress event.Progress
	// slot is when the place that it has reserved in its destination's rate comes up.
	slot time.Time

	// A round sets at most one of these. With none, the turn is over.
	claim    *claim
	question *question
	again    time.Duration
}

// Advance does whatever is due for each delivery: an attempt, a lookup, or nothing. They share their transactions
// and are sent side by side. Cancelling ctx ends the waiting, but an attempt that has been claimed runs to its record.
func (e *Engine) Advance(ctx context.Context, refs ...event.Ref) ([]event.Progress, error) {
	turns := make([]*turn, len(refs))
	for i, ref := range refs {
		turns[i] = &turn{ref: ref, since: time.Now()}
	}
	for open := slices.Clone(turns); ; {
		if err := e.round(context.WithoutCancel(ctx), open); err != nil {
			return nil, err
		}
		open = slices.DeleteFunc(open, func(t *turn) bool { return t.again == 0 })
		if len(open) == 0 {
			break
		}
		select {
		case <-time.After(slices.MinFunc(open, func(a, b *turn) int { return int(a.again - b.again) }).again):
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-e.stopping:
			return nil, ErrStopping
		}
	}
	progress := make([]event.Progress, len(turns))
	for i, t := range turns {
		progress[i] = t.progress
	}
	return progress, nil
}

func (e *Engine) round(ctx context.Context, turns []*turn) error {
	e.running.RLock()
	defer e.running.RUnlock()
	select {
	case <-e.stopping:
		return ErrStopping
	default:
	}
	setup := e.setup.Load()
	claimErr := e.claim(ctx, setup, turns)

	var busy []*turn
	var acting sync.WaitGroup
	for _, t := range turns {
		switch {
		case t.claim != nil && claimErr != nil:
			// The commit may have gone through. Saying that nothing was sent spares the operation its doubt.
			t.claim.outcome = neverSent
		case t.claim != nil:
			acting.Go(func() { t.claim.outcome = e.act(ctx, setup, t) })
		case t.question != nil && claimErr == nil:
			acting.Go(func() { t.question.ask(ctx, setup) })
		default:
			continue
		}
		busy = append(busy, t)
	}
	acting.Wait()
	return errors.Join(claimErr, e.record(ctx, busy))
}

// change applies decide to each turn's delivery in one transaction. A delivery that no longer exists ends its turn.
func change(ctx context.Context, store db.Changer, turns []*turn, gates []string, decide func(*turn, entry) error) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	scope := db.Scope{Gates: gates}
	for _, t := range turns {
		scope.Keys = append(scope.Keys, t.ref.Key)
	}
	return telemetry.Counted(store).Change(ctx, scope, func(ledger *db.Ledger) error {
		for _, t := range turns {
			t.again, t.progress = 0, event.Progress{Status: event.Ignored, Released: true}
			if d := ledger.Delivery(t.ref); d != nil {
				if err := decide(t, entry{d, ledger}); err != nil {
					return err
				}
				t.progress = entry{d, ledger}.progress(t.progress.Wait)
			}
		}
		return nil
	})
}
