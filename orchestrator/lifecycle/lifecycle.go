// Package lifecycle is the only place where one transaction spans tasks, agents and runs.
//
// Most methods of Rules are one thing that can happen: a task is created, started, settled,
// cancelled or retried, an agent is spawned or terminated, a run begins. Each carries the
// consequences through, in its caller's transaction, before it returns. The others only look:
// Load, Route and Outlook tell the dispatcher what could start, and Describe tells a caller why it has not.
//
// Follow a task through Create, Start and Settle, and then through propagate to those that depend on it.
package lifecycle

import (
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Rules apply the settings to what happens. They keep no state of their own: all of that is in the transaction.
type Rules struct {
	settings *config.Live
	runtimes *runtimes.Set
	repo     *checkout.Repo
	topology cluster.Topology
}

// New returns the rules of one daemon.
func New(settings *config.Live, runtimes *runtimes.Set, repo *checkout.Repo, topology cluster.Topology) *Rules {
	return &Rules{settings: settings, runtimes: runtimes, repo: repo, topology: topology}
}
