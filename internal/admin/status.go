package admin

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/event"
)

// Status is how the gateway stands.
type Status struct {
	Sources      []SourceStatus      `json:"sources"`
	Destinations []DestinationStatus `json:"destinations"`
	Quarantined  int64               `json:"quarantined" jsonschema:"Events, of all sources."`
}

// SourceStatus is about one source.
type SourceStatus struct {
	Name           string    `json:"name"`
	Configured     bool      `json:"configured" jsonschema:"False for one that was removed and left unrouted events."`
	LastEvent      time.Time `json:"last_event,omitzero"`
	Unrouted       int64     `json:"unrouted" jsonschema:"Events that are stored and not yet routed."`
	OldestUnrouted time.Time `json:"oldest_unrouted,omitzero"`
}

// DestinationStatus counts one destination's unfinished deliveries.
type DestinationStatus struct {
	Name          string    `json:"name"`
	Configured    bool      `json:"configured" jsonschema:"False for one that was removed and left unfinished work."`
	Paused        bool      `json:"paused"`
	Breaker       Breaker   `json:"breaker" jsonschema:"closed, open or recovering."`
	Pending       int64     `json:"pending"`
	Processing    int64     `json:"processing"`
	Retry         int64     `json:"retry"`
	Unknown       int64     `json:"unknown"`
	Dead          int64     `json:"dead"`
	Failed        int64     `json:"failed"`
	OldestPending time.Time `json:"oldest_pending,omitzero" jsonschema:"When the longest wait began. A replayed event waits from its replay."`
	OldestRetry   time.Time `json:"oldest_retry,omitzero" jsonschema:"When the oldest event that is being retried was received."`
}

// Backlog counts the deliveries that will move on without a person.
func (d DestinationStatus) Backlog() int64 { return d.Pending + d.Processing + d.Retry }

// Breaker is the state of a destination's breaker.
type Breaker string

// The states.
const (
	BreakerClosed     Breaker = "closed"
	BreakerOpen       Breaker = "open"
	BreakerRecovering Breaker = "recovering"
)

// Status reads the figures. It is for any caller, the zero one included, and quotes no sender.
func (s *Service) Status(ctx context.Context, _ Caller, _ None) (Status, error) {
	cfg := s.Config()
	figures, err := s.store.Figures(ctx, slices.Collect(maps.Keys(cfg.Sources)))
	return Status{Sources: sourceStatuses(figures), Destinations: destinationStatuses(cfg, figures), Quarantined: figures.Quarantined}, err
}

func sourceStatuses(figures db.Figures) []SourceStatus {
	sources := map[string]SourceStatus{}
	for _, f := range figures.Sources {
		sources[f.Source] = SourceStatus{Name: f.Source, Configured: true, LastEvent: time.Time(f.Last).UTC()}
	}
	for _, f := range figures.Unrouted {
		s := sources[f.Source]
		s.Name, s.Unrouted, s.OldestUnrouted = f.Source, f.Count, f.First.UTC()
		if f.Last.After(s.LastEvent) {
			s.LastEvent = f.Last.UTC()
		}
		sources[f.Source] = s
	}
	return byName(sources)
}

func destinationStatuses(cfg *config.Config, figures db.Figures) []DestinationStatus {
	destinations := map[string]DestinationStatus{}
	for name := range cfg.Destinations {
		destinations[name] = DestinationStatus{Name: name, Configured: true, Breaker: BreakerClosed}
	}
	for _, f := range figures.Unfinished {
		d := destinations[f.Destination]
		d.Name, d.Breaker = f.Destination, BreakerClosed
		switch f.Status {
		case event.Pending:
			d.Pending, d.OldestPending = f.Count, time.Time(f.PendingSince).UTC()
		case event.Processing:
			d.Processing = f.Count
		case event.Retry:
			d.Retry, d.OldestRetry = f.Count, f.ReceivedAt.UTC()
		case event.Unknown:
			d.Unknown = f.Count
		case event.Dead:
			d.Dead = f.Count
		case event.Failed:
			d.Failed = f.Count
		default:
			continue
		}
		destinations[f.Destination] = d
	}
	for _, gate := range figures.Gates {
		if d, ok := destinations[gate.Destination]; ok {
			if d.Paused = gate.Paused; gate.Open {
				d.Breaker = BreakerOpen
			} else if gate.Recovering {
				d.Breaker = BreakerRecovering
			}
			destinations[gate.Destination] = d
		}
	}
	return byName(destinations)
}

func byName[T any](named map[string]T) []T {
	return convert(slices.Sorted(maps.Keys(named)), func(name string) T { return named[name] })
}
