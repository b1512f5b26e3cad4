package delivery

import (
	"cmp"
	"context"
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
	if r == nil {
		return
	}
	mark, stale := d.newestSent(), d.staleness() != ""
	if r.HeldBy == d.Operation.ID || !stale {
		r.Heard = cmp.Or(mark.Version, r.Heard)
	}
	if stale || d.Event.Routing == db.RoutingQuarantined {
		return
	}
	r.SetBy, r.Version = mark.SetBy, cmp.Or(mark.Version, r.Version)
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

// behindOthers keeps a resource's events in their order of arrival. The operation that holds it goes on, since the others wait for that.
func (d entry) behindOthers() bool { return len(d.Ahead) > 0 && d.Resource.HeldBy != d.Operation.ID }

// HoldBack returns to the inbox those of the admitted that are far back in a resource's line, and gives the others.
// Their workflows would only wait, in places that other resources need.
func HoldBack(ctx context.Context, store db.Changer, admitted []db.Admitted) ([]db.Admitted, error) {
	var scope db.Scope
	for _, a := range admitted {
		if a.Behind {
			scope.Keys = append(scope.Keys, a.Key)
		}
	}
	if len(scope.Keys) == 0 {
		return admitted, nil
	}
	var rest []db.Admitted
	err := store.Change(ctx, scope, func(ledger *db.Ledger) error {
		for _, a := range admitted {
			d := entry{ledger.Delivery(a.Ref), ledger}
			if !a.Behind || d.Delivery == nil || !d.InLine() || !d.behindOthers() || d.staleness() != "" || d.Operation.Outcome != db.OutcomeOpen {
				rest = append(rest, a)
				continue
			}
			d.waitInInbox(codeResourceBusy, d.Resource.ID, d.Ahead[0])
		}
		return nil
	})
	if err != nil {
		return admitted, err
	}
	return rest, nil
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
