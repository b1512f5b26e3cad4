package provider

var github = scheme{
	signatures:  []HMAC{{Header: "X-Hub-Signature-256", Prefix: "sha256="}},
	id:          Fields{"headers.x-github-delivery"},
	unsignedID:  true,
	eventType:   Fields{"headers.x-github-event"},
	forms:       payloadForms,
	headers:     []string{"x-github-hook-id", "x-github-hook-installation-target-id", "x-github-hook-installation-target-type"},
	references:  []string{"repository.full_name", "pull_request.id", "issue.id", "after"},
	maxBody:     25 << 20,
	retryWindow: 7 * day, // redelivery on Enterprise Server
	sample: sample{
		eventType: "push",
		body:      `{"ref":"refs/heads/main","after":"$ID","repository":{"id":1,"full_name":"acme/shop"},"sender":{"login":"acme"}}`,
	},
}
