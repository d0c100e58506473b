package lifecycle

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// HoldForBudget deals with a queued task that a budget holds up. It fails the task if the hold is permanent, and else announces the hold once.
func HoldForBudget(tx *store.Tx, taskID string, hold placement.Hold) error {
	task, err := taskdb.Get(tx, taskID)
	if err != nil || task.Status != tasks.Queued {
		return err
	}
	if !hold.Permanent {
		if task.Message != "" {
			return nil
		}
		task.Message = hold.Reason
		return taskdb.Save(tx, task, "task:blocked")
	}
	if task.Usage.Unknown {
		hold.Reason += ". Costs that were not reported were assumed"
	}
	if last := task.Error; last != nil && last.Kind != tasks.KindBudget {
		hold.Reason = last.Message + ". It was not tried again, since " + hold.Reason
	}
	task.Error = &tasks.Error{Kind: tasks.KindBudget, Message: hold.Reason}
	return end(tx, task, tasks.Failed)
}

// requeueIfBudgetLeft queues a task for another share of a larger budget if it only spent its reservation, and else fails it.
func requeueIfBudgetLeft(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, charged budget.Amount) error {
	ownBudgetErr, err := placement.OwnBudgetError(tx, task)
	if err != nil {
		return err
	}
	spent, err := reservationSpent(tx, lease, charged)
	if err != nil {
		return err
	}
	if ownBudgetErr == nil && spent {
		task.Attempts[lease.Attempt-1].Outcome = "interrupted"
		task.Overruns++
		return scheduleRetry(tx, task, 0)
	}
	task.Error = cmp.Or(ownBudgetErr, task.Error)
	return end(tx, task, tasks.Failed)
}
