package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/hookwell/hookwell/activities"
)

// Batch makes the first attempt for many events. Any that does not finish goes back to the inbox, and gets a workflow of its own.
func Batch(ctx workflow.Context, input activities.BatchInput) (activities.BatchResult, error) {
	ctx = workflow.WithActivityOptions(ctx, attemptOptions("First attempts"))
	var result activities.BatchResult
	err := workflow.ExecuteActivity(ctx, activities.AttemptBatch, input).Get(ctx, &result)
	return result, err
}
