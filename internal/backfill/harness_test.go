package backfill

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/time/rate"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/backfill/standin"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/ingress"
	"github.com/hookwell/hookwell/internal/postgres/pgtest"
	"github.com/hookwell/hookwell/internal/provider"
	"github.com/hookwell/hookwell/internal/route"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const day = 24 * time.Hour

// start is when the tests' runs happen, unless they say otherwise.
var start = time.Now().Truncate(time.Second)

func ago(d time.Duration) time.Time { return start.Add(-d) }

// world is a worker's engine for the source "shop", on a database of its own.
type world struct {
	*Engine
	t    *testing.T
	conn *pgx.Conn
	// waits are those that the last run was asked for.
	waits []time.Duration
	// told is all that the log and Temporal were given.
	told bytes.Buffer
}

// load takes the settings of the source "shop" in YAML's flow style. The file "token" holds the stand-ins' own.
func load(t *testing.T, store *db.Store, source string) (*Setup, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"token": standin.Token + "\r\n", "whsec": "whsec_abc"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	cfg, err := config.Parse(filepath.Join(dir, "hookwell.yaml"), []byte("sources:\n  shop: {"+source+"}\n"))
	if err != nil {
		return nil, err
	}
	rules, err := route.New(cfg)
	if err != nil {
		return nil, err
	}
	return NewSetup(cfg, rules, store)
}

// newWorld switches backfill on at began.
func newWorld(t *testing.T, began time.Time, source string) *world {
	store, url := pgtest.Store(t, 2)
	w := &world{t: t}
	w.Engine = NewEngine(store, slog.New(slog.NewTextHandler(&w.told, nil)))
	var err error
	w.conn, err = pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() {
		_ = w.conn.Close(context.WithoutCancel(t.Context()))
		if told := w.told.String(); strings.Contains(told, standin.Private) || strings.Contains(told, standin.Token) {
			t.Errorf("a reply's text or the token got out:\n%s", told)
		}
	})
	w.configure(source)
	_, err = w.Begin(t.Context(), began)
	must(t, err)
	return w
}

func (w *world) configure(source string) {
	setup, err := load(w.t, w.store, source)
	must(w.t, err)
	for _, f := range setup.feeds {
		if g, ok := f.feed.(*githubDeliveries); ok {
			g.asks.SetLimit(rate.Inf)
		}
	}
	w.Use(setup)
}

func (w *world) plan(job Job, now time.Time) []Pass {
	job.Source, w.waits = "shop", nil
	passes, err := w.Plan(w.t.Context(), job, now)
	must(w.t, err)
	return passes
}

// run does what the workflow does, less the waiting, and returns the last feed's report.
func (w *world) run(job Job, now time.Time) (report Report) {
	for _, pass := range w.plan(job, now) {
		if w.steps(w.Scan, &pass) {
			w.steps(w.Mend, &pass)
		}
		report = pass.Report
	}
	return report
}

func (w *world) steps(step func(context.Context, *Pass) (bool, error), p *Pass) (completed bool) {
	for {
		done, err := step(w.t.Context(), p)
		must(w.t, json.NewEncoder(&w.told).Encode([]any{p, err}))
		failure, _ := errors.AsType[*StepError](err)
		switch {
		case failure == nil:
			if must(w.t, err); done {
				return true
			}
		case failure.Wait == 0:
			p.Error = failure.Message
			return false
		default:
			w.waits = append(w.waits, failure.Wait)
		}
	}
}

// receive stores webhooks as the door would. It is safe on any goroutine.
func (w *world) receive(account string, ids ...string) {
	var accepted provider.Accepted
	for _, id := range ids {
		accepted.Events = append(accepted.Events, provider.Event{ID: id, Type: "any", Body: []byte("{}")})
	}
	if err := w.store.Accept(w.t.Context(), ingress.Arrivals("shop", account, db.OriginWebhook, accepted)); err != nil {
		w.t.Error(err)
	}
}

func (w *world) column(query string) []string {
	rows, _ := w.conn.Query(w.t.Context(), query)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(w.t, err)
	return values
}

func (w *world) fetched() []string {
	return w.column(`SELECT id FROM hookwell.events WHERE origin = 'fetched' ORDER BY seq`)
}

func (w *world) wantCursor(want time.Time) {
	w.t.Helper()
	var got time.Time
	must(w.t, w.conn.QueryRow(w.t.Context(), `SELECT covered_until FROM hookwell.backfill_feeds WHERE account = $1`, event.DefaultAccount).Scan(&got))
	if !got.Equal(want) {
		w.t.Errorf("the cursor is %v from the start, want %v", got.Sub(start), want.Sub(start))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantList[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
