package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/wait"
)

const (
	tallyInterval = 3 * time.Second
	tallyTimeout  = 2 * time.Second
)

// unsaved is what this process has tallied and the database does not have yet.
var unsaved = struct {
	sync.Mutex
	values map[db.Slot]int64
}{values: map[db.Slot]int64{}}

// Tally adds to this minute's figure for a source or destination.
func Tally(measure db.Measure, name string, value int64) {
	merge(db.Tally{Slot: db.Slot{At: time.Now().Truncate(time.Minute), Measure: measure, Name: name}, Value: value})
}

func merge(t db.Tally) {
	unsaved.Lock()
	defer unsaved.Unlock()
	if t.Measure == db.MeasureOldest {
		unsaved.values[t.Slot] = max(unsaved.values[t.Slot], t.Value)
	} else {
		unsaved.values[t.Slot] += t.Value
	}
}

// KeepTallies saves the process's tallies every few seconds until ctx ends.
func KeepTallies(ctx context.Context, store *db.Store) {
	for wait.For(ctx, tallyInterval) {
		SaveTallies(ctx, store)
	}
}

// SaveTallies keeps what it cannot store for the next time, while that is young enough to be charted.
func SaveTallies(ctx context.Context, store *db.Store) {
	var tallies []db.Tally
	unsaved.Lock()
	for slot, value := range unsaved.values {
		if time.Since(slot.At) < db.TallyLifetime {
			tallies = append(tallies, db.Tally{Slot: slot, Value: value})
		}
	}
	clear(unsaved.values)
	unsaved.Unlock()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tallyTimeout)
	defer cancel()
	if len(tallies) > 0 && store.AddTallies(ctx, tallies) != nil {
		for _, t := range tallies {
			merge(t)
		}
	}
}
