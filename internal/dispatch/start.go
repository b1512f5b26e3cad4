package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hookwell/hookwell/activities"
	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/delivery"
	"github.com/hookwell/hookwell/workflows"
)

const (
	// callTimeout stays well below db.CheckAfter, so that the sweep does not take a start in progress for a lost one.
	callTimeout = 5 * time.Second
	// attributeRecheck is how soon attributes are tried again on a cluster that refused them.
	attributeRecheck = time.Minute
)

// starter is the dispatcher's side of Temporal.
type starter struct {
	temporal  client.Client
	taskQueue string
	log       *slog.Logger
	// refusedAt is when the cluster last refused the search attributes, in Unix seconds.
	refusedAt atomic.Int64
}

// start hands deliveries that share a workflow ID to that workflow.
func (s *starter) start(ctx context.Context, group []db.Admitted, concurrency int) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if group[0].Batch != "" {
		return s.startBatch(ctx, group, concurrency)
	}
	for {
		err := s.startEvent(ctx, group)
		if !is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
			return err
		}
		// The open run takes them up, unless it closes first.
		if err := s.wake(ctx, group); !is[*serviceerror.NotFound](err) {
			return err
		}
	}
}

func (s *starter) options(first db.Admitted, summary string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: first.WorkflowID(), TaskQueue: s.taskQueue, StaticSummary: summary,
		// Temporal refuses a second open run. Whether a closed one may start again, the inbox has decided.
		WorkflowIDConflictPolicy:                 enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL,
		WorkflowIDReusePolicy:                    enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		// This saves a round of task matching where the process has a worker too.
		EnableEagerStart: true,
	}
}

func (s *starter) startEvent(ctx context.Context, group []db.Admitted) error {
	e := group[0]
	options := s.options(e, workflows.Summary(e.Source, e.Type))
	if time.Since(time.Unix(s.refusedAt.Load(), 0)) > attributeRecheck {
		options.TypedSearchAttributes = workflows.Attributes(e.Source, e.Account, e.Type)
		_, err := s.temporal.ExecuteWorkflow(ctx, options, workflows.EventWorkflow, routes(group))
		if !is[*serviceerror.InvalidArgument](err) || !strings.Contains(err.Error(), "search attribute") {
			return err
		}
		if now := time.Now().Unix(); now-s.refusedAt.Swap(now) > 1 {
			s.log.WarnContext(ctx, "starting workflows without search attributes: docs/deployment.md says how to register them", "error", err)
		}
		options.TypedSearchAttributes = temporal.SearchAttributes{}
	}
	_, err := s.temporal.ExecuteWorkflow(ctx, options, workflows.EventWorkflow, routes(group))
	return err
}

func (s *starter) startBatch(ctx context.Context, group []db.Admitted, concurrency int) error {
	input := activities.BatchInput{Width: delivery.BatchWidth(concurrency)}
	for _, d := range group {
		input.Deliveries = append(input.Deliveries, d.Ref)
	}
	options := s.options(group[0], fmt.Sprintf("%d deliveries to %s", len(group), group[0].Destination))
	_, err := s.temporal.ExecuteWorkflow(ctx, options, workflows.BatchWorkflow, input)
	return err
}

func (s *starter) wake(ctx context.Context, group []db.Admitted) error {
	return s.temporal.SignalWorkflow(ctx, group[0].WorkflowID(), "", workflows.WakeSignal, routes(group))
}

func routes(group []db.Admitted) workflows.EventInput {
	var input workflows.EventInput
	for _, d := range group {
		input.Routes = append(input.Routes, d.Route)
	}
	return input
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
