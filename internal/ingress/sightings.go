package ingress

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookwell/hookwell/db"
)

// sightings counts refusals and uses of secrets in memory, so that a flood of either costs one write a second.
type sightings struct {
	mu     sync.Mutex
	counts map[db.Subject]db.Sighting
}

func (s *sightings) add(seen db.Sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[db.Subject]db.Sighting{}
	}
	if other, ok := s.counts[seen.Subject]; ok {
		if other.LastAt.After(seen.LastAt) {
			seen, other = other, seen
		}
		seen.Count, seen.FirstAt = seen.Count+other.Count, other.FirstAt
	}
	s.counts[seen.Subject] = seen
}

func (s *sightings) note(subject db.Subject, detail string, at time.Time) {
	s.add(db.Sighting{Subject: subject, Count: 1, FirstAt: at, LastAt: at, Detail: detail})
}

// flush keeps what it cannot store for the next time.
func (s *sightings) flush(ctx context.Context, store *db.Store) {
	s.mu.Lock()
	counts := slices.Collect(maps.Values(s.counts))
	clear(s.counts)
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if len(counts) > 0 && store.AddSightings(ctx, counts) != nil {
		for _, seen := range counts {
			s.add(seen)
		}
	}
}
