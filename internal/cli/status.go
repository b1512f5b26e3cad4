package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookwell/hookwell/internal/admin"
)

type statusCommand struct{}

func (statusCommand) Run(ctx context.Context, t *Terminal, api admin.Client) error {
	status, err := api.Status(ctx)
	if err != nil {
		return err
	}
	return t.Print(status, func(w io.Writer) {
		rows := newTable(w, "SOURCE", "LAST EVENT", "UNROUTED")
		for _, s := range status.Sources {
			rows.row(s.Name, ago(s.LastEvent, "never"), s.Unrouted)
		}
		rows.end()
		fmt.Fprintln(w)
		rows = newTable(w, "DESTINATION", "STATE", "PENDING", "OLDEST", "PROCESSING", "RETRY", "UNKNOWN", "DEAD", "FAILED")
		for _, d := range status.Destinations {
			rows.row(d.Name, flow(d), d.Pending, ago(d.OldestPending, "-"), d.Processing, d.Retry, d.Unknown, d.Dead, d.Failed)
		}
		rows.end()
		fmt.Fprintln(w)
		calm := true
		attend := func(n int64, status, scope string) {
			if n > 0 {
				calm = false
				fmt.Fprintf(w, "%s %s: hookwell events list --status %[2]s%s\n", humanize.Comma(n), status, scope)
			}
		}
		for _, d := range status.Destinations {
			scope := " --destination " + d.Name
			attend(d.Unknown, "unknown", scope)
			attend(d.Dead, "dead", scope)
			attend(d.Failed, "failed", scope)
		}
		attend(status.Quarantined, "quarantined", "")
		if calm {
			fmt.Fprintln(w, "No event needs a person.")
		}
	})
}

func flow(d admin.DestinationStatus) string {
	switch {
	case !d.Configured:
		return "not configured"
	case d.Paused:
		return "paused"
	case d.Breaker != admin.BreakerClosed:
		return "breaker " + string(d.Breaker)
	}
	return "flowing"
}

func ago(at time.Time, none string) string {
	if at.IsZero() {
		return none
	}
	return humanize.Time(at)
}
