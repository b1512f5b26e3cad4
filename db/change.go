package db

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/hookwell/hookwell/internal/event"
)

// Scope is what a change locks: these events, their operations and resources, and some gates.
type Scope struct {
	Keys []event.Key
	// Gates names destinations to lock if these events use them. One whose breaker is counting is locked in any case;
	// a healthy, unlimited one is not, so that its attempts never queue behind each other.
	Gates []string
	// Bare also loads the events that have no delivery, and keeps routing away from them meanwhile.
	Bare bool
}

// Changer applies a change to the ledger and commits it.
type Changer interface {
	Change(ctx context.Context, scope Scope, change func(*Ledger) error) error
}

// Change loads the scope under lock, lets change decide, and commits the difference: three round trips
// however many events there are. Every transition of a delivery goes through here, so none can race another.
// The locks are advisory because an operation has no row before its first claim.
func (s *Store) Change(ctx context.Context, scope Scope, change func(*Ledger) error) error {
	return s.withConn(ctx, func(conn *pgx.Conn) error {
		return changeLedger(ctx, conn, newBatch(begin), scope, change)
	})
}

// Each class is locked in order of its hash, by a statement of its own, so that the read after it sees what it waited for.
const (
	lockEvents = `SELECT count(pg_advisory_xact_lock(` + lockEvent + `, h))
		FROM (SELECT DISTINCT hashtext(key) AS h FROM unnest($1::text[]) key ORDER BY h) sorted`
	lockOperations = `SELECT count(pg_advisory_xact_lock(` + lockOperation + `, h))
		FROM (SELECT DISTINCT uuid_hash(id) AS h FROM unnest($1::uuid[]) id ORDER BY h) sorted`
	lockGates = `SELECT count(pg_advisory_xact_lock(` + lockGate + `, h))
		FROM (SELECT DISTINCT hashtext(name) AS h FROM unnest($1::text[]) name
			WHERE name = ANY ($2::text[]) OR (SELECT failures > 0 OR ramp > 0 FROM hookwell.gates WHERE destination = name) ORDER BY h) sorted`
)

const countInFlight = `
SELECT name, (SELECT count(*) FROM hookwell.deliveries
	WHERE destination = name AND stage IN ('running', 'batched') AND status = 'processing')
FROM unnest($1::text[]) name`

func changeLedger(ctx context.Context, conn *pgx.Conn, first *pgx.Batch, scope Scope, change func(*Ledger) error) error {
	l := newLedger(conn)
	if err := l.lock(ctx, first, scope); err != nil {
		return fmt.Errorf("lock the ledger: %w", err)
	}
	if err := change(l); err != nil {
		return err
	}
	if err := commit(ctx, conn, l.writes()); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

// lock takes the events, after the statements in read, and then what their deliveries turn out to share.
func (l *Ledger) lock(ctx context.Context, read *pgx.Batch, scope Scope) error {
	keys := keyColumn(scope.Keys)
	read.Queue(lockEvents, keys)
	if scope.Bare {
		eachRow(read.Queue(selectEvents+` ORDER BY seq FOR NO KEY UPDATE`, keys), l.scanEvent)
	}
	eachRow(read.Queue(selectDeliveries, keys), l.scanDelivery)
	if err := l.conn.SendBatch(ctx, read).Close(); err != nil {
		return err
	}

	shared := l.shared()
	limited := slices.DeleteFunc(slices.Clone(scope.Gates), func(name string) bool { return l.gates[name] == nil })
	read = &pgx.Batch{}
	read.Queue(lockOperations, slices.Concat(shared.operations, shared.resources))
	read.Queue(lockGates, shared.destinations, limited)
	l.queueShared(read, shared)
	l.queueLines(read)
	if len(limited) > 0 {
		eachRow(read.Queue(countInFlight, limited), func(row pgx.Row) error {
			var name string
			var count int
			err := row.Scan(&name, &count)
			l.InFlight[name] = count
			return err
		})
	}
	read.Queue(`SELECT clock_timestamp()`).QueryRow(func(row pgx.Row) error { return row.Scan(&l.Now) })
	return l.conn.SendBatch(ctx, read).Close()
}
