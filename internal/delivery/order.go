package delivery

import (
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
func (d entry) ties() bool {
	r := d.Resource
	return r != nil && r.SetBy != "" && r.SetBy != d.Event.Key && compareVersions(d.Plan.Version, r.Version) == 0
}

// staleness says why the resource has moved past this delivery, or is empty if it has not.
func (d entry) staleness() string {
	r, p := d.Resource, d.Plan
	switch {
	case r == nil:
		return ""
	case compareVersions(p.Version, r.Version) < 0:
		return codeOlderVersion
	case d.ties() && !r.State.IsZero() && r.State != p.State &&
		(slices.Contains(p.NotAfter, r.State) || slices.Contains(p.NotAfter, db.AnyState)):
		return codeForbidden
	}
	return ""
}

// markResource notes what the resource has been told. Evidence that comes late never moves it backwards,
// and an event that was quarantined while it was being sent leaves no mark.
func (d entry) markResource() {
	r := d.Resource
	if r == nil || d.staleness() != "" || d.Event.Routing == db.RoutingQuarantined {
		return
	}
	mark := d.newestSent()
	r.SetBy = mark.SetBy
	if mark.Version != "" {
		r.Version = mark.Version
	}
	if !mark.State.IsZero() {
		r.State = mark.State
	}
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
