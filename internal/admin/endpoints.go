package admin

import (
	"context"
	"net/http"
)

var (
	eventsEndpoint    = define(http.MethodGet, "/events", "Search events, newest first", (*Service).Events)
	eventEndpoint     = define(http.MethodGet, "/event", "Tell one event's story", (*Service).Event)
	reconcileEndpoint = define(http.MethodPost, "/event/reconcile", "Settle an unknown, dead or failed event", (*Service).Reconcile)
	pauseEndpoint     = define(http.MethodPost, "/destination/pause", "Hold a destination's work", (*Service).Pause)
	resumeEndpoint    = define(http.MethodPost, "/destination/resume", "Release a destination's work", (*Service).Resume)
)

// Events calls [Service.Events].
func (c Client) Events(ctx context.Context, request EventsRequest) (EventPage, error) {
	return eventsEndpoint.send(ctx, c, request)
}

// Event calls [Service.Event].
func (c Client) Event(ctx context.Context, request EventRequest) (EventDetail, error) {
	return eventEndpoint.send(ctx, c, request)
}

// Reconcile calls [Service.Reconcile].
func (c Client) Reconcile(ctx context.Context, request ReconcileRequest) (Reconciled, error) {
	return reconcileEndpoint.send(ctx, c, request)
}

// Pause calls [Service.Pause].
func (c Client) Pause(ctx context.Context, request PauseRequest) (Paused, error) {
	return pauseEndpoint.send(ctx, c, request)
}

// Resume calls [Service.Resume].
func (c Client) Resume(ctx context.Context, request PauseRequest) (Paused, error) {
	return resumeEndpoint.send(ctx, c, request)
}
