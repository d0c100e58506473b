package lifecycle

import (
	"cmp"
	"slices"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// RanHere reports whether the work under a lease is this daemon's own, or was that of the last one with its state folder.
func (l *Rules) RanHere(lease *taskdb.Lease) bool {
	return lease.Ours() && lease.Node == l.topology.NodeID && lease.Queue == ""
}

// Restart deals with the leases and pauses that an earlier daemon left, once its processes are gone.
// salvaged has, by task, the changes that were found in its worktrees.
func (l *Rules) Restart(tx *store.Tx, salvaged map[string]*tasks.Changes) error {
	leases, err := taskdb.Leases(tx)
	for _, lease := range leases {
		if err == nil && l.RanHere(lease) {
			err = l.Lose(tx, lease, "the daemon ended while it ran", salvaged[lease.TaskID])
		}
	}
	live, liveErr := cluster.Live(tx)
	if err = cmp.Or(err, liveErr); err != nil || slices.ContainsFunc(live, func(n *cluster.Node) bool { return n.Kind == cluster.Daemon && n.ID != l.topology.NodeID }) {
		return err // while another daemon has been serving, clients could renew and pauses stand
	}
	return cmp.Or(Excuse(tx), lift(tx, func(roster.Pause) bool { return true })) // the new daemon may have a new login, or a mended runtime
}
