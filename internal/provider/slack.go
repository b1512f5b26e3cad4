package provider

import (
	"bytes"
	"net/http"

	"github.com/tidwall/gjson"
)

var slack = scheme{
	signatures:  []HMAC{{Header: "X-Slack-Signature", Prefix: "v0=", Message: "v0:{timestamp}:{body}", Timestamp: &Timestamp{Header: "X-Slack-Request-Timestamp"}}},
	id:          Fields{"body.event_id|digest"}, // commands and interactions have none, but each has its own trigger_id
	eventType:   Fields{"body.event.type|body.type|body.command"},
	forms:       plainForms | payloadForms,
	headers:     []string{"x-slack-retry-num", "x-slack-retry-reason"},
	references:  []string{"team_id", "event.channel", "event.user", "event.user.id", "team.id", "user.id", "user_id"},
	retryWindow: 2 * day,
	reply:       emptyOK, // a body would be shown to whoever typed a command
	sample: sample{
		idPrefix:  "Ev",
		eventType: "app_mention",
		body:      `{"type":"event_callback","event_id":"","team_id":"T001","event":{"type":"","user":"U001","channel":"C001","text":"Hello"}}`,
	},
	unsignedHandshake: func(r *Request) (*Reply, *Refusal) {
		if r.Method == http.MethodPost && isSlackSSLCheck(r.Body) {
			return &emptyOK, nil
		}
		return nil, nil
	},
	handshake: func(document []byte, _ Key) *Reply {
		if gjson.GetBytes(document, "type").Str != "url_verification" {
			return nil
		}
		return textReply(gjson.GetBytes(document, "challenge").Str)
	},
}

// isSlackSSLCheck matches nothing but a small form, so that an event which merely quotes the field is not dropped.
func isSlackSSLCheck(body []byte) bool {
	if len(body) > 256 || bytes.ContainsAny(body, `{"`) {
		return false
	}
	for field := range bytes.SplitSeq(body, []byte("&")) {
		if string(field) == "ssl_check=1" {
			return true
		}
	}
	return false
}
