package event

// Why ingress turns a request away, beside the reasons that a provider gives for a signature.
const (
	RefusedUnknownPath         = "unknown_path"
	RefusedUnknownAccount      = "unknown_account"
	RefusedIPNotAllowed        = "ip_not_allowed"
	RefusedCompressed          = "compressed"
	RefusedTooLarge            = "too_large"
	RefusedIncompleteBody      = "incomplete_body"
	RefusedRateLimited         = "rate_limited"
	RefusedOverloaded          = "overloaded"
	RefusedDatabaseUnavailable = "database_unavailable"
)

// SourceRefusals lists those that a request to a configured source can meet.
func SourceRefusals() []string {
	return []string{
		RefusedUnknownAccount, RefusedIPNotAllowed, RefusedCompressed, RefusedTooLarge,
		RefusedIncompleteBody, RefusedRateLimited, RefusedOverloaded, RefusedDatabaseUnavailable,
	}
}
