package delivery

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
)

// compareVersions is 0, a tie, unless both have a version.
func compareVersions(a, b string) int {
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	if !okX || !okY {
		return 0
	}
	return x.Cmp(y)
}

// ties reports whether versions cannot put this delivery after what another event told the resource.
func (d entry) ties() bool { return d.Resource != nil && d.tiesWith(d.Resource.Mark) }

func (d entry) tiesWith(m db.Mark) bool {
	return m.SetBy != "" && m.SetBy != d.Event.Key && compareVersions(d.Plan.Version, m.Version) == 0
}

// staleness says why the resource has moved past this delivery, or is empty if it has not.
func (d entry) staleness() string {
	if d.Resource == nil {
		return ""
	}
	return d.stalenessAfter(d.Resource.Mark)
}

func (d entry) stalenessAfter(m db.Mark) string {
	switch p := d.Plan; {
	case compareVersions(p.Version, m.Version) < 0:
		return codeOlderVersion
	case d.tiesWith(m) && !m.State.IsZero() && m.State != p.State &&
		(slices.Contains(p.NotAfter, m.State) || slices.Contains(p.NotAfter, db.AnyState)):
		return codeForbidden
	}
	return ""
}

// markResource notes what the resource has been told. Evidence that comes late never moves it backwards,
// and an event that was quarantined while it was being sent leaves no mark.
func (d entry) markResource() {
	r := d.Resource
	if r == nil {
		return
	}
	mark, stale := d.newestSent(), d.staleness() != ""
	if r.HeldBy == d.Operation.ID || !stale {
		if d.stalenessAfter(r.Heard) != "" {
			r.Displaced = r.Heard.SetBy
		} else if r.Displaced == d.Event.Key {
			r.Displaced = ""
		}
		r.Heard = updated(r.Heard, mark)
	}
	if !stale && d.Event.Routing != db.RoutingQuarantined {
		r.Mark = updated(r.Mark, mark)
	}
}

// updated keeps the version or state that a route of the resource does not give.
func updated(old, next db.Mark) db.Mark {
	return db.Mark{Version: cmp.Or(next.Version, old.Version), State: cmp.Or(next.State, old.State), SetBy: next.SetBy}
}

// newestSent is the delivery's own mark, unless a newer event of its operation was sent and may have had the effect.
func (d entry) newestSent() db.Mark {
	if r := d.Resource; r.HeldBy == d.Operation.ID && compareVersions(r.Sent.Version, d.Plan.Version) > 0 {
		return r.Sent
	}
	return db.Mark{Version: d.Plan.Version, State: d.Plan.State, SetBy: d.Event.Key}
}

func (d entry) resourceBusy() bool {
	return d.Resource != nil && !d.Resource.HeldBy.IsZero() && d.Resource.HeldBy != d.Operation.ID
}

func (d entry) holdResource() {
	if r := d.Resource; r != nil {
		r.Sent = d.newestSent()
		r.HeldBy, r.Holder, r.HolderInFlight = d.Operation.ID, d.Event.Key, true
	}
}

func (d entry) releaseResource() {
	if r := d.Resource; r != nil && r.HeldBy == d.Operation.ID {
		r.HeldBy, r.Sent = event.Hash{}, db.Mark{}
	}
}
