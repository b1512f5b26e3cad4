package provider

// Ignores says why no route may see an event with this stored body, or is empty if routes may.
func (p *Provider) Ignores(body []byte) string {
	var e Event
	if p.livemode != nil {
		applyLivemode(&e, body, *p.livemode)
	}
	return e.Ignore
}
