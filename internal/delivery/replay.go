package delivery

import (
	"context"
	"math"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/route"
)

const (
	// stepEvents and stepBudget keep a replay's transactions, and the locks that they hold, small.
	stepEvents = 128
	stepBudget = 250 * time.Millisecond
	// laneWindow is how much may be waiting for a destination before a replay adds no more. A live event is behind no more than that,
	// or than the batches that run at once.
	laneWindow = 128
	// rateGrain is how much of a second's worth is fed at once.
	rateGrain = 0.1
	// lanePoll is how soon a replay looks again at a destination that is working through its events.
	lanePoll = 50 * time.Millisecond
	// settleLimit is how long a replay that has fed everything waits to report how it went.
	settleLimit = 30 * time.Second
	maxExamples = 5
)

// Replayer walks replays' selections under one configuration. All progress is in PostgreSQL, so any process can take the next step.
type Replayer struct {
	Store        *db.Store
	Rules        *route.Rules
	Destinations map[string]config.Destination
}

// Passed counts the events that a walk has dealt with.
func Passed(p db.ReplayProgress) (events int) {
	for _, count := range p.Outcomes {
		events += count.Events
	}
	return events
}

// Preview works out what a new replay would do, and freezes the generation of each operation that it would redo.
func (p Replayer) Preview(ctx context.Context, id string) (db.Replay, error) {
	for {
		replay, err := p.Store.StepReplay(ctx, id, db.ReplayPreview, 4*stepEvents, func(step *db.ReplayStep) error {
			return p.walk(ctx, step, func(r *rerun) (bool, error) {
				r.selected.Listed = len(r.fresh) > 0
				return true, nil
			})
		})
		if err != nil || replay.State != db.ReplayPreview || Passed(replay.Preview) >= replay.Terms.Events {
			return replay, err
		}
	}
}

// walk judges the step's events in order, and counts each that take accepts. It stops at the first that take does not.
func (p Replayer) walk(ctx context.Context, step *db.ReplayStep, take func(*rerun) (bool, error)) error {
	began, progress := time.Now(), step.Progress
	for i := range step.Events {
		selected := &step.Events[i]
		r := &rerun{step: step, selected: selected, event: step.Ledger.Event(selected.Key), outcome: PayloadGone}
		if r.event != nil {
			payload, err := step.Ledger.ReadPayload(ctx, r.event)
			if err != nil {
				return err
			}
			r.judge(p.Rules, payload)
		}
		if taken, err := take(r); err != nil || !taken {
			return err
		}
		progress.After = db.Position{ReceivedAt: selected.ReceivedAt, Seq: selected.Seq}
		tally(&progress.Outcomes, string(r.outcome), selected.Key)
		for _, name := range r.fresh {
			tally(&progress.NewOperations, name, selected.Key)
		}
		if time.Since(began) > stepBudget {
			break
		}
	}
	return nil
}

func tally(counts *map[string]db.ReplayCount, name string, key event.Key) {
	if *counts == nil {
		*counts = map[string]db.ReplayCount{}
	}
	count := (*counts)[name]
	if count.Events++; len(count.Examples) < maxExamples && key != "" {
		count.Examples = append(count.Examples, key)
	}
	(*counts)[name] = count
}

// Feed takes one step of a running replay, and says how long to wait before the next. It closes the replay after the last.
func (p Replayer) Feed(ctx context.Context, id string) (wait time.Duration, finished bool, err error) {
	f := &feeder{Replayer: p, room: map[string]int{}}
	var quiet time.Duration
	replay, err := p.Store.StepReplay(ctx, id, db.ReplayRunning, stepEvents, func(step *db.ReplayStep) error {
		progress, now := step.Progress, step.Ledger.Now
		if quiet = now.Sub(progress.FedAt); len(step.Events) == 0 {
			return nil
		}
		progress.WaitingFor = ""
		if !now.Before(progress.NextAt) {
			if err := p.walk(ctx, step, func(r *rerun) (bool, error) { return f.take(ctx, r) }); err != nil {
				return err
			}
		}
		if f.fed > 0 {
			progress.FedAt, quiet = now, 0
			if rate := config.Rate(step.Replay.Terms.Rate); rate > 0 {
				progress.NextAt = now.Add(time.Duration(f.fed) * rate.Interval())
			}
		}
		wait = max(progress.NextAt.Sub(now), 0)
		return nil
	})
	// A destination that has stopped moving gains nothing from being asked often.
	poll := min(max(quiet/4, lanePoll), time.Second)
	switch {
	case err != nil || replay.State != db.ReplayRunning:
		return 0, err == nil, err
	case replay.Progress.WaitingFor != "":
		return max(wait, poll), false, nil
	case Passed(replay.Progress) < replay.Terms.Events:
		return wait, false, nil
	}
	if busy, err := p.Store.ReplayBusy(ctx, id); err != nil || busy && quiet < settleLimit {
		return poll, false, err
	}
	err = p.Store.FinishReplay(ctx, id)
	return 0, err == nil, err
}

// feeder keeps one step within the replay's rate and each destination's room.
type feeder struct {
	Replayer
	fed  int
	room map[string]int
}

func (f *feeder) take(ctx context.Context, r *rerun) (bool, error) {
	if r.outcome == Replayed {
		if rate := r.step.Replay.Terms.Rate; rate > 0 && float64(f.fed) >= rate*rateGrain {
			return false, nil
		}
		for _, plan := range r.plans {
			if room, err := f.roomAt(ctx, r.step, plan); err != nil || room <= 0 {
				r.step.Progress.WaitingFor = plan.Destination
				return false, err
			}
		}
		for _, plan := range r.plans {
			f.room[plan.Destination]--
		}
		f.fed, r.selected.Replayed = f.fed+1, true
	}
	r.apply()
	return true, nil
}

// roomAt counts live events too, so that a replay waits for as long as they have a backlog.
func (f *feeder) roomAt(ctx context.Context, step *db.ReplayStep, plan db.Plan) (int, error) {
	destination := plan.Destination
	if room, known := f.room[destination]; known {
		return room, nil
	}
	window, policy := laneWindow, f.Destinations[destination]
	if plan.Batchable {
		window = maxBatches * BatchSize
	}
	if policy.Rate > 0 {
		window = min(window, int(math.Ceil(float64(policy.Rate))))
	}
	if policy.Concurrency > 0 {
		window = min(window, 8*policy.Concurrency)
	}
	waiting, err := step.Waiting(ctx, destination, window)
	f.room[destination] = window - waiting
	return window - waiting, err
}
