package provider

import "strings"

// gitlab takes a signing token (whsec_…) or the older secret token, which is sent as it is.
// Whoever can see a request with the latter has the secret, so its ID counts as signed: a check for repeated bodies would protect nothing.
var gitlab = scheme{
	signatures: []HMAC{standardSignature("v1,", sharedHMAC), {Header: "X-Gitlab-Token", algorithm: sharedToken}},
	secrets:    secretFormat{parse: parseGitLabToken, generate: standard.secrets.generate},
	// Not X-Gitlab-Event-UUID, which recursive webhooks share. Releases before 17.4 send neither header.
	id:          Fields{"headers.webhook-id|headers.idempotency-key|digest"},
	eventType:   Fields{"body.object_kind|body.event_name|headers.x-gitlab-event"},
	headers:     []string{"x-gitlab-instance"},
	references:  []string{"project.path_with_namespace", "object_attributes.id", "after"},
	maxBody:     25 << 20,
	retryWindow: 7 * day,
	sample: sample{
		eventType: "push",
		body:      `{"object_kind":"","ref":"refs/heads/main","after":"$ID","project":{"id":1,"path_with_namespace":"acme/shop"}}`,
		headers:   map[string]string{"Idempotency-Key": "$ID"},
	},
}

func parseGitLabToken(text string) (Key, error) {
	if strings.HasPrefix(text, "whsec_") {
		return parseStandardSecret(text)
	}
	return newKey(sharedToken, []byte(text)), nil
}
