package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hookwell/hookwell/internal/event"
)

// Search attributes, all of type Keyword.
const (
	SourceAttribute  = "HookwellSource"
	AccountAttribute = "HookwellAccount"
	TypeAttribute    = "HookwellType"
	StatusAttribute  = "HookwellStatus"
)

// Attributes are what an event's workflow starts with, where the cluster knows them.
func Attributes(source, account, eventType string) temporal.SearchAttributes {
	return temporal.NewSearchAttributes(
		keyword(SourceAttribute, source), keyword(AccountAttribute, account),
		keyword(TypeAttribute, eventType), keyword(StatusAttribute, string(event.Processing)))
}

func keyword(name, value string) temporal.SearchAttributeUpdate {
	return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
}

// Summary is the line that Temporal's UI shows for an event.
func Summary(source, eventType string) string { return code(eventType) + " from " + code(source) }

// code keeps text from being read as Markdown.
func code(text string) string { return "` " + strings.ReplaceAll(text, "`", "'") + " `" }

// show tells Temporal's UI where the event stands.
func (r *run) show(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, r.details())
	// A run that started without the attribute is on a cluster that lacks it, where an upsert would block the run.
	shown, searchable := workflow.GetTypedSearchAttributes(ctx).GetKeyword(temporal.NewSearchAttributeKeyKeyword(StatusAttribute))
	if status := string(r.status()); searchable && status != shown {
		// This fails only for a malformed update, and a stale attribute must not stop a delivery.
		_ = workflow.UpsertTypedSearchAttributes(ctx, keyword(StatusAttribute, status))
	}
}

func (r *run) details() string {
	var paragraphs []string
	for _, d := range r.deliveries {
		paragraphs = append(paragraphs, d.details())
	}
	if r.refusal != "" {
		paragraphs = append(paragraphs, "**The last signal was refused:** "+code(r.refusal))
	}
	return strings.Join(append(paragraphs, "Attempts and replies: "+code("hookwell events show '"+string(r.key)+"'")), "\n\n")
}

func (d *delivery) details() string {
	line := fmt.Sprintf("%s is **%s**", code(d.Route), d.Status)
	if d.Code != "" {
		line += " (" + code(d.Code) + ")"
	}
	if d.Status != event.Unknown {
		return line
	}
	line += fmt.Sprintf(". Attempt %d may or may not have acted at %s, so nothing more is sent on a guess.", d.Attempts, code(d.Destination))
	if !d.waitsForPerson() {
		line += " Its lookup is being asked; you may also decide."
	}
	signal := func(when string, verdict event.Verdict) string {
		// Inline code wraps, where the UI would cut off the end of a block.
		return "\n\n" + when + " " + code(fmt.Sprintf(`{"decision": %q, "attempt": %d, "route": %q, "reason": "checked by hand"}`, verdict, d.Attempts, d.Route))
	}
	return line + " Check there, then send the signal " + code(ReconcileSignal) + " with one of these." +
		signal("It happened:", event.VerdictDone) +
		signal("It did not happen, so send it again:", event.VerdictRetry) +
		signal("It is no longer wanted:", event.VerdictDiscard)
}

// step names the activity that follows from where the delivery stands. The timeline shows it as plain text.
func (d *delivery) step() string {
	switch d.Status {
	case event.Retry:
		return "Retry " + d.Route
	case event.Unknown:
		return "Settle " + d.Route
	default:
		return "Deliver " + d.Route
	}
}

func (r *run) describeFailure() string {
	var failures []string
	for _, d := range r.deliveries {
		switch {
		case d.Status != event.Dead && d.Status != event.Failed:
		case d.Attempts == 0:
			failures = append(failures, fmt.Sprintf("%s is %s: %s", d.Route, d.Status, d.Code))
		default:
			failures = append(failures, fmt.Sprintf("%s is %s after attempt %d: %s", d.Route, d.Status, d.Attempts, d.Code))
		}
	}
	return strings.Join(failures, "; ")
}
