package lifecycle

import (
	"cmp"
	"slices"

	"github.com/claudeflow/claude-flow/internal/agentdb"
	"github.com/claudeflow/claude-flow/internal/attempt"
	"github.com/claudeflow/claude-flow/internal/nodes"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/taskdb"
	"github.com/claudeflow/claude-flow/tasks"
)

// RanHere reports whether the work under a lease is this daemon's own, or was that of the last one with its state folder.
func (l *Rules) RanHere(lease *taskdb.Lease) bool {
	return lease.Ours() && lease.Node == l.Node && lease.Queue == ""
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
	live, liveErr := nodes.Live(tx)
	if err = cmp.Or(err, liveErr); err != nil || slices.ContainsFunc(live, func(n *nodes.Node) bool { return n.Kind == nodes.Daemon && n.ID != l.Node }) {
		return err // for the others nothing has changed
	}
	return cmp.Or(Excuse(tx), lift(tx, func(agentdb.Pause) bool { return true })) // the new daemon may have a new login, or a mended runtime
}

// Excuse renews the leases of clients, who could not while there was no daemon or no database.
func Excuse(tx *store.Tx) error {
	leases, err := taskdb.Leases(tx)
	for _, lease := range leases {
		if lease.Holder != taskdb.Client {
			continue
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err == nil {
			err = Renew(tx, task, lease)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// Lose ends work of which no report will come. It is charged what it had reported, and else its reservation.
func (l *Rules) Lose(tx *store.Tx, lease *taskdb.Lease, reason string, salvaged *tasks.Changes) error {
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return err
	}
	report := attempt.Report{Result: attempt.Interrupted(reason), Passed: task.Git.Passed}
	if report.Unstarted = lease.Queue != "" && lease.Worker == ""; !report.Unstarted && lease.Holder != taskdb.MergeQueue {
		report.Changes, report.Usage = salvaged, attempt.Priced(task.Attempts[lease.Attempt-1].Usage, l.Runtimes.Prices(lease.Runtime))
		report.Usage.Unknown = lease.AgentID != "" && report.Usage.USD == 0
	}
	return l.Record(tx, lease, report)
}

// Record stores the report of the work under a lease, which the caller has just read.
func (l *Rules) Record(tx *store.Tx, lease *taskdb.Lease, report attempt.Report) error {
	if lease.Holder == taskdb.MergeQueue {
		return l.settleMerge(tx, lease.TaskID, report)
	}
	return l.Settle(tx, lease.TaskID, lease.Attempt, report.Result)
}
