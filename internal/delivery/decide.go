package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/telemetry"
)

// RefusalError says why a decision was not applied. It quotes no payload, so it may go into Temporal.
type RefusalError struct{ Reason string }

func (e *RefusalError) Error() string { return e.Reason }

func refuse(format string, args ...any) error { return &RefusalError{fmt.Sprintf(format, args...)} }

// Ruling is a person's decision about an event.
type Ruling struct {
	event.Decision
	Key   event.Key
	Actor string
	// CloseAtRest also lets done and discard close a dead or failed delivery.
	CloseAtRest bool
}

// Decide applies a ruling by compare-and-set, audits it whether or not it applied, and returns the route that it settled.
// The error is a *RefusalError if the ruling does not fit the event as it now stands, or db.ErrNotFound.
func Decide(ctx context.Context, store db.Changer, r Ruling) (route string, err error) {
	var refusal error
	err = telemetry.Counted(store).Change(ctx, db.Scope{Keys: []event.Key{r.Key}, Bare: true}, func(ledger *db.Ledger) error {
		if ledger.Event(r.Key) == nil {
			return fmt.Errorf("event %s: %w", r.Key, db.ErrNotFound)
		}
		var d entry
		if d, refusal = r.subject(ledger); refusal != nil {
			ledger.Audit(db.AuditEntry{Actor: r.Actor, Action: "reconcile refused", Subject: string(r.Key), Reason: r.Reason, Detail: refusal.Error()})
			return nil //nolint:nilerr // the audit entry must commit
		}
		d.audit(r.Actor, "reconcile "+string(r.Verdict), r.Reason)
		d.obey(r.Verdict)
		d.notify()
		route = d.Plan.Route
		return nil
	})
	if err != nil {
		return "", err
	}
	return route, refusal
}

func (r Ruling) check() error {
	switch {
	case !slices.Contains([]event.Verdict{event.VerdictDone, event.VerdictRetry, event.VerdictDiscard}, r.Verdict):
		return refuse(`decision must be "done", "retry" or "discard"`)
	case r.Verdict == event.VerdictRetry && r.Attempt == nil:
		return refuse("retry needs attempt, the number of the attempt in doubt, so that sending it twice acts once")
	}
	return nil
}

// subject finds the one delivery that the ruling is about.
func (r Ruling) subject(ledger *db.Ledger) (entry, error) {
	if err := r.check(); err != nil {
		return entry{}, err
	}
	candidates := r.candidates(ledger, event.Unknown)
	if len(candidates) == 0 && r.CloseAtRest {
		candidates = r.candidates(ledger, event.Dead, event.Failed)
	}
	if len(candidates) == 0 {
		return entry{}, refuse("nothing there waits for a decision: %s", describe(ledger.Deliveries(r.Key)))
	} else if len(candidates) > 1 {
		return entry{}, refuse("several deliveries wait, so name the route: %s", describe(candidates))
	}
	d := entry{candidates[0], ledger}
	switch op := d.Operation; {
	case r.Attempt != nil && *r.Attempt != d.Attempts:
		return d, refuse("that is about attempt %d, and the latest is %d", *r.Attempt, d.Attempts)
	case r.Verdict == event.VerdictRetry && d.Status != event.Unknown:
		return d, refuse("it is %s, not unknown: close it with done or discard or, if it has its payload, use `hookwell replay`", d.Status)
	case op != nil && !d.owns() && (op.Claimed() || op.Attended):
		return d, refuse("%s is working on the same operation: settle that event first", op.Owner.Key)
	}
	return d, nil
}

func (r Ruling) candidates(ledger *db.Ledger, statuses ...event.Status) []*db.Delivery {
	return slices.DeleteFunc(slices.Clone(ledger.Deliveries(r.Key)), func(d *db.Delivery) bool {
		return !slices.Contains(statuses, d.Status) || (r.Route != "" && r.Route != d.Plan.Route)
	})
}

func describe(deliveries []*db.Delivery) string {
	if len(deliveries) == 0 {
		return "the event has no deliveries"
	}
	parts := make([]string, len(deliveries))
	for i, d := range deliveries {
		parts[i] = d.Plan.Route + " is " + string(d.Status)
	}
	return strings.Join(parts, ", ")
}

func (d entry) obey(verdict event.Verdict) {
	switch op := d.Operation; {
	case op == nil && verdict == event.VerdictDone:
		d.set(event.Delivered, codeDecided)
	case op == nil:
		d.set(event.Discarded, codeDecided)
	case op.Outcome != db.OutcomeOpen:
		d.follow()
	case verdict == event.VerdictDone:
		d.succeed(codeDecided)
	case verdict == event.VerdictDiscard:
		d.closeOperation(db.OutcomeDiscarded)
		d.set(event.Discarded, codeDecided)
	default:
		d.clearDoubt()
		d.set(event.Pending, codeDecided)
	}
}

func (d entry) audit(actor, action, reason string) {
	d.ledger.Audit(db.AuditEntry{
		Actor: actor, Action: action, Subject: string(d.Event.Key), Reason: reason,
		Detail: fmt.Sprintf("route %s, attempt %d", d.Plan.Route, d.Attempts),
	})
}

// Decide applies a ruling that reached this worker as a signal. A refusal is an answer, not an error.
func (e *Engine) Decide(ctx context.Context, r Ruling) (route, refusal string, err error) {
	route, err = Decide(ctx, e.store, r)
	if _, refused := errors.AsType[*RefusalError](err); refused || errors.Is(err, db.ErrNotFound) {
		return "", err.Error(), nil
	}
	return route, "", err
}
