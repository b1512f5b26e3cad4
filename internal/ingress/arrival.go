package ingress

import (
	"encoding/json"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/provider"
)

// Arrivals turns what a provider accepted at one account of a source into rows for the inbox.
func Arrivals(source, account string, origin db.Origin, accepted provider.Accepted) []*db.Arrival {
	encoded, _ := json.Marshal(accepted.Headers) // a map of strings always encodes
	headers := string(encoded)
	arrivals := make([]*db.Arrival, len(accepted.Events))
	for i, e := range accepted.Events {
		a := &db.Arrival{
			Event: db.Event{
				Source: source, Account: account, Type: event.Printable(e.Type, event.MaxTypeBytes), Digest: event.Digest(e.Type, e.Body),
				Secret: accepted.Secret, Origin: origin, Routing: db.RoutingNew,
			},
			Payload: db.Payload{Headers: headers, Body: e.Body},
		}
		if event.ValidName(e.Account) {
			a.Account = e.Account
		} else if e.Account != "" {
			// Whoever it is, it is not the default account, and must not be released as that.
			a.Account, e.Quarantine = "unnamed-"+event.NewHash(e.Account).String(), "the account that it names is not "+event.NameRule
		}
		if e.ID == "" {
			e.ID = event.DigestID(a.Digest)
		}
		a.Key, a.ID = event.NewKey(source, a.Account, e.ID), event.Printable(e.ID, event.MaxIDBytes)
		switch {
		case e.Ignore != "":
			a.Routing, a.Reason = db.RoutingIgnored, e.Ignore
		case e.Quarantine != "":
			a.Routing, a.Reason = db.RoutingQuarantined, e.Quarantine
		}
		arrivals[i] = a
	}
	return arrivals
}
