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
	// madeWay is called when other deliveries may have become due.
	madeWay func()

	stopping chan struct{}
	// running is read-locked by each call of Advance, so that Stop can wait for them.
	running sync.RWMutex
}

// NewEngine needs Use before its first Advance. It calls madeWay when deliveries in the inbox may have become due, or have room.
func NewEngine(store *db.Store, log *slog.Logger, madeWay func()) *Engine {
	return &Engine{store: store, log: log, madeWay: madeWay, stopping: make(chan struct{})}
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

	// ordered means that it has a resource, for which others may be in line.
	ordered bool
	// dueAt is when it next looks at the ledger.
	dueAt time.Time

	// Each look sets at most one of these. With none, the turn is over.
	claim    *claim
	question *question
	again    time.Duration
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
				t.progress, t.ordered = entry{d, ledger}.progress(t.progress.Wait), d.Resource != nil
			}
		}
		return nil
	})
}
