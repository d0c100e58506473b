package tools

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

// WorkerRef names the worker that calls.
type WorkerRef struct {
	WorkerID string `json:"workerId" min:"1" max:"100" jsonschema:"The worker's id"`
	Version  string `json:"version" jsonschema:"Its version, which must be the daemon's"`
}

// Enlistment is the input of fleet/join.
type Enlistment struct {
	WorkerRef
	State    string   `json:"state" enum:"starting,ready,draining,gone" jsonschema:"Only one that is ready is sent work"`
	Name     string   `json:"name,omitempty" max:"1000" jsonschema:"Its machine and folder"`
	Runtimes []string `json:"runtimes,omitempty" jsonschema:"The runtimes whose programs it has"`
	Problem  string   `json:"problem,omitempty" max:"1000" jsonschema:"Why it is draining, unless it is stopping"`
	Places   int      `json:"places,omitempty" min:"1" max:"10000" jsonschema:"How many attempts it takes at once"`
}

// Parcel is the result of the methods that workers call.
type Parcel struct {
	Parcel string `json:"parcel" jsonschema:"For a worker of this version to read"`
}

// Terms are what a worker needs of the daemon's settings. None of the daemon's own credentials is among them.
type Terms struct {
	// Prefix begins the project's queues. Queue is the worker's, once it is ready.
	Namespace, Prefix, Queue string
	LeaseTime, ShutdownTime  time.Duration
	Runtimes                 map[string]config.Runtime
	// Secrets are the values in Runtimes to mask.
	PassEnv, Secrets []string
	// Remote is empty unless the project is a git repository.
	Remote string
	// Tips are the commits of that remote's branches, by which a worker that is starting knows that its own is the same.
	Tips []string
}

func pack(value any, err error) (Parcel, error) {
	if err != nil {
		return Parcel{}, err
	}
	text, err := cluster.Pack(value)
	return Parcel{text}, err
}

func (k *Kit) admitWorker(w WorkerRef) error {
	switch {
	case k.Rules.Fleet == nil:
		return fault.New(fault.Invalid, "this daemon runs its attempts itself; to use workers, set fleet.temporal.address and restart it")
	case w.Version != k.Server.Version:
		return fault.New(fault.Invalid, "the daemon is version %s and the worker is %s; run the same on both", k.Server.Version, w.Version)
	case !strings.HasPrefix(w.WorkerID, string(cluster.Worker)+"_"):
		return fault.New(fault.Invalid, "workerId must begin with worker_")
	}
	return nil
}

func (k *Kit) fleetJoin() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		// It counts as a read, since an audit record for each sign of life would bury the rest. The events system:joined and system:left tell of it.
		Name: "fleet/join", Title: "Enlist a worker", Permission: "fleet.work", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Say that a worker is there, and what it can run. `claude-flow worker` calls it several times in each coordination.leaseTime.",
		Returns:     "the settings that the worker needs.",
		Errors:      "invalid if the daemon has no fleet, or is another version.",
		Example:     `{"workerId":"worker_1","version":"1.0.0","state":"starting"}`,
	}, func(ctx context.Context, in Enlistment) (Parcel, error) {
		worker := &cluster.Node{ID: in.WorkerID, Name: in.Name, Places: max(1, in.Places), Draining: in.State == "draining", Problem: in.Problem}
		worker.Runtimes = slices.DeleteFunc(k.Rules.Runtimes.Names(), func(name string) bool { return !slices.Contains(in.Runtimes, name) })
		err := k.admitWorker(in.WorkerRef)
		switch {
		case err != nil, in.State == "starting":
		case in.State == "gone":
			err = k.DB.Write(ctx, func(tx *store.Tx) error { return cluster.Leave(tx, in.WorkerID) })
		default:
			err = k.Dispatcher.Enlist(ctx, worker)
		}
		if err != nil {
			return Parcel{}, err
		}
		return pack(k.terms(ctx, worker, in.State == "starting"))
	})
}

func (k *Kit) terms(ctx context.Context, worker *cluster.Node, starting bool) (Terms, error) {
	settings := k.Settings.Get()
	terms := Terms{
		Namespace: k.Temporal.Namespace, Prefix: k.QueuePrefix, Queue: worker.Queue,
		LeaseTime: settings.Coordination.LeaseTime.Std(), ShutdownTime: settings.Orchestrator.ShutdownTimeout.Std(),
		Runtimes: settings.Runtimes, Secrets: settings.RuntimeSecrets(), PassEnv: settings.Orchestrator.PassEnv,
	}
	if project.InRepository(k.Project.Root) {
		terms.Remote = k.Rules.Share()
	}
	if !starting || terms.Remote == "" {
		return terms, nil
	}
	pipeline.Yield(ctx)
	var err error
	if terms.Tips, err = k.Rules.Repo.Tips(ctx, terms.Remote); err != nil {
		return Terms{}, fault.New(fault.Unavailable, "the daemon cannot reach the remote %s: %s", terms.Remote, settings.Mask(err.Error()))
	}
	return terms, nil
}
