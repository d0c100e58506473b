package lifecycle

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// cost returns what budgets are charged for a usage. Where the runtime did not report its cost, that is estimated, up to the reservation.
func cost(tx *store.Tx, lease *taskdb.Lease, usage tasks.Usage) (budget.Amount, error) {
	amount := budget.Of(usage)
	if !usage.Unknown {
		return amount, budget.RecordCost(tx, lease.Runtime, amount)
	}
	byChildren, err := budget.Charged(tx, lease.Account())
	if err != nil {
		return amount, err
	}
	left := lease.Reserved.Minus(byChildren)
	estimate := budget.Amount{USD: min(left.USD, lease.Cap.USD), Tokens: min(left.Tokens, lease.Cap.Tokens)}
	if amount.Tokens > 0 {
		usd, err := budget.EstimateCost(tx, lease.Runtime, amount.Tokens)
		if err != nil {
			return amount, err
		}
		estimate.USD = min(estimate.USD, usd)
	}
	return budget.Amount{USD: max(amount.USD, estimate.USD), Tokens: cmp.Or(amount.Tokens, estimate.Tokens)}, nil
}

// charge charges an attempt's cost to each of its lease's accounts, and returns that cost.
// It adds the usage to the totals of the day, the task, the task's ancestors and its run.
func charge(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, usage tasks.Usage) (amount budget.Amount, err error) {
	if usage == (tasks.Usage{}) {
		return amount, nil
	}
	if amount, err = cost(tx, lease, usage); err != nil {
		return amount, err
	}
	for _, account := range lease.Accounts {
		if err := budget.Charge(tx, account, amount); err != nil {
			return amount, err
		}
	}
	task.Usage = task.Usage.Plus(usage)
	if err := taskdb.AddUsage(tx, usage); err != nil {
		return amount, err
	}
	ancestors, err := taskdb.Ancestors(tx, task)
	if err != nil {
		return amount, err
	}
	root := task
	for _, ancestor := range ancestors {
		root = ancestor
		ancestor.Usage = ancestor.Usage.Plus(usage)
		if err := taskdb.Save(tx, ancestor, ""); err != nil {
			return amount, err
		}
	}
	if root.RunID == "" {
		return amount, nil
	}
	run, err := runs.Get(tx, root.RunID)
	if err != nil {
		return amount, err
	}
	run.Usage = run.Usage.Plus(usage)
	return amount, runs.Save(tx, run, run.Status)
}

// reservationSpent reports whether an attempt has reached the end of its reservation, given what its own agent has spent.
func reservationSpent(tx *store.Tx, lease *taskdb.Lease, own budget.Amount) (bool, error) {
	if lease.Reserved.IsZero() {
		return false, nil
	}
	byChildren, err := budget.Charged(tx, lease.Account())
	return own.Reaches(lease.Cap) || own.Plus(byChildren).Reaches(lease.Reserved), err
}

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
