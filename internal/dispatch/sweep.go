package dispatch

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/delivery"
)

const (
	sweepRows     = 256
	sweepCalls    = 8
	sweepInterval = time.Second
)

// sweep checks admitted deliveries that have gone quiet against their workflows.
func (d *Dispatcher) sweep(ctx context.Context) (pace, error) {
	overdue, err := d.store.TakeOverdue(ctx, sweepRows)
	if err != nil || len(overdue) == 0 {
		return pace{poll: sweepInterval}, err
	}
	destinations := d.setup.Load().destinations
	var mu sync.Mutex
	findings := map[db.Admitted]delivery.Finding{}
	checks, checkCtx := errgroup.WithContext(ctx)
	checks.SetLimit(sweepCalls)
	for id, group := range byWorkflow(overdue) {
		checks.Go(func() error {
			found, err := d.starter.check(checkCtx, id, group, destinations)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(findings, found)
			return err
		})
	}
	err = errors.Join(checks.Wait(), delivery.Recover(ctx, d.store, destinations, findings))
	d.admission.Send()
	return pace{}, err
}

// check says what became of a workflow, and wakes it if it is open and has news to hear.
func (s *starter) check(ctx context.Context, id string, group []db.Overdue, destinations map[string]config.Destination) (map[db.Admitted]delivery.Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := s.temporal.DescribeWorkflowExecution(ctx, id, "")
	if err != nil && !is[*serviceerror.NotFound](err) {
		return nil, err
	}
	run := described.GetWorkflowExecutionInfo()
	stopped := run.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_CANCELED || run.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED

	findings := map[db.Admitted]delivery.Finding{}
	var stalled []db.Admitted
	for _, d := range group {
		switch {
		case run.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
			findings[d.Admitted] = delivery.WorkflowOpen
			if (d.Stalled || delivery.GainedLookup(d, destinations[d.Destination])) && d.Batch == "" {
				stalled = append(stalled, d.Admitted)
			}
		// A run that ended before it was asked for, or another deployment's under the same ID, says nothing of this delivery.
		case stopped && run.GetTaskQueue() == s.taskQueue && run.GetCloseTime().AsTime().After(delivery.AskedFor(d)):
			findings[d.Admitted] = delivery.WorkflowStopped
		default:
			findings[d.Admitted] = delivery.WorkflowMissing
		}
	}
	if len(stalled) > 0 {
		if err := s.wake(ctx, stalled); err != nil && !is[*serviceerror.NotFound](err) {
			return nil, err
		}
	}
	return findings, nil
}
