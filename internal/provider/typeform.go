package provider

var typeform = scheme{
	signatures:  []HMAC{{Header: "Typeform-Signature", Prefix: "sha256=", Encoding: "base64"}},
	id:          Fields{"body.event_id"},
	eventType:   Fields{"body.event_type"},
	references:  []string{"form_response.token", "form_response.form_id"},
	retryWindow: day,
	sample: sample{
		eventType: "form_response",
		body:      `{"event_id":"","event_type":"","form_response":{"form_id":"survey","token":"$ID","answers":[{"type":"text","text":"Hello"}]}}`,
	},
}
