package db

import (
	"cmp"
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

// Change loads the scope under lock, lets change decide, and commits the difference: two round trips
// however many events there are. Every transition of a delivery goes through here, so none can race another.
// The locks are advisory because an operation has no row before its first claim.
func (s *Store) Change(ctx context.Context, scope Scope, change func(*Ledger) error) error {
	return s.withConn(ctx, func(conn *pgx.Conn) error {
		return changeLedger(ctx, conn, newBatch(begin), scope, change)
	})
}

const (
	inScope = ` unnest($1::text[]) scope (key)
		CROSS JOIN LATERAL (SELECT * FROM hookwell.events WHERE key = scope.key OFFSET 0) e
		CROSS JOIN LATERAL (SELECT * FROM hookwell.deliveries WHERE event = e.seq OFFSET 0) d `
	destinationsInScope = `ARRAY(SELECT d.destination FROM` + inScope + `)`
)

// Each class is locked in order of its hash, by a statement of its own, which sees what the one before waited for.
const (
	lockEvents = `SELECT count(pg_advisory_xact_lock(` + lockEvent + `, h))
		FROM (SELECT DISTINCT hashtext(key) AS h FROM unnest($1::text[]) key ORDER BY h) sorted`
	lockOperations = `SELECT count(pg_advisory_xact_lock(` + lockOperation + `, h))
		FROM (SELECT DISTINCT uuid_hash(v.id) AS h FROM` + inScope + `, LATERAL (VALUES (d.operation), (d.resource)) v (id)
			WHERE v.id IS NOT NULL ORDER BY h) sorted`
	lockGates = `SELECT count(pg_advisory_xact_lock(` + lockGate + `, h))
		FROM (SELECT DISTINCT hashtext(name) AS h
			FROM (SELECT unnest($2::text[]) UNION ALL SELECT destination FROM hookwell.gates WHERE failures > 0 OR ramp > 0) g (name)
			WHERE (name = ANY (` + destinationsInScope + `)) IS TRUE ORDER BY h) sorted`
)

const countInFlight = `
SELECT name, (SELECT count(*) FROM hookwell.deliveries
	WHERE destination = name AND stage IN ('running', 'batched') AND status = 'processing')
FROM unnest($2::text[]) name WHERE name = ANY (` + destinationsInScope + `)`

// A resource counts as held only while the operation that took it is in flight or in doubt.
const selectLedger = `
SELECT ` + eventColumns + `, d.route, d.destination, d.operation, d.resource, d.version::text, d.state, d.not_after, d.shaped, d.batchable,
	d.operation_name, d.resource_name, d.status, d.code, d.detail, d.attempts, d.spent_attempts, d.spent_time,
	d.next_at, d.changed_at, d.related, d.stage, d.due_at, d.waits_for, d.admitted_at,
	coalesce(o.generation, 0), coalesce(o.outcome, 'open'), coalesce(o.fence, 0), o.owner_key, o.owner_route,
	o.claimed_at, o.lease_until, o.doubt_since, o.doubt_until, o.attended IS TRUE,
	r.version::text, r.state, r.set_by, h.id, h.owner_key, h.lease_until IS NOT NULL,
	g.paused IS TRUE, coalesce(g.failures, 0), g.probe_at, coalesce(g.ramp, 0), g.slot_at
FROM` + inScope + `
LEFT JOIN LATERAL (SELECT * FROM hookwell.operations WHERE id = d.operation OFFSET 0) o ON true
LEFT JOIN LATERAL (SELECT * FROM hookwell.resources WHERE id = d.resource OFFSET 0) r ON true
LEFT JOIN LATERAL (SELECT * FROM hookwell.operations WHERE id = r.held_by AND (lease_until IS NOT NULL OR doubt_since IS NOT NULL) OFFSET 0) h ON true
LEFT JOIN hookwell.gates g ON g.destination = d.destination`

func newLedger(conn *pgx.Conn) *Ledger {
	return &Ledger{
		conn:     conn,
		InFlight: map[string]int{}, events: map[event.Key]*Event{}, deliveries: map[event.Key][]*Delivery{},
		operations: tracked[event.Hash, Operation]{}, resources: tracked[event.Hash, Resource]{}, gates: tracked[string, Gate]{},
	}
}

func (l *Ledger) sortDeliveries() {
	for _, deliveries := range l.deliveries {
		slices.SortFunc(deliveries, func(a, b *Delivery) int { return cmp.Compare(a.Plan.Route, b.Plan.Route) })
	}
}

func changeLedger(ctx context.Context, conn *pgx.Conn, read *pgx.Batch, scope Scope, change func(*Ledger) error) error {
	l := newLedger(conn)
	keys := keyColumn(scope.Keys)
	read.Queue(lockEvents, keys)
	if scope.Bare {
		eachRow(read.Queue(`SELECT `+eventColumns+` FROM hookwell.events e WHERE key = ANY ($1) ORDER BY seq FOR NO KEY UPDATE`, keys), l.scanEvent)
	}
	read.Queue(lockOperations, keys)
	read.Queue(lockGates, keys, scope.Gates)
	if len(scope.Gates) > 0 {
		eachRow(read.Queue(countInFlight, keys, scope.Gates), func(row pgx.Row) error {
			var name string
			var count int
			err := row.Scan(&name, &count)
			l.InFlight[name] = count
			return err
		})
	}
	eachRow(read.Queue(selectLedger, keys), l.scanDelivery)
	read.Queue(`SELECT clock_timestamp()`).QueryRow(func(row pgx.Row) error { return row.Scan(&l.Now) })
	if err := conn.SendBatch(ctx, read).Close(); err != nil {
		return fmt.Errorf("lock the ledger: %w", err)
	}
	l.sortDeliveries()
	if err := change(l); err != nil {
		return err
	}
	if err := commit(ctx, conn, l.writes()); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

func (l *Ledger) scanEvent(row pgx.Row) error {
	var e Event
	err := row.Scan(e.fields()...)
	l.shareEvent(&e)
	return err
}

func (l *Ledger) shareEvent(e *Event) *Event {
	if l.events[e.Key] == nil {
		l.events[e.Key] = e
	}
	return l.events[e.Key]
}

func (l *Ledger) scanDelivery(row pgx.Row) error {
	var (
		e        Event
		d        Delivery
		o        Operation
		r        Resource
		g        Gate
		notAfter [][16]byte
	)
	p := &d.Plan
	err := row.Scan(append(e.fields(),
		&p.Route, &p.Destination, (*nullHash)(&p.Operation), (*nullHash)(&p.Resource), (*nullText)(&p.Version), (*nullHash)(&p.State),
		&notAfter, &p.Shaped, &d.MayBatch, &p.OperationName, &p.ResourceName,
		(*string)(&d.Status), &d.Code, &d.Detail, &d.Attempts, &d.SpentAttempts, &d.SpentTime,
		(*nullTime)(&d.NextAt), &d.ChangedAt, (*nullText)(&d.Related), (*string)(&d.Stage), (*nullTime)(&d.DueAt),
		(*nullHash)(&d.WaitsFor), (*nullTime)(&d.AdmittedAt),
		&o.Generation, (*string)(&o.Outcome), &o.Fence, (*nullText)(&o.Owner.Key), (*nullText)(&o.Owner.Route),
		(*nullTime)(&o.ClaimedAt), (*nullTime)(&o.LeaseUntil), (*nullTime)(&o.DoubtSince), (*nullTime)(&o.DoubtUntil), &o.Attended,
		(*nullText)(&r.Version), (*nullHash)(&r.State), (*nullText)(&r.SetBy), (*nullHash)(&r.HeldBy), (*nullText)(&r.Holder), &r.HolderInFlight,
		&g.Paused, &g.Failures, (*nullTime)(&g.ProbeAt), &g.Ramp, (*nullTime)(&g.SlotAt))...)
	if err != nil {
		return err
	}
	p.NotAfter = column(notAfter, func(h [16]byte) event.Hash { return h })
	o.ID, r.ID, g.Destination = p.Operation, p.Resource, p.Destination
	d.Event, d.Gate, d.loaded = l.shareEvent(&e), l.gates.share(g.Destination, g), d.Standing
	if !o.ID.IsZero() {
		d.Operation = l.operations.share(o.ID, o)
	}
	if !r.ID.IsZero() {
		d.Resource = l.resources.share(r.ID, r)
	}
	l.deliveries[e.Key] = append(l.deliveries[e.Key], &d)
	return nil
}
