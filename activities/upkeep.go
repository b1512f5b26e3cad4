package activities

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/delivery"
	"github.com/hookwell/hookwell/internal/route"
)

// Names of the activities. Open workflows depend on them.
const (
	FeedReplay = "FeedReplay"
	Prune      = "Prune"
)

// pruneRest leaves the database to other work between batches.
const pruneRest = 20 * time.Millisecond

// Upkeep are the activities of the replay and retention workflows. They keep their place in PostgreSQL, so a retry goes on from there.
type Upkeep struct {
	Store *db.Store
	Log   *slog.Logger
	// Current returns the configuration in use.
	Current func() (*config.Config, *route.Rules)
}

// Register adds the activities to a worker.
func (a *Upkeep) Register(w worker.ActivityRegistry) {
	w.RegisterActivityWithOptions(a.feedReplay, activity.RegisterOptions{Name: FeedReplay})
	w.RegisterActivityWithOptions(a.prune, activity.RegisterOptions{Name: Prune})
}

func (a *Upkeep) feedReplay(ctx context.Context, id string) error {
	for {
		cfg, rules := a.Current()
		wait, finished, err := delivery.Replayer{Store: a.Store, Rules: rules, Destinations: cfg.Destinations}.Feed(ctx, id)
		if finished || errors.Is(err, db.ErrNotFound) {
			return nil
		} else if err == nil {
			err = rest(ctx, min(wait, HeartbeatTimeout/4))
		}
		if err != nil {
			return forHistory(ctx, a.Log, err)
		}
	}
}

// prune takes its policy from this worker's configuration, so that a schedule left over from an older one deletes nothing.
func (a *Upkeep) prune(ctx context.Context) (delivery.Pruned, error) {
	cfg, _ := a.Current()
	pruned, err := delivery.Prune(ctx, a.Store, cfg.Retention, func() error { return rest(ctx, pruneRest) })
	return pruned, forHistory(ctx, a.Log, err)
}

// rest is the pause between two steps of a long activity, where it shows that it is alive and learns if it should stop.
func rest(ctx context.Context, d time.Duration) error {
	activity.RecordHeartbeat(ctx)
	select {
	case <-time.After(d):
		return nil
	case <-activity.GetWorkerStopChannel(ctx):
		return delivery.ErrStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}
