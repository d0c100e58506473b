package lifecycle

import (
	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/attempt"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Restart deals with the leases and pauses that an earlier daemon left, once its processes are gone.
// salvaged has, by task, the changes that were found in its worktrees.
func (l *Rules) Restart(tx *store.Tx, salvaged map[string]*tasks.Changes) error {
	leases, err := tasks.Leases(tx)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		task, err := tasks.Get(tx, lease.TaskID)
		if err != nil {
			return err
		}
		result := attempt.Interrupted("the daemon ended while it ran")
		switch lease.Holder {
		case tasks.Client: // it could not renew while there was no daemon
			err = Renew(tx, task, lease)
		case tasks.MergeQueue:
			err = l.SettleMerge(tx, task.ID, attempt.Landing{Result: result, Passed: task.Git.Passed})
		default:
			result.Changes, result.Usage = salvaged[task.ID], attempt.Priced(task.Attempts[lease.Attempt-1].Usage, l.Runtimes.Prices(lease.Runtime))
			result.Usage.Unknown = lease.AgentID != "" && result.Usage.USD == 0
			err = l.Settle(tx, task.ID, lease.Attempt, result)
		}
		if err != nil {
			return err
		}
	}
	return lift(tx, func(agents.Pause) bool { return true }) // the new daemon may have a new login, or a mended runtime
}
