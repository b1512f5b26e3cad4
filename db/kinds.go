package db

import (
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookwell/hookwell/internal/event"
)

// kind is a row of the table kinds. A zero day is the database's today.
type kind struct {
	source, eventType, secret, destination string
	day                                    time.Time
}

// longestDay allows for an event that is set aside on arrival, in a transaction that began before midnight.
const longestDay = 25 * time.Hour

// anySecret stands for the secret of a named account, or the table would grow with the accounts.
const anySecret = event.SecretSeparator

// kinds gathers those of events that are leaving the state new, or that never had it.
type kinds map[kind]bool

func (ks kinds) note(e *Event, plans []Plan) {
	k := kind{source: e.Source, eventType: e.Type, secret: e.Secret, day: e.ReceivedAt.UTC().Truncate(24 * time.Hour)}
	if e.Account != event.DefaultAccount {
		k.secret = anySecret
	}
	if len(plans) == 0 {
		ks[k] = true
	}
	for _, plan := range plans {
		k.destination = plan.Destination
		ks[k] = true
	}
}

const insertKinds = `
INSERT INTO hookwell.kinds (source, type, secret, destination, day)
SELECT * FROM (SELECT source, type, secret, destination, coalesce(day, date_trunc('day', now(), 'UTC')) AS day
	FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[]) AS k (source, type, secret, destination, day)) k
WHERE (SELECT true FROM hookwell.kinds
	WHERE (day, source, type, secret, destination) = (k.day, k.source, k.type, k.secret, k.destination) LIMIT 1) IS NULL`

func (ks kinds) queue(batch *pgx.Batch) {
	if len(ks) == 0 {
		return
	}
	rows := slices.Collect(maps.Keys(ks))
	batch.Queue(insertKinds,
		column(rows, func(k kind) string { return k.source }),
		column(rows, func(k kind) string { return k.eventType }),
		column(rows, func(k kind) string { return k.secret }),
		column(rows, func(k kind) string { return k.destination }),
		column(rows, func(k kind) nullTime { return nullTime(k.day) }))
}

// queueSpan sets q.span to the days on which the filter's values came together, once the batch has run.
// Two values can each be common and never meet, and no index on one of them can tell.
func (q *searchQuery) queueSpan(batch *pgx.Batch) {
	match := q.naming("k")
	if q.Secret != "" {
		match += ` AND (k.secret = '` + anySecret + `' OR ` + q.namesSecret("k") + `)`
	}
	if !q.Since.IsZero() {
		match += ` AND k.day >= ` + q.arg(q.Since.Add(-longestDay), "timestamptz")
	}
	if q.Destination != "" {
		match += ` AND k.destination = ` + q.text(q.Destination)
	}
	span := `SELECT coalesce(min(since), 'epoch'), coalesce(max(until) + ` + q.arg(longestDay, "interval") + `, 'epoch')
		FROM (SELECT source, min(day) AS since, max(day) AS until FROM hookwell.kinds k WHERE ` + match + ` GROUP BY source OFFSET 0) s`
	if q.Account != "" {
		span += ` WHERE ` + hasAccount("s.source", q.text(q.Account))
	}
	batch.Queue(span, q.args...).QueryRow(func(row pgx.Row) error { return row.Scan(&q.span.since, &q.span.until) })
	q.args = nil
}
