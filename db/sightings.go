package db

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// Kinds of sighting.
const (
	SightingRejection = "rejection"
	SightingSecret    = "secret"
)

// Subject is what is counted: a reason for refusal or a secret's ID, at one account of a source.
type Subject struct {
	Kind, Source, Account, Name string
}

// Sighting is how often a subject has been seen.
type Sighting struct {
	Subject
	Count           int64
	FirstAt, LastAt time.Time
	Detail          string
}

// AddSightings adds a receiver's counts to the totals.
func (s *Store) AddSightings(ctx context.Context, sightings []Sighting) error {
	slices.SortFunc(sightings, func(a, b Sighting) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Name, b.Name))
	})
	batch := newBatch()
	for _, n := range sightings {
		batch.Queue(`
			INSERT INTO hookwell.sightings AS s (kind, source, account, name, count, first_at, last_at, detail) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (kind, source, account, name) DO UPDATE SET count = s.count + $5, last_at = greatest(s.last_at, $7), detail = $8`,
			n.Kind, n.Source, n.Account, n.Name, n.Count, n.FirstAt, n.LastAt, n.Detail)
	}
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("store sightings: %w", err)
	}
	return nil
}

// Sightings returns the totals of one kind, the latest first.
func (s *Store) Sightings(ctx context.Context, kind string) ([]Sighting, error) {
	return selectAll[Sighting](ctx, s, "read sightings", `
		SELECT kind, source, account, name, count, first_at, last_at, detail FROM hookwell.sightings WHERE kind = $1 ORDER BY last_at DESC`, kind)
}
