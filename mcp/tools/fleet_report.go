package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

func (ts *FleetTools) fleetReport() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		// Like the reports of the daemon's own attempts, these are not audited. Taking the attempt was.
		Name: "fleet/report", Title: "Report on an attempt", Permission: "fleet.work", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Tell the daemon how an attempt that the worker took is going, or how it went.",
		Returns:     "the daemon's reply.",
		Errors:      "conflict if the attempt has lost its lease.",
		Example:     `{"workerId":"worker_1","version":"1.0.0","attemptId":"task_7QK2MD.1.X4TRV7NA","parcel":"H4sIAAAAAAAAA6uuBQBDv6ajAgAAAA=="}`,
	}, func(ctx context.Context, in cluster.ReportRequest) (cluster.Parcel, error) {
		if err := ts.checkWorker(in.WorkerRef); err != nil {
			return cluster.Parcel{}, err
		}
		hostCall, err := cluster.Unpack[cluster.HostCall](in.Parcel)
		if err != nil {
			return cluster.Parcel{}, err
		}
		if hostCall.WaitsForPerson() {
			pipeline.Yield(ctx)
		}
		if err := ctx.Err(); err != nil {
			return cluster.Parcel{}, err
		}
		return pack(hostCall.Serve(ctx, ts.Dispatcher.HostFor(in.AttemptID, in.WorkerID)))
	})
}
