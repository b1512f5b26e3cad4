package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/hookwell/hookwell/activities"
)

// Names of the workflows. Open runs and schedules depend on them.
const (
	ReplayWorkflow    = "HookwellReplay"
	RetentionWorkflow = "HookwellRetention"
)

// Replay feeds a confirmed replay's events back to the dispatcher. The selection and the place in it
// are rows in PostgreSQL, so the history is the same few lines for one event or half a million.
func Replay(ctx workflow.Context, id string) error {
	ctx = workflow.WithActivityOptions(ctx, attemptOptions("Feed the events back"))
	return workflow.ExecuteActivity(ctx, activities.FeedReplay, id).Get(ctx, nil)
}

// Retention removes what finished events have outlived, and returns how much that was.
func Retention(ctx workflow.Context) (removed map[string]int, err error) {
	ctx = workflow.WithActivityOptions(ctx, attemptOptions("Expire payloads and delete old events"))
	err = workflow.ExecuteActivity(ctx, activities.Prune).Get(ctx, &removed)
	return removed, err
}
