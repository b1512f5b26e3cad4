package delivery_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/delivery"
)

func TestASlowReplyTakesOnePlaceAndDelaysNoOther(t *testing.T) {
	b := newBed(t, httpTo("idempotent: true, timeout: 1m", ""))
	const events, width = 20, 4
	slow := make(chan struct{})
	var atOnce atomic.Int64
	b.answer(func(_ http.ResponseWriter, r *http.Request) {
		defer atOnce.Add(-1)
		if atOnce.Add(1) > width {
			t.Error("more were sent at once than the width")
		}
		if r.Header.Get("Hookwell-Event-Id") == "e0" {
			select {
			case <-slow:
			case <-t.Context().Done():
			}
		}
	})
	refs := b.receiveMany("e", events)
	b.admit(false)
	done := make(chan error, 1)
	go func() {
		_, err := b.engine.Advance(t.Context(), width, refs...)
		done <- err
	}()

	b.await("the others to be recorded", func() bool { return b.count(`hookwell.deliveries WHERE status = 'delivered'`) == events-1 })
	close(slow)
	b.must(<-done)
	b.expectValue(`SELECT string_agg(DISTINCT status, ' ') FROM hookwell.deliveries`, "delivered")
	b.expectPosts(events)
}

func TestABatchIsSizedToItsDestinationAndDoesNotWaitForAStraggler(t *testing.T) {
	for _, c := range []struct{ concurrency, unclaimed, inFlight, want int }{
		{0, 0, 0, delivery.BatchSize},
		{0, 0, 384, 0},
		{0, 2 * delivery.BatchSize, 0, 0},
		{4, 0, 0, 24},
		{4, 0, 1, 24},
		{4, 0, 4, 0},
		{4, 1, 0, 0},
	} {
		backlog := db.Backlog{Lane: db.Lane{Batch: true}, Unclaimed: c.unclaimed, InFlight: c.inFlight}
		if got := delivery.Room(backlog, config.Destination{Concurrency: c.concurrency}); got != c.want {
			t.Errorf("%+v: there is room for %d", c, got)
		}
	}
}
