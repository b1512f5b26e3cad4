package delivery

import (
	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/event"
)

// Why is a delivery's code as people should see it. One that admission leaves in the inbox is never written to, so its own says nothing.
func Why(d *db.Delivery, destinations map[string]config.Destination) string {
	switch _, configured := destinations[d.Plan.Destination]; {
	case (d.Status != event.Pending && d.Status != event.Retry) || d.Stage != db.StageWaiting:
	case !configured:
		return codeNotConfigured
	case d.Gate.Paused:
		return codePaused
	case d.Gate.Open():
		return codeBreakerOpen
	}
	return d.Code
}
