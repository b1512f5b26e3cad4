package delivery

import (
	"context"

	"github.com/hookwell/hookwell/db"
)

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
		firsts := map[*db.Resource]*db.Delivery{}
		for _, a := range admitted {
			d := entry{ledger.Delivery(a.Ref), ledger}
			if !a.Behind || d.Delivery == nil || !d.InLine() || !d.behindOthers() || d.staleness() != "" || d.Operation.Outcome != db.OutcomeOpen {
				rest = append(rest, a)
				continue
			}
			d.waitInInbox(codeResourceBusy, d.Resource.ID, d.Ahead[0])
			if first := firsts[d.Resource]; first == nil || d.Event.ReceivedAt.Before(first.Event.ReceivedAt) {
				firsts[d.Resource] = d.Delivery
			}
		}
		for _, d := range firsts {
			ledger.ParkBehind(d)
		}
		return nil
	})
	if err != nil {
		return admitted, err
	}
	return rest, nil
}
