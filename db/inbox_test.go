package db_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *db.Store {
	t.Parallel()
	store, _ := pgtest.Store(t, 8)
	return store
}

func arrival(account, id, body string) *db.Arrival {
	return &db.Arrival{
		Event: db.Event{
			Key: event.NewKey("s", account, id), Source: "s", Account: account, ID: id, Digest: event.Digest("", []byte(body)),
			Origin: db.OriginWebhook, Routing: db.RoutingNew,
		},
		Payload: db.Payload{Headers: "{}", Body: []byte(body)},
	}
}

func arrivals(account string, n int, body string) []*db.Arrival {
	all := make([]*db.Arrival, n)
	for i := range all {
		all[i] = arrival(account, fmt.Sprint(i), body)
	}
	return all
}

func toDestination(e db.Event, _ db.Payload) db.Routed {
	return db.Routed{Routing: db.RoutingRouted, Plans: []db.Plan{{Route: "r", Destination: "d", Operation: event.NewHash(string(e.Key))}}}
}

func TestMigrationsRunOnceFromManyProcesses(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	store, err := db.Open(url, 1)
	must(t, err)
	defer store.Close()
	if err := store.CheckSchema(t.Context()); !errors.Is(err, db.ErrNotMigrated) {
		t.Fatalf("an empty database gives %v", err)
	}
	var racing sync.WaitGroup
	for range 3 {
		racing.Go(func() {
			if err := db.Migrate(t.Context(), url); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	must(t, store.CheckSchema(t.Context()))
}

func TestTheFirstCopyStandsAndKeepsItsOwnBytes(t *testing.T) {
	store := newStore(t)
	group := []*db.Arrival{arrival("a", "2", "\x00\xff"), arrival("a", "1", ""), arrival("a", "2", "other"), arrival("a", "2", "\x00\xff"), arrival("b", "2", "b's")}
	must(t, store.Accept(t.Context(), group))
	for i, want := range []db.Receipt{db.ReceiptNew, db.ReceiptNew, db.ReceiptConflict, db.ReceiptDuplicate, db.ReceiptNew} {
		if group[i].Receipt != want {
			t.Errorf("arrival %d is %s, want %s", i, group[i].Receipt, want)
		}
	}
	want := map[event.Key]string{"s/a/1": "", "s/a/2": "\x00\xff", "s/b/2": "b's"}
	routed, err := store.RouteNew(t.Context(), &db.RoutePass{Sources: []string{"s"}, MaxEvents: 10, MaxBytes: 100}, func(e db.Event, p db.Payload) db.Routed {
		if p.Body == nil || string(p.Body) != want[e.Key] {
			t.Errorf("%s has %q, want %q", e.Key, p.Body, want[e.Key])
		}
		return toDestination(e, p)
	})
	if err != nil || len(routed) != len(want) {
		t.Fatalf("routed %d events: %v", len(routed), err)
	}
}

func TestOverlappingGroupsDoNotDeadlock(t *testing.T) {
	store := newStore(t)
	var racing sync.WaitGroup
	groups := make([][]*db.Arrival, 6)
	for i := range groups {
		if groups[i] = arrivals("a", 200, "{}"); i%2 == 0 {
			slices.Reverse(groups[i])
		}
		racing.Go(func() {
			if err := store.Accept(t.Context(), groups[i]); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	if fresh := slices.DeleteFunc(slices.Concat(groups...), func(a *db.Arrival) bool { return a.Receipt != db.ReceiptNew }); len(fresh) != 200 {
		t.Errorf("%d arrivals were new, want 200", len(fresh))
	}
}

func TestAFloodDelaysNoOtherTenant(t *testing.T) {
	store := newStore(t)
	must(t, store.Accept(t.Context(), arrivals("flood", 300, strings.Repeat("x", 1000))))
	quiet := []string{"a", "b", "x", "y", "z"}
	for _, account := range quiet {
		must(t, store.Accept(t.Context(), arrivals(account, 1, strings.Repeat("x", 1000))))
	}
	// Both bounds are far below the number of tenants, so each gets its turn only if the round goes on.
	served := map[string]int{}
	expectServed := func(step string) {
		for _, account := range quiet {
			if served[account] != 1 {
				t.Fatalf("%s served %v", step, served)
			}
		}
		clear(served)
	}
	pass := &db.RoutePass{Sources: []string{"s"}, MaxEvents: 50, MaxBytes: 1500}
	for range 3 {
		routed, err := store.RouteNew(t.Context(), pass, toDestination)
		must(t, err)
		for _, e := range routed {
			served[e.Account]++
		}
	}
	expectServed("routing")

	_, err := store.RouteNew(t.Context(), &db.RoutePass{Sources: []string{"s"}, MaxEvents: 500, MaxBytes: 1 << 20}, toDestination)
	must(t, err)
	var after string
	for range 3 {
		admitted, _, err := store.Admit(t.Context(), []string{"d"}, 2, func(db.Backlog) db.Grant { return db.Grant{Room: 2, After: &after} })
		must(t, err)
		for _, a := range admitted {
			served[a.Account]++
		}
	}
	expectServed("admission")
}

func TestEventsOfOneCommitKeepTheirOrderOfArrival(t *testing.T) {
	store := newStore(t)
	must(t, store.Accept(t.Context(), []*db.Arrival{arrival("a", "m", "1"), arrival("a", "z", "2"), arrival("a", "b", "3")}))

	newestFirst, err := store.Search(t.Context(), db.Filter{}, db.Position{}, 3)
	must(t, err)
	if got := newestFirst[2].ID + newestFirst[1].ID + newestFirst[0].ID; got != "mzb" {
		t.Errorf("by their times they came as %s, want mzb", got)
	}
}
