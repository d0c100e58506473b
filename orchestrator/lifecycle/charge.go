package lifecycle

import (
	"cmp"
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// estimate returns what a usage has cost, with a high guess for tokens whose cost was not reported.
func estimate(tx *store.Tx, runtime string, usage tasks.Usage) (budget.Amount, error) {
	amount := budget.Of(usage)
	if !usage.Unknown {
		return amount, nil
	}
	usd, err := budget.EstimateCost(tx, runtime, usage)
	amount.USD = max(amount.USD, usd)
	return amount, err
}

// cost returns what budgets are charged for a usage. Where the runtime did not report its cost, that is estimated, up to the reservation.
// An attempt that reported nothing is charged all of that, or half if it ended so that another can follow.
func cost(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, usage tasks.Usage) (budget.Amount, error) {
	amount := budget.Of(usage)
	if !usage.Unknown {
		return amount, budget.RecordCost(tx, lease.Runtime, usage)
	}
	byChildren, err := spentByChildren(tx, lease)
	if err != nil {
		return amount, err
	}
	left := lease.Reserved.Minus(byChildren)
	assumed := budget.Amount{USD: min(left.USD, lease.Cap.USD), Tokens: min(left.Tokens, lease.Cap.Tokens)}
	if amount.Tokens > 0 {
		estimated, err := estimate(tx, lease.Runtime, usage)
		if err != nil {
			return amount, err
		}
		assumed.USD = min(assumed.USD, estimated.USD)
	} else if task.Dialogue.Asked != nil || len(task.Choice.Rivals) > 0 {
		assumed = assumed.Part(2)
	}
	return budget.Amount{USD: max(amount.USD, assumed.USD), Tokens: cmp.Or(amount.Tokens, assumed.Tokens)}, nil
}

// spentByChildren returns what an attempt's children and their own have been charged, and what those that are running would be.
func spentByChildren(tx *store.Tx, lease *taskdb.Lease) (budget.Amount, error) {
	spent, err := budget.Charged(tx, lease.Account())
	if err != nil || !lease.Delegated {
		return spent, err
	}
	leases, err := taskdb.Leases(tx)
	for _, other := range leases {
		if !slices.Contains(other.Accounts, lease.Account()) {
			continue
		} else if other.Silent && !other.Delegated {
			spent = spent.Plus(other.Cap)
		} else {
			spent = spent.Plus(other.Cost)
		}
	}
	return spent, err
}

// charge charges an attempt's cost to each of its lease's accounts, and returns that cost.
// It adds the usage to the totals of the day, the task, the task's ancestors and its run.
func charge(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, usage tasks.Usage) (amount budget.Amount, err error) {
	if usage == (tasks.Usage{}) {
		return amount, nil
	}
	if amount, err = cost(tx, task, lease, usage); err != nil {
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

// lowerChildReservations lowers the reservations of children that outlast their parent's attempt, to equal parts of what that has left of its own.
func lowerChildReservations(tx *store.Tx, parent *taskdb.Lease, charged budget.Amount) error {
	if !parent.Delegated || parent.Reserved.IsZero() {
		return nil
	}
	byChildren, err := spentByChildren(tx, parent)
	if err != nil {
		return err
	}
	leases, err := taskdb.Leases(tx)
	leases = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool { return l.ParentID != parent.TaskID || l.Silent || l.Reserved.IsZero() })
	for _, child := range leases {
		spent, err := spentByChildren(tx, child)
		if err != nil {
			return err
		}
		part := parent.Reserved.Minus(charged.Plus(byChildren)).Part(len(leases))
		allowed := spent.Plus(child.Cost).Plus(part).Plus(budget.Least).Within(parent.Reserved)
		child.Reserved, child.Cap, child.Pool = child.Reserved.Capped(allowed), child.Cap.Capped(allowed), child.Pool.Capped(allowed)
		if err := child.Save(tx); err != nil {
			return err
		}
	}
	return err
}

// reservationSpent reports whether an attempt has reached the end of its reservation, given what its own agent has spent.
// A child's is part of its parent's, and so ends with that.
func reservationSpent(tx *store.Tx, lease *taskdb.Lease, own budget.Amount) (bool, error) {
	if lease.Reserved.IsZero() {
		return false, nil
	}
	byChildren, err := spentByChildren(tx, lease)
	if spent := own.Reaches(lease.Cap) || own.Plus(byChildren).Reaches(lease.Reserved); spent || err != nil || lease.ParentID == "" {
		return spent, err
	}
	parent, err := taskdb.LeaseOf(tx, lease.ParentID)
	if parent == nil || !slices.Contains(lease.Accounts, parent.Account()) {
		return false, err
	}
	parent.Cap = budget.Amount{} // which stops only the parent's own agent
	return reservationSpent(tx, parent, parent.Cost)
}

const assumedCosts = ". Costs that were not reported were assumed; a runtime that counts tokens can be given prices in the settings"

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
		hold.Reason += assumedCosts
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
	spent, err := reservationSpent(tx, lease, budget.Amount{USD: max(charged.USD, lease.Cost.USD), Tokens: charged.Tokens}) // it may have been stopped by an estimate
	if err != nil {
		return err
	}
	if ownBudgetErr == nil && spent {
		task.Attempts[lease.Attempt-1].Outcome = "interrupted"
		task.Overruns++
		return scheduleRetry(tx, task, 0)
	}
	if ownBudgetErr != nil && task.Usage.Unknown {
		ownBudgetErr.Message += assumedCosts
	}
	task.Error = cmp.Or(ownBudgetErr, task.Error)
	return end(tx, task, tasks.Failed)
}
