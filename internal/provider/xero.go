package provider

// xero's handshake needs no code: it is an empty batch, which must get 200 when well signed and 401 when not.
var xero = scheme{
	signatures:  []HMAC{{Header: "X-Xero-Signature", Encoding: "base64"}},
	batch:       "events",
	id:          Fields{"body.tenantId?", "body.resourceId", "body.eventCategory", "body.eventType?", "body.eventDateUtc"},
	eventType:   Fields{"body.eventCategory", "body.eventType"},
	references:  []string{"resourceId"},
	retryWindow: 31 * day,
	reply:       emptyOK,
	bareRefusal: true,
	sample: sample{
		eventType: "INVOICE.UPDATE",
		item:      "events.0.",
		body: `{"events":[{"resourceId":"","eventCategory":"","eventType":"","eventDateUtc":"2027-01-01T00:00:00.000","tenantId":"tenant"}],` +
			`"firstEventSequence":1,"lastEventSequence":1,"entropy":"SAMPLE"}`,
	},
}
