package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hookwell/hookwell/bench/load"
	"github.com/hookwell/hookwell/e2e/rig"
)

const (
	connections = 64

	smallBody = 2 << 10
	largeBody = 25 << 10
	// megabyte is within every provider's limit.
	megabyte = 1_000_000
)

// turn is one contestant, running, and all that has been sent to it.
type turn struct {
	*scope
	books

	session  *session
	sink     *load.Sink
	address  string
	db       *pgxpool.Pool
	receiver *rig.Process
	// hookwell is nil for a baseline.
	hookwell *rig.Gateway

	sent, acked []string
}

func newTurn(s *session, own *scope, c contestant) *turn {
	sink, err := load.NewSink(own.ctx)
	own.must(err)
	t := &turn{scope: own, books: c.books, session: s, sink: sink}
	c.start(t)
	return t
}

// events makes n requests, at the session's scale.
func (t *turn) events(n, size int) []load.Request {
	return load.GitHub("github", rig.Secret, t.session.scaled(n), size)
}

func (t *turn) send(plan load.Plan, requests []load.Request) load.Run {
	runtime.GC()
	plan.Address = t.address
	run, err := plan.Send(t.ctx, requests)
	t.must(err)
	t.sent, t.acked = append(t.sent, load.IDs(requests)...), append(t.acked, run.Acked()...)
	return run
}

// flood sends as fast as replies come.
func (t *turn) flood(requests []load.Request) load.Run {
	return t.send(load.Plan{Connections: connections}, requests)
}

// checkpoint keeps the writing out of earlier work from falling inside a measurement.
func (t *turn) checkpoint() { t.exec("CHECKPOINT") }

func (t *turn) exec(sql string) {
	_, err := t.db.Exec(t.ctx, sql)
	t.must(err)
}

func (t *turn) count(sql string) (n int) {
	// A plan kept from when the tables were empty would scan them at every poll.
	t.must(t.db.QueryRow(t.ctx, sql, pgx.QueryExecModeSimpleProtocol).Scan(&n))
	return n
}

func (t *turn) column(sql string) []string {
	rows, err := t.db.Query(t.ctx, sql)
	t.must(err)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	t.must(err)
	return values
}

// awaitNone waits until a query counts nothing.
func (t *turn) awaitNone(what, sql string) {
	if !t.drain(func() int { return t.count(sql) }) {
		t.Fatalf("%d events are still %s", t.count(sql), what)
	}
}

func (t *turn) awaitRouted() { t.awaitNone("unrouted", t.unrouted) }

// awaitDelivered waits until every event has reached the sink and is recorded. It spares the database until the sink has all.
func (t *turn) awaitDelivered() {
	if !t.drain(func() int { return len(t.acked) - t.sink.Count() }) {
		t.checkDelivered()
	}
	t.awaitNone("unfinished", t.unfinished)
}

// deliver returns the events a second from the first request to the last record.
func (t *turn) deliver(requests []load.Request) float64 {
	run := t.flood(requests)
	t.awaitDelivered()
	return float64(len(requests)) / time.Since(run.Start).Seconds()
}

func (t *turn) check(place string, found, required, allowed []string) {
	if err := load.Check(found, required, allowed); err != nil {
		t.Fatalf("%s: %w", place, err)
	}
}

// checkStored is for a turn that leaves a backlog. What is recorded as delivered must still have arrived, once.
func (t *turn) checkStored() {
	t.check("in the inbox", t.column(t.stored), t.acked, t.sent)
	recorded := t.column(t.delivered)
	t.check("at the sink", t.sink.Arrivals(), recorded, t.sent)
}

func (t *turn) checkDelivered() {
	t.checkStored()
	t.check("at the sink", t.sink.Arrivals(), t.acked, t.sent)
	t.check("among those recorded as delivered", t.column(t.delivered), t.acked, t.sent)
}

// checkNoneQuarantined keeps a shortcut from being timed in place of the work.
func (t *turn) checkNoneQuarantined() {
	if reasons := t.column(`SELECT DISTINCT source || ': ' || reason FROM hookwell.events WHERE routing = 'quarantined'`); len(reasons) > 0 {
		t.Fatalf("events were quarantined: %q", reasons)
	}
}

// withPeak adds a process's high-water mark of resident memory, in MB, on systems that tell it.
func (f figures) withPeak(name string, p *rig.Process) figures {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())) // Without it, the row is reported as skipped.
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err == nil {
		f[name] = kibibytes * 1024 / 1e6
	}
	return f
}

// timed is how long work takes.
func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// typical is the median milliseconds of five runs, after one to warm up.
func typical(run func() time.Duration) float64 {
	run()
	times := make([]float64, 5)
	for i := range times {
		times[i] = milliseconds(run())
	}
	return median(times)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
