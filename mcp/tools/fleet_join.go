package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

func pack(value any, err error) (cluster.Parcel, error) {
	if err != nil {
		return cluster.Parcel{}, err
	}
	text, err := cluster.Pack(value)
	return cluster.Parcel{Parcel: text}, err
}

func (ts *FleetTools) checkWorker(w cluster.WorkerRef) error {
	switch {
	case ts.Topology.Fleet == nil:
		return fault.New(fault.Invalid, "this daemon runs its attempts itself; to use workers, set fleet.temporal.address and restart it")
	case w.Version != ts.Version:
		return fault.New(fault.Invalid, "the daemon is version %s and the worker is %s; run the same on both", ts.Version, w.Version)
	case !strings.HasPrefix(w.WorkerID, string(cluster.Worker)+"_"):
		return fault.New(fault.Invalid, "workerId must begin with worker_")
	}
	return nil
}

func (ts *FleetTools) fleetJoin() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		// It counts as a read, since an audit record for each heartbeat would bury the rest.
		// The events system:joined and system:left record workers instead.
		Name: "fleet/join", Title: "Enlist a worker", Permission: "fleet.work", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Say that a worker is there, and what it can run. `claude-flow worker` calls it several times in each coordination.leaseTime.",
		Returns:     "the settings that the worker needs.",
		Errors:      "invalid if the daemon has no fleet, or is another version.",
		Example:     `{"workerId":"worker_1","version":"1.0.0","state":"starting"}`,
	}, func(ctx context.Context, in cluster.JoinRequest) (cluster.Parcel, error) {
		worker := &cluster.Node{ID: in.WorkerID, Name: in.Name, Places: max(1, in.Places), Draining: in.State == "draining", Problem: in.Problem}
		worker.Runtimes = slices.DeleteFunc(ts.Runtimes.Names(), func(name string) bool { return !slices.Contains(in.Runtimes, name) })
		err := ts.checkWorker(in.WorkerRef)
		switch {
		case err != nil, in.State == "starting":
		case in.State == "gone":
			err = ts.DB.Write(ctx, func(tx *store.Tx) error { return cluster.Leave(tx, in.WorkerID) })
		default:
			err = ts.Dispatcher.JoinWorker(ctx, worker)
		}
		if err != nil {
			return cluster.Parcel{}, err
		}
		return pack(ts.workerSettings(ctx, worker, in.State == "starting"))
	})
}

func (ts *FleetTools) workerSettings(ctx context.Context, worker *cluster.Node, starting bool) (cluster.WorkerSettings, error) {
	settings := ts.Settings.Get()
	out := cluster.WorkerSettings{
		Namespace: ts.Namespace, Prefix: ts.QueuePrefix, Queue: worker.Queue,
		LeaseTime: settings.Coordination.LeaseTime.Std(), ShutdownTime: settings.Orchestrator.ShutdownTimeout.Std(),
		Runtimes: settings.Runtimes, Secrets: settings.RuntimeSecrets(), PassEnv: settings.Orchestrator.PassEnv,
	}
	if project.InRepository(ts.Root) {
		out.Remote = ts.Topology.SharedRemote(settings)
	}
	if !starting || out.Remote == "" {
		return out, nil
	}
	pipeline.Yield(ctx)
	var err error
	if out.Tips, err = ts.Repo.Tips(ctx, out.Remote); err != nil {
		return cluster.WorkerSettings{}, fault.New(fault.Unavailable, "the daemon cannot reach the remote %s: %s", out.Remote, settings.Mask(err.Error()))
	}
	out.Hooks, _, _ = ts.Repo.Hooks(ctx, "HEAD") // a clone with no commit runs none
	out.Signs = ts.Repo.Signs(ctx)
	return out, nil
}
