package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/hookwell/hookwell/internal/admin"
	"github.com/hookwell/hookwell/internal/event"
)

type eventsCommand struct {
	List listCommand `cmd:"" help:"List events, newest first."`
	Show showCommand `cmd:"" help:"Tell one event's story."`
}

// filterFlags is admin.Filter as flags.
type filterFlags struct {
	Source      string       `group:"Filter" help:"From this source."`
	Account     string       `group:"Filter" help:"Of this account."`
	Type        string       `group:"Filter" help:"Of this type. A * stands for any text."`
	Status      event.Status `group:"Filter" placeholder:"STATUS" help:"pending, processing, retry, unknown, dead, failed, quarantined, ignored or processed."`
	Destination string       `group:"Filter" help:"Routed to this destination. --status is then that of the deliveries to it."`
	Since       string       `group:"Filter" placeholder:"TIME" help:"Received from this time on: 2027-02-01T09:30:00Z, 2027-02-01, or an age like 6h or 30d."`
	Until       string       `group:"Filter" placeholder:"TIME" help:"Received before this time."`
	Ref         string       `group:"Filter" placeholder:"ID" help:"Mentioning this business ID, such as a customer's or an order's."`
	Secret      string       `group:"Filter" placeholder:"NAME" help:"Verified with the secret of this name."`
}

type listCommand struct {
	Filter filterFlags `embed:""`
	Limit  *uint       `placeholder:"N" help:"The most to list, or 0 for all. Default: 50, and all with --json."`
}

// listLimit is how many lines a list has, with 0 for all. A program that reads it would not notice that it was cut short.
func (t *Terminal) listLimit(flag *uint) int {
	if flag != nil {
		return int(*flag)
	} else if t.JSON {
		return 0
	}
	return admin.DefaultLimit
}

func nextPageSize(limit, listed int) int {
	if limit == 0 {
		return admin.MaxLimit
	}
	return min(limit-listed, admin.MaxLimit)
}

func (c listCommand) Run(ctx context.Context, t *Terminal, api admin.Client) error {
	request, limit, listed := admin.EventsRequest{Filter: admin.Filter(c.Filter)}, t.listLimit(c.Limit), 0
	for {
		request.Limit = nextPageSize(limit, listed)
		page, err := api.Events(ctx, request)
		if err != nil {
			return err
		}
		if err := t.printEvents(page.Events, listed == 0); err != nil {
			return err
		}
		listed += len(page.Events)
		switch request.Cursor = page.Next; {
		case listed == 0 && !t.JSON:
			fmt.Fprintln(t.Err, "No event matches.")
		case page.Next == "":
		case listed != limit:
			continue
		case !t.JSON:
			fmt.Fprintln(t.Err, "There are more: narrow the filter, or raise --limit (0 lists all).")
		}
		return nil
	}
}

func (t *Terminal) printEvents(events []admin.Event, heading bool) error {
	rows := newTable(t.Out)
	defer rows.end()
	for i, e := range events {
		err := t.Print(e, func(io.Writer) {
			if heading && i == 0 {
				rows.row("RECEIVED", "STATUS", "KEY", "TYPE", "DELIVERIES")
			}
			var deliveries []string
			for _, d := range e.Deliveries {
				deliveries = append(deliveries, d.Route+" "+standing(d))
			}
			rows.row(e.ReceivedAt, e.Status, e.Key, e.Type, strings.Join(deliveries, ", "))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func standing(d admin.Delivery) string {
	if d.Code == "" {
		return string(d.Status)
	}
	return fmt.Sprintf("%s (%s)", d.Status, d.Code)
}

type showCommand struct {
	Key event.Key `arg:"" help:"The event's key: source/account/event."`
}

func (c showCommand) Run(ctx context.Context, t *Terminal, api admin.Client) error {
	e, err := api.Event(ctx, admin.EventRequest{Key: c.Key})
	if err != nil {
		return err
	}
	return t.Print(e, func(w io.Writer) { printStory(w, e) })
}

func printStory(w io.Writer, e admin.EventDetail) {
	rows := newTable(w)
	defer rows.end()
	field := func(name, value string) {
		if value != "" {
			rows.row(name, value)
		}
	}
	payload := "expired or erased"
	if e.HasPayload {
		payload = fmt.Sprintf("%d bytes", e.PayloadBytes)
	}
	field("Event", string(e.Key))
	field("Type", e.Type)
	field("Status", string(e.Status))
	field("Reason", e.Reason)
	field("Fault", e.Fault)
	field("Payload", payload)
	field("Workflow", e.WorkflowURL)

	for _, d := range e.Deliveries {
		fmt.Fprintf(rows, "\nRoute %s, to %s\n", d.Route, d.Destination)
		field("  Status", standing(d))
		field("  Detail", d.Detail)
		field("  See", string(d.Related))
		field("  Operation", d.Operation)
		field("  Resource", d.Resource)
		field("  Idempotency key", d.IdempotencyKey)
		if d.Status == event.Unknown {
			field("  To settle it", fmt.Sprintf("hookwell reconcile '%s' done|retry|discard --route %s --reason …", e.Key, d.Route))
		} else if d.Status == event.Dead || d.Status == event.Failed {
			field("  To run it again", fmt.Sprintf("hookwell replay '%s'", e.Key))
		}
	}
	for _, r := range e.Routes {
		if !r.Wanted {
			fmt.Fprintln(rows)
			rows.row("Route " + r.Route + ": " + r.Why)
		}
	}
	fmt.Fprintln(rows, "\nTimeline")
	for _, m := range e.Timeline {
		rows.row("  "+stamp(m.At), strings.TrimPrefix(m.Route+": "+m.Text, ": "))
		field(" ", m.Detail)
	}
}
