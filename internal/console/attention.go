package console

import (
	"net/http"
	"slices"

	"github.com/hookwell/hookwell/internal/admin"
	"github.com/hookwell/hookwell/internal/event"
)

// pileLength is how many events of a pile the queue shows. The rest are a click away.
const pileLength = 10

// pile is events that wait for a person for one reason.
type pile struct {
	Form  filterForm
	Count int64
	admin.EventPage
}

func newPile(status event.Status, destination string, count int64) pile {
	return pile{Form: filterForm{Filter: admin.Filter{Status: status, Destination: destination}}, Count: count}
}

// attention goes by destination, since an event's own status hides a dead delivery while another is still on its way.
func (v *visit) attention() error {
	_, status, err := ask(v, v.service.Status)
	if err != nil {
		return err
	}
	var doubtful, stopped []pile
	for _, d := range status.Destinations {
		doubtful = append(doubtful, newPile(event.Unknown, d.Name, d.Unknown))
		stopped = append(stopped, newPile(event.Dead, d.Name, d.Dead), newPile(event.Failed, d.Name, d.Failed))
	}
	piles := slices.Concat(doubtful, stopped, []pile{newPile(event.Quarantined, "", status.Quarantined)})
	piles = slices.DeleteFunc(piles, func(p pile) bool { return p.Count == 0 })
	for i, p := range piles {
		if piles[i].EventPage, err = v.service.Events(v.r.Context(), v.Caller, admin.EventsRequest{Filter: p.Form.Filter, Limit: pileLength}); err != nil {
			return err
		}
	}
	return v.render(http.StatusOK, "attention", piles)
}
