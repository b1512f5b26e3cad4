package db

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookwell/hookwell/internal/event"
)

// Filter selects events. A zero field selects all.
type Filter struct {
	Key                     event.Key
	Source, Account, Secret string
	// Type may hold *, which stands for any text.
	Type string
	// With Destination, Status is that of the event's deliveries to it.
	Status      event.Status
	Destination string
	Ref         event.Hash
	// Since is inclusive and Until is not.
	Since, Until time.Time
}

// Position is an event's place in the order of a search, which is newest first. The zero Position is the start.
type Position struct {
	ReceivedAt time.Time
	Seq        int64
}

// Position is where a search goes on from, after this event.
func (e *Event) Position() Position { return Position{e.ReceivedAt, e.Seq} }

// Search returns the next limit events that match, with their deliveries.
func (s *Store) Search(ctx context.Context, filter Filter, after Position, limit int) ([]*Record, error) {
	var records []*Record
	err := s.withConn(ctx, func(conn *pgx.Conn) (err error) {
		records, err = search(ctx, conn, filter, after, limit)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("search events: %w", err)
	}
	return records, nil
}

// search leaves its snapshot open, for the caller to read more from.
func search(ctx context.Context, conn *pgx.Conn, filter Filter, after Position, limit int) ([]*Record, error) {
	var records []*Record
	q := &searchQuery{Filter: filter, after: after, limit: strconv.Itoa(limit)}
	batch := newBatch(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`, preferIndexOrder)
	statement := q.statement()
	eachRow(batch.Queue(statement, q.args...), func(row pgx.Row) error {
		r := &Record{}
		records = append(records, r)
		return row.Scan(r.fields()...)
	})
	if err := conn.SendBatch(ctx, batch).Close(); err != nil || len(records) == 0 {
		return nil, err
	}
	ledger, err := readLedger(ctx, conn, column(records, func(r *Record) event.Key { return r.Key }))
	for _, r := range records {
		r.Deliveries = ledger.Deliveries(r.Key)
	}
	return records, err
}

const preferIndexOrder = `SET LOCAL enable_sort = off`

// searchQuery writes one search. It chooses the index itself, since the planner takes a value that is common
// for one that is recent, and would walk the whole inbox back to a secret that was retired last year.
type searchQuery struct {
	Filter
	after Position
	limit string
	args  []any
}

// walk is a way through the inbox, newest first: an index on (column, received_at), once for each of values.
type walk struct {
	// from calls the indexed table i, and the event e.
	from, column, partial, values string
}

const (
	viaEvents     = `hookwell.events i JOIN hookwell.events e USING (seq)`
	viaDeliveries = `hookwell.deliveries i JOIN hookwell.events e ON e.seq = i.event`
	viaRefs       = `hookwell.refs i JOIN hookwell.events e ON e.seq = i.event`
	isRouted      = `i.routing <> 'new'`
	isUnfinished  = `i.status IN ('pending', 'processing', 'retry', 'unknown', 'quarantined', 'dead', 'failed')`
)

func (q *searchQuery) arg(value any, sqlType string) string {
	q.args = append(q.args, value)
	return "$" + strconv.Itoa(len(q.args)) + "::" + sqlType
}

func (q *searchQuery) text(value string) string { return q.arg(value, "text") }

func (q *searchQuery) statement() string {
	const columns = `SELECT ` + eventColumns + ` FROM `
	match := q.conditions()
	if q.Key != "" {
		return columns + `(SELECT * FROM hookwell.events WHERE key = ` + q.text(string(q.Key)) + ` OFFSET 0) e WHERE ` + match + q.window("e")
	}
	w := q.walk()
	if w.column == "" {
		return columns + `hookwell.events e WHERE ` + match + q.window("e") + ` ORDER BY received_at DESC, seq DESC LIMIT ` + q.limit
	}
	// Unlike =, ANY keeps the column in the sort order, which then only its own index can give.
	order := `i.` + w.column + ` DESC, i.received_at DESC, e.seq DESC`
	found := `SELECT found.* FROM (` + w.values + `) v (value), LATERAL (
		SELECT DISTINCT ON (i.` + w.column + `, i.received_at, e.seq) e.* FROM ` + w.from + `
		WHERE i.` + w.column + ` = ANY (ARRAY[v.value]) AND ` + w.partial + ` AND ` + match + q.window("i") + `
		ORDER BY ` + order + ` LIMIT ` + q.limit + `) found`
	if q.Ref.IsZero() && q.Destination == "" && (q.Status == "" || q.Status == event.Pending) {
		// Routing adds an event to those indexes.
		found += ` UNION ALL (SELECT * FROM (SELECT * FROM hookwell.events WHERE routing = 'new' OFFSET 0) e
			WHERE ` + match + q.window("e") + ` ORDER BY received_at DESC, seq DESC LIMIT ` + q.limit + `)`
	}
	return `SELECT DISTINCT ON (received_at, seq) ` + eventColumns + ` FROM (` + found + `) e ORDER BY received_at DESC, seq DESC LIMIT ` + q.limit
}

// walk picks the index that is likely to narrow the search most.
func (q *searchQuery) walk() walk {
	one := func(value string) string { return `SELECT ` + q.text(value) }
	switch {
	case !q.Ref.IsZero():
		return walk{viaRefs, "ref", "true", `SELECT ` + q.arg(nullHash(q.Ref), "uuid")}
	case q.Status == event.Ignored, q.Status == event.Quarantined:
		return walk{viaEvents, "routing", `i.routing IN ('ignored', 'quarantined')`, one(string(q.Status))}
	case q.Status != "" && q.Status != event.Processed:
		return walk{viaDeliveries, "status", isUnfinished, one(string(q.Status))}
	case q.Account != "" && q.Account != event.DefaultAccount:
		return walk{viaEvents, "account", isRouted + ` AND i.account <> 'default'`, one(q.Account)}
	case strings.Contains(q.Type, "*"):
		return walk{viaEvents, "type", isRouted, distinct("events", "type", isRouted) + ` AND value LIKE ` + q.typePattern()}
	case q.Type != "":
		return walk{viaEvents, "type", isRouted, one(q.Type)}
	case q.Secret != "":
		return walk{viaEvents, "secret", isRouted, one(q.Secret)}
	case q.Destination != "":
		return walk{viaDeliveries, "destination", "true", one(q.Destination)}
	case q.Source != "":
		return walk{viaEvents, "source", isRouted, one(q.Source)}
	case q.Account != "":
		// The default account has no index, so look only in the sources that have it. "0" follows "/".
		return walk{viaEvents, "source", isRouted, distinct("events", "source", isRouted) + ` AND (
			SELECT key FROM hookwell.events WHERE key > value || '/default/' ORDER BY key LIMIT 1) < value || '/default0'`}
	case q.Status != "":
		return walk{viaDeliveries, "destination", "true", distinct("deliveries", "destination", "true")}
	}
	return walk{}
}

// distinct selects a column's values, as value, by hopping through its index. It ends in a WHERE clause.
func distinct(table, column, partial string) string {
	first := `SELECT i.` + column + ` FROM hookwell.` + table + ` i WHERE ` + partial
	return `WITH RECURSIVE hop (value) AS ((` + first + ` ORDER BY 1 LIMIT 1)
		UNION ALL SELECT (` + first + ` AND i.` + column + ` > value ORDER BY 1 LIMIT 1) FROM hop WHERE value IS NOT NULL)
		SELECT value FROM hop WHERE value IS NOT NULL`
}

func (q *searchQuery) typePattern() string {
	return q.text(strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`, `*`, `%`).Replace(q.Type))
}

