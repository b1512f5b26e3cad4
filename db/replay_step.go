package db

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookwell/hookwell/internal/event"
)

// Selected is an event in a replay's selection. The migrations describe each field.
type Selected struct {
	ReceivedAt time.Time
	Seq        int64
	// Key is empty if retention has deleted the event since.
	Key                       event.Key
	Release, Listed, Replayed bool
}

// Frozen is an operation that a redo may repeat.
type Frozen struct {
	Operation  event.Hash
	Generation int
	Outcome    Outcome
	Event      int64
}

// ReplayStep is the next few events of a replay, oldest first. What is changed in it commits as one.
type ReplayStep struct {
	Replay Replay
	// Progress is the Replay's Preview or Progress, whichever this step moves.
	Progress *ReplayProgress
	Events   []Selected
	// Ledger is locked in a running replay. In a preview it is only read, and changes to it are dropped.
	Ledger *Ledger

	// Frozen has the redo's claims on these events' operations. A preview adds to it.
	Frozen map[event.Hash]Frozen
	// Redone has those of them that have been redone for this replay's reason. A running replay adds to it.
	Redone map[event.Hash]bool

	conn *pgx.Conn
}

// StepReplay passes step the next events of a replay, unless it has left the given state. It returns the replay as it then stands.
// Steps of one replay take turns.
func (s *Store) StepReplay(ctx context.Context, id string, state ReplayState, limit int, step func(*ReplayStep) error) (Replay, error) {
	next := &ReplayStep{Frozen: map[event.Hash]Frozen{}, Redone: map[event.Hash]bool{}}
	err := s.withConn(ctx, func(conn *pgx.Conn) error {
		next.conn = conn
		if err := next.load(ctx, id, limit); err != nil || next.Replay.State != state {
			return err
		}
		keys := column(next.Events, func(e Selected) event.Key { return e.Key })
		if state == ReplayRunning {
			return changeLedger(ctx, conn, &pgx.Batch{}, Scope{Keys: keys, Bare: true}, func(l *Ledger) error {
				next.Ledger, l.last = l, append(l.last, next.queueWrites)
				return next.run(ctx, step)
			})
		}
		var err error
		if next.Ledger, err = readLedger(ctx, conn, keys); err != nil {
			return err
		} else if err := next.run(ctx, step); err != nil {
			return err
		}
		write := &pgx.Batch{}
		next.queueWrites(write)
		return commit(ctx, conn, write)
	})
	if err != nil {
		return Replay{}, fmt.Errorf("replay %s: %w", id, err)
	}
	return next.Replay, nil
}

func (s *ReplayStep) load(ctx context.Context, id string, limit int) error {
	var found []Replay
	read := newBatch(begin)
	collect(read.Queue(selectReplays+`WHERE id = $1 FOR NO KEY UPDATE`, id), &found)
	if err := s.conn.SendBatch(ctx, read).Close(); err != nil {
		return err
	} else if len(found) == 0 {
		return ErrNotFound
	}
	if s.Replay, s.Progress = found[0], &s.Replay.Progress; s.Replay.State == ReplayPreview {
		s.Progress = &s.Replay.Preview
	}
	read = &pgx.Batch{}
	collect(read.Queue(`
		SELECT received_at, event, coalesce((SELECT key FROM hookwell.events WHERE seq = event), ''), release, listed, replayed
		FROM hookwell.replay_events WHERE replay = $1 AND (received_at, event) > ($2, $3) ORDER BY received_at, event LIMIT $4`,
		id, s.Progress.After.ReceivedAt, s.Progress.After.Seq, limit), &s.Events)
	return s.conn.SendBatch(ctx, read).Close()
}

func (s *ReplayStep) reasonHash() nullHash {
	return nullHash(event.NewHash("redo", s.Replay.Terms.Reason))
}

func (s *ReplayStep) run(ctx context.Context, step func(*ReplayStep) error) error {
	if !s.Replay.Terms.Redo {
		return step(s)
	}
	read := &pgx.Batch{}
	eachRow(read.Queue(`
		SELECT id, coalesce(f.generation, 0), coalesce(f.outcome, ''), coalesce(f.event, 0),
			(SELECT true FROM hookwell.redos WHERE operation = id AND reason = $3) IS TRUE
		FROM unnest($2::uuid[]) id LEFT JOIN LATERAL (SELECT * FROM hookwell.replay_operations WHERE replay = $1 AND operation = id OFFSET 0) f ON true`,
		s.Replay.ID, s.Ledger.shared().operations, s.reasonHash()), func(row pgx.Row) error {
		var f Frozen
		var redone bool
		err := row.Scan((*nullHash)(&f.Operation), &f.Generation, (*string)(&f.Outcome), &f.Event, &redone)
		if f.Event != 0 {
			s.Frozen[f.Operation] = f
		}
		if redone {
			s.Redone[f.Operation] = true
		}
		return err
	})
	if err := s.conn.SendBatch(ctx, read).Close(); err != nil {
		return err
	}
	return step(s)
}

// Waiting counts, up to limit, the deliveries that are due at a destination and have not been admitted.
func (s *ReplayStep) Waiting(ctx context.Context, destination string, limit int) (n int, err error) {
	err = s.conn.QueryRow(ctx, `SELECT count(*) FROM (SELECT FROM hookwell.deliveries
		WHERE stage = 'waiting' AND destination = $1 AND due_at <= now() ORDER BY batchable, tenant, due_at LIMIT $2) due`, destination, limit).Scan(&n)
	return n, err
}

func (s *ReplayStep) queueWrites(batch *pgx.Batch) {
	r := s.Replay
	batch.Queue(`UPDATE hookwell.replays SET preview = $2, progress = $3 WHERE id = $1`, r.ID, r.Preview, r.Progress)
	marked := slices.DeleteFunc(slices.Clone(s.Events), func(e Selected) bool { return !e.Listed && !e.Replayed })
	for _, e := range marked {
		batch.Queue(`UPDATE hookwell.replay_events SET listed = $4, replayed = $5 WHERE replay = $1 AND received_at = $2 AND event = $3`,
			r.ID, e.ReceivedAt, e.Seq, e.Listed, e.Replayed)
	}
	if r.State == ReplayPreview {
		for _, f := range s.Frozen {
			batch.Queue(`INSERT INTO hookwell.replay_operations VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
				r.ID, nullHash(f.Operation), f.Generation, string(f.Outcome), f.Event)
		}
		return
	}
	for operation := range s.Redone {
		batch.Queue(`INSERT INTO hookwell.redos VALUES ($1, $2) ON CONFLICT DO NOTHING`, nullHash(operation), s.reasonHash())
	}
}
