package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/workflow"
)

func processEvent(ctx workflow.Context, id string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	var a *activities
	var claimed bool
	if err := workflow.ExecuteActivity(ctx, a.Claim, id).Get(ctx, &claimed); err != nil || !claimed {
		return err
	}
	if err := workflow.ExecuteActivity(ctx, a.Deliver, id).Get(ctx, nil); err != nil {
		return err
	}
	return workflow.ExecuteActivity(ctx, a.Record, id).Get(ctx, nil)
}

type activities struct {
	pool   *pgxpool.Pool
	client *http.Client
	url    string
}

// Claim reports whether the event has yet to be delivered.
func (a *activities) Claim(ctx context.Context, id string) (bool, error) {
	tag, err := a.pool.Exec(ctx, `UPDATE inbox SET claimed_at = now() WHERE id = $1 AND delivered_at IS NULL`, id)
	return tag.RowsAffected() == 1, err
}

// Deliver reads the payload itself, which keeps it out of the history.
func (a *activities) Deliver(ctx context.Context, id string) error {
	var payload []byte
	if err := a.pool.QueryRow(ctx, `SELECT payload FROM inbox WHERE id = $1`, id).Scan(&payload); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the destination answered %s", response.Status)
	}
	return nil
}

// Record marks the event delivered.
func (a *activities) Record(ctx context.Context, id string) error {
	_, err := a.pool.Exec(ctx, `UPDATE inbox SET delivered_at = now() WHERE id = $1`, id)
	return err
}
