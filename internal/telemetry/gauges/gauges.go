// Package gauges exports the admin service's status figures, which are the whole fleet's, as metrics.
// It is apart from package telemetry because the stages that the service is built on import that one.
package gauges

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/admin"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/telemetry"
	"github.com/hookwell/hookwell/internal/wait"
)

const (
	// readTimeout leaves a scrape time to answer without the figures. Prometheus waits ten seconds.
	readTimeout = 4 * time.Second
	// memory keeps a flood of scrapes, which need no token, away from the database.
	memory = 250 * time.Millisecond
	// sampleInterval puts a reading in every minute of the console's chart.
	sampleInterval = 20 * time.Second
)

var (
	databaseUp  = describe("database_up", "1 if the figures could be read. At 0 the gauges that come from them are absent.")
	quarantined = describe("quarantined_events", "Events that are set aside.")

	lastEvent      = describe("source_last_event_timestamp_seconds", "When a source's latest event came, or 0 if none has.", "source")
	silence        = describe("source_silence_seconds", "Time since a source's latest event or, if it has none, since this receiver started.", "source")
	expectEvery    = describe("source_expect_every_seconds", "A source's expect_every, where it is set.", "source")
	unrouted       = describe("unrouted_events", "Events that are stored and not yet routed.", "source")
	oldestUnrouted = describe("oldest_unrouted_age_seconds", "How long the oldest unrouted event has waited.", "source")

	unfinished    = describe("unfinished_deliveries", "Deliveries by status. The backlog is pending, processing and retry.", "destination", "status")
	oldestPending = describe("oldest_pending_age_seconds", "How long the oldest pending delivery has waited.", "destination")
	oldestRetry   = describe("oldest_retry_age_seconds", "The age of the oldest event that waits for a retry.", "destination")
	breakerOpen   = describe("breaker_open", "1 while a destination's breaker holds its work.", "destination")
	paused        = describe("destination_paused", "1 while an operator holds a destination's work.", "destination")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("hookwell_"+name, help, labels, nil)
}

// Collector reads the figures when it is scraped.
type Collector struct {
	service *admin.Service
	started time.Time

	mu     sync.Mutex
	readAt time.Time
	status admin.Status
	err    error
}

// New reads nothing yet.
func New(service *admin.Service) *Collector { return &Collector{service: service, started: time.Now()} }

func (c *Collector) read(ctx context.Context) (admin.Status, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) > memory {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		c.status, c.err = c.service.Status(ctx, admin.Caller{}, admin.None{})
		c.readAt = time.Now()
	}
	return c.status, c.err
}

// Sample tallies each destination's oldest pending delivery until ctx ends, whether or not anything scrapes.
func (c *Collector) Sample(ctx context.Context) {
	for {
		status, _ := c.read(ctx) // without figures the chart has a gap
		for _, d := range status.Destinations {
			if d.Pending > 0 {
				telemetry.Tally(db.MeasureOldest, d.Name, int64(age(d.OldestPending)))
			}
		}
		if !wait.For(ctx, sampleInterval) {
			return
		}
	}
}

// Describe implements prometheus.Collector. It names nothing, since the gauges come and go with the database.
func (*Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	status, err := c.read(context.Background())
	if set(databaseUp, flag(err == nil)); err != nil {
		return
	}
	set(quarantined, float64(status.Quarantined))
	for _, s := range status.Sources {
		heard := s.LastEvent
		if heard.IsZero() {
			heard = c.started
		}
		set(lastEvent, float64(max(s.LastEvent.Unix(), 0)), s.Name)
		set(silence, age(heard), s.Name)
		set(unrouted, float64(s.Unrouted), s.Name)
		set(oldestUnrouted, age(s.OldestUnrouted), s.Name)
		if expected := c.service.Config().Sources[s.Name].ExpectEvery; expected > 0 {
			set(expectEvery, expected.Std().Seconds(), s.Name)
		}
	}
	for _, d := range status.Destinations {
		for status, count := range map[event.Status]int64{
			event.Pending: d.Pending, event.Processing: d.Processing, event.Retry: d.Retry, event.Unknown: d.Unknown, event.Dead: d.Dead, event.Failed: d.Failed,
		} {
			set(unfinished, float64(count), d.Name, string(status))
		}
		set(oldestPending, age(d.OldestPending), d.Name)
		set(oldestRetry, age(d.OldestRetry), d.Name)
		set(breakerOpen, flag(d.Breaker == admin.BreakerOpen), d.Name)
		set(paused, flag(d.Paused), d.Name)
	}
}

// age is in seconds, and zero where there is nothing to be old.
func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since).Seconds(), 0)
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
