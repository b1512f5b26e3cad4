package delivery

import (
	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
)

// Why is a delivery's code as people should see it. One that its gate keeps in the inbox is never written to, so its own says nothing.
func Why(d *db.Delivery) string {
	switch {
	case (d.Status != event.Pending && d.Status != event.Retry) || d.Stage != db.StageWaiting:
	case d.Gate.Paused:
		return codePaused
	case d.Gate.Open():
		return codeBreakerOpen
	}
	return d.Code
}
