package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

func (ts *FleetTools) fleetTake() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "fleet/take", Title: "Fetch an attempt", Permission: "fleet.work", Effect: pipeline.Adds, Unlisted: true, Exempt: true,
		Description: "Give a worker the attempt that Temporal has sent it. No other worker can then have that.",
		Returns:     "all that the attempt needs.",
		Errors:      "conflict if it has ended, or is another worker's.",
		Example:     `{"workerId":"worker_1","version":"1.0.0","attemptId":"task_7QK2MD.1.X4TRV7NA"}`,
	}, func(ctx context.Context, in cluster.AttemptRef) (cluster.Parcel, error) {
		if err := ts.checkWorker(in.WorkerRef); err != nil {
			return cluster.Parcel{}, err
		}
		return pack(ts.Dispatcher.Take(ctx, in.AttemptID, in.WorkerID))
	})
}
