// Package lifecycle is the only place where one transaction spans tasks, agents and runs.
//
// Each exported function is one thing that can happen: a task is created, started, settled, cancelled or retried,
// an agent is spawned or terminated, a run begins. It applies every consequence in its caller's transaction.
// Those that depend on the settings or the runtimes are methods of Rules. Describe only reads, and says why a task waits.
//
// Follow a task through Create, Start and Settle, and then through end and propagate to the tasks that depend on it.
//
// A question ends its attempt, because a waiting agent would occupy a place all night and could not survive a restart.
// Every prompt has all of a task's messages, so one that a runtime lost in a crash still reaches the next attempt.
// A recheck is an attempt that skips the work, so it needs no lease or recovery of its own.
// A task with tries takes over the best one's commit, so its dependents need not know of the tries.
// A budget's reservation is stored in the lease, and ends in the transaction that charges the attempt, so none can leak.
package lifecycle

import (
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// Rules apply the settings to what happens. They keep no state of their own: all of that is in the transaction.
type Rules struct {
	// Forges is nil where no task is created, and no pull request opened.
	Forges *deliver.Forges

	settings *config.Live
	runtimes *runtimes.Set
	repo     *checkout.Repo
	topology cluster.Topology
}

// New returns the rules of one daemon.
func New(settings *config.Live, runtimes *runtimes.Set, repo *checkout.Repo, topology cluster.Topology) *Rules {
	return &Rules{settings: settings, runtimes: runtimes, repo: repo, topology: topology}
}

// ReadLoad returns the work that is running, for deciding what else can start.
func (l *Rules) ReadLoad(tx *store.Tx) (*placement.Load, error) {
	load, err := placement.Read(tx, l.settings.Get(), l.runtimes, l.topology)
	if err == nil {
		load.DefaultRuntime, load.Fallbacks = l.DefaultRuntime, l.fallbacks
	}
	return load, err
}
