package admin

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/workflows"
)

const (
	keepInterval = 3 * time.Second
	keepTimeout  = 30 * time.Second
)

// KeepReplays sees that every running replay has a workflow, until ctx ends. The row is the replay's outbox,
// so one that was confirmed while Temporal was down, or whose workflow Temporal has lost, goes on. It is safe on many replicas.
func (s *Service) KeepReplays(ctx context.Context) {
	for failing := false; s.confirmed.Await(ctx, keepInterval); {
		err := s.keepReplays(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.WarnContext(ctx, "replays are held up", "error", err)
		}
		failing = err != nil
	}
}

func (s *Service) keepReplays(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, keepTimeout)
	defer cancel()
	running, err := s.store.RunningReplays(ctx)
	for _, r := range running {
		err = errors.Join(err, s.keepReplay(ctx, r))
	}
	if err != nil {
		return err
	}
	return s.store.TidyReplays(ctx)
}

func (s *Service) keepReplay(ctx context.Context, r db.Replay) error {
	described, err := s.temporal.DescribeWorkflowExecution(ctx, r.ID, "")
	if _, missing := errors.AsType[*serviceerror.NotFound](err); err != nil && !missing {
		return err
	}
	switch described.GetWorkflowExecutionInfo().GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
		return nil
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return s.store.CancelReplay(ctx, r.ID, db.AuditEntry{Actor: "Temporal", Action: actionCancel, Subject: r.ID, Reason: "its workflow was stopped by hand"})
	default:
		_, err = s.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: r.ID, TaskQueue: s.env.TaskQueue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		}, workflows.ReplayWorkflow, r.ID)
		return err
	}
}
