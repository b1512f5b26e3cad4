package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

var zoom = scheme{
	signatures:  []HMAC{{Header: "X-Zm-Signature", Prefix: "v0=", Message: "v0:{timestamp}:{body}", Timestamp: &Timestamp{Header: "X-Zm-Request-Timestamp"}}},
	tolerance:   90 * time.Minute, // outlasts the retries, which may keep their first signature
	id:          Fields{"digest"}, // the body holds the event's time
	eventType:   Fields{"body.event"},
	references:  []string{"payload.object.id", "payload.object.uuid", "payload.account_id"},
	retryWindow: day,
	handshake:   validateZoomURL,
	sample: sample{
		eventType: "meeting.ended",
		body:      `{"event":"","event_ts":1798761600000,"payload":{"account_id":"A001","object":{"id":"$ID","topic":"Planning"}}}`,
	},
}

// validateZoomURL signs text of the caller's choice, so it must only ever see a verified request.
func validateZoomURL(document []byte, key Key) *Reply {
	if gjson.GetBytes(document, "event").Str != "endpoint.url_validation" {
		return nil
	}
	token := gjson.GetBytes(document, "payload.plainToken").Str
	proof := digestOf(hmac.New(sha256.New, key.material()), [][]byte{[]byte(token)})
	body := fmt.Appendf(nil, `{"plainToken":%s,"encryptedToken":"%x"}`, gjson.AppendJSONString(nil, token), proof)
	return &Reply{Status: http.StatusOK, ContentType: jsonType, Body: body}
}
