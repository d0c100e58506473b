package lifecycle

import (
	"slices"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// RanHere reports whether the work under a lease is this daemon's own, or was that of the last one with its state folder.
func (l *Rules) RanHere(lease *taskdb.Lease) bool {
	return lease.HeldByDaemon() && lease.Node == l.topology.NodeID && lease.Queue == ""
}

// RecoverAfterRestart deals with the leases and pauses that an earlier daemon left, once its processes are gone.
// recovered has, by task, the changes that were found in its worktrees.
func (l *Rules) RecoverAfterRestart(tx *store.Tx, recovered map[string]*tasks.Changes) error {
	leases, err := taskdb.Leases(tx)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		if !l.RanHere(lease) {
			continue
		}
		if err := l.SettleLost(tx, lease, "the daemon ended while it ran", recovered[lease.TaskID]); err != nil {
			return err
		}
	}
	live, err := cluster.Live(tx)
	if err != nil || slices.ContainsFunc(live, func(n *cluster.Node) bool { return n.Kind == cluster.Daemon && n.ID != l.topology.NodeID }) {
		return err // another daemon has been serving, so clients could renew, and the pauses still apply
	}
	if err := RenewClientLeases(tx); err != nil {
		return err
	}
	return endPauses(tx, func(roster.Pause) bool { return true }) // the new daemon may have a new login, or a repaired runtime
}
