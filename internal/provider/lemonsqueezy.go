package provider

import "encoding/hex"

var lemonsqueezy = scheme{
	signatures: []HMAC{{Header: "X-Signature"}},
	// Its dashboard takes at most 40 characters.
	secrets:     secretFormat{generate: randomSecret("", func(b []byte) string { return hex.EncodeToString(b[:20]) })},
	id:          Fields{"digest"}, // data.id is the resource, and comes with each of its events
	eventType:   Fields{"body.meta.event_name"},
	references:  []string{"data.id", "data.attributes.customer_id", "data.attributes.order_id", "data.attributes.subscription_id"},
	retryWindow: 30 * day, // a margin for resends
	sample: sample{
		eventType: "order_created",
		body:      `{"meta":{"event_name":""},"data":{"type":"orders","id":"$ID","attributes":{"customer_id":7,"status":"paid","total":2000}}}`,
	},
}
