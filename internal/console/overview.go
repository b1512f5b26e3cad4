package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/admin"
)

const overviewRefresh = 30

type overviewPage struct {
	Periods []period
	Period  period
	// Live reloads the page. It is the visitor's choice, since a reload interrupts a screen reader.
	Live bool

	Accepted, Delivered, Failing, Oldest *chart

	Sources      []sourceRow
	Destinations []destinationRow
	// Backlog moves on by itself, and Stuck waits for a person.
	Backlog, Stuck int64
}

type sourceRow struct {
	admin.SourceStatus
	Provider string
	Silent   bool
}

type destinationRow struct{ admin.DestinationStatus }

// State is the one word that matters most.
func (d destinationRow) State() string {
	switch {
	case !d.Configured:
		return "removed"
	case d.Paused:
		return "paused"
	case d.Breaker == admin.BreakerOpen:
		return "breaker_open"
	case d.Breaker == admin.BreakerRecovering:
		return "recovering"
	case d.Retry > 0:
		return "retrying"
	}
	return "flowing"
}

func (v *visit) overview() error {
	_, status, err := ask(v, v.service.Status)
	if err != nil {
		return err
	}
	p := periods[max(slices.IndexFunc(periods, func(p period) bool { return p.Name == v.Query("period") }), 0)]
	start := p.start(time.Now())
	tallies, err := v.service.Tallies(v.r.Context(), start, p.step)
	if err != nil {
		return err
	}
	draw := func(measure db.Measure, c chart) *chart { return c.draw(p, start, measure, tallies) }
	page := overviewPage{
		Periods: periods, Period: p, Live: v.Query("live") != "", Stuck: status.Quarantined,
		Accepted:  draw(db.MeasureAccepted, chart{Title: "Accepted", Unit: "by source", Blank: "No new events"}),
		Delivered: draw(db.MeasureDelivered, chart{Title: "Delivered", Unit: "by destination", Blank: "No deliveries"}),
		Failing:   draw(db.MeasureFailing, chart{Title: "Failing attempts", Unit: "by destination", Blank: "No attempt failed"}),
		Oldest:    draw(db.MeasureOldest, chart{Title: "Oldest pending", Unit: "by destination", Blank: "Nothing had to wait"}),
	}
	for _, s := range status.Sources {
		settings := v.service.Config().Sources[s.Name]
		silent := settings.ExpectEvery > 0 && time.Since(s.LastEvent) > settings.ExpectEvery.Std()
		page.Sources, page.Backlog = append(page.Sources, sourceRow{s, settings.Provider, silent}), page.Backlog+s.Unrouted
	}
	for _, d := range status.Destinations {
		page.Destinations = append(page.Destinations, destinationRow{d})
		page.Backlog, page.Stuck = page.Backlog+d.Backlog(), page.Stuck+d.Unknown+d.Dead+d.Failed
	}
	if page.Live {
		v.Refresh = overviewRefresh
	}
	return v.render(http.StatusOK, "overview", page)
}

func (v *visit) pause() error {
	_, _, err := ask(v, v.service.Pause)
	return v.redirect("/?done=pause", err)
}

func (v *visit) resume() error {
	_, _, err := ask(v, v.service.Resume)
	return v.redirect("/?done=resume", err)
}