// conditions is the whole filter but for time. IS TRUE keeps the planner from walking another index for it.
func (q *searchQuery) conditions() string {
	all := []string{"true"}
	for _, c := range [][2]string{{"source", q.Source}, {"account", q.Account}, {"secret", q.Secret}} {
		if c[1] != "" {
			all = append(all, `e.`+c[0]+` = `+q.text(c[1]))
		}
	}
	if q.Type != "" {
		all = append(all, `e.type LIKE `+q.typePattern())
	}
	if !q.Ref.IsZero() {
		all = append(all, `(SELECT true FROM hookwell.refs WHERE ref = `+q.arg(nullHash(q.Ref), "uuid")+` AND received_at = e.received_at AND event = e.seq)`)
	}
	deliveries := deliveriesOfEvent
	if q.Destination != "" {
		deliveries += ` WHERE d.destination = ` + q.text(q.Destination)
		all = append(all, `(SELECT count(*) `+deliveries+`) > 0`)
	}
	if q.Status != "" {
		all = append(all, q.text(string(q.Status))+` = `+statusOf(q.arg(precedence(), "text[]"), deliveries))
	}
	return `(` + strings.Join(all, " AND ") + `) IS TRUE`
}

const deliveriesOfEvent = `FROM (SELECT * FROM hookwell.deliveries WHERE event = e.seq OFFSET 0) d`

// statusOf is Record.Status in SQL, for the event e. Ranked is a parameter that holds precedence().
func statusOf(ranked, deliveries string) string {
	return `CASE e.routing WHEN 'new' THEN 'pending'
		WHEN 'routed' THEN coalesce((` + ranked + `)[(SELECT min(array_position(` + ranked + `, d.status)) ` + deliveries + `)], 'processed')
		ELSE e.routing END`
}

func precedence() []string {
	return column(event.Statuses(), func(s event.Status) string { return string(s) })
}

func (q *searchQuery) window(table string) (sql string) {
	bound := func(operator string, at time.Time) {
		if !at.IsZero() {
			sql += ` AND ` + table + `.received_at ` + operator + ` ` + q.arg(at, "timestamptz")
		}
	}
	bound(">=", q.Since)
	bound("<", q.Until)
	bound("<=", q.after.ReceivedAt)
	if q.after.Seq != 0 {
		sql += ` AND (e.received_at < ` + q.arg(q.after.ReceivedAt, "timestamptz") + ` OR e.seq < ` + q.arg(q.after.Seq, "bigint") + `) IS TRUE`
	}
	return sql
}
