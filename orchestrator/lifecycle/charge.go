package lifecycle

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// cost returns what budgets are charged for a usage. With none reported, that is the reservation.
func cost(tx *store.Tx, lease *taskdb.Lease, usage tasks.Usage) (budget.Amount, error) {
	amount := budget.Of(usage)
	if !usage.Unknown {
		return amount, budget.Observe(tx, lease.Runtime, amount)
	}
	byChildren, err := budget.Charged(tx, lease.Account())
	left := lease.Reserved.Minus(byChildren)
	guess := budget.Amount{USD: min(left.USD, lease.Cap.USD), Tokens: min(left.Tokens, lease.Cap.Tokens)}
	if amount.Tokens > 0 && err == nil {
		var usd float64
		usd, err = budget.Guess(tx, lease.Runtime, amount.Tokens)
		guess.USD = min(guess.USD, usd)
	}
	return budget.Amount{USD: max(amount.USD, guess.USD), Tokens: cmp.Or(amount.Tokens, guess.Tokens)}, err
}

// charge records an attempt's usage, and returns its cost.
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
	ancestors, err := taskdb.Ancestors(tx, task)
	if err := cmp.Or(err, taskdb.Spend(tx, usage)); err != nil {
		return amount, err
	}
	for _, task = range ancestors {
		task.Usage = task.Usage.Plus(usage)
		if err := taskdb.Save(tx, task, ""); err != nil {
			return amount, err
		}
	}
	if task.RunID == "" {
		return amount, nil
	}
	run, err := runs.Get(tx, task.RunID)
	if err != nil {
		return amount, err
	}
	run.Usage = run.Usage.Plus(usage)
	return amount, runs.Save(tx, run, run.Status)
}

// usedUp reports whether an attempt that has itself spent own has come to the end of its reservation.
func usedUp(tx *store.Tx, lease *taskdb.Lease, own budget.Amount) (bool, error) {
	if lease.Reserved.IsZero() {
		return false, nil
	}
	byChildren, err := budget.Charged(tx, lease.Account())
	return own.Reaches(lease.Cap) || own.Plus(byChildren).Reaches(lease.Reserved), err
}

// overdrawn returns the error of a task that has used up its own budget, or nil.
func overdrawn(tx *store.Tx, task *taskdb.Row) (*tasks.Error, error) {
	charged, err := budget.Charged(tx, task.ID)
	if !charged.Reaches(budget.Amount(task.Budget)) {
		return nil, err
	}
	return &tasks.Error{Kind: tasks.KindBudget, Message: ownLimit(task).hold(charged, budget.Amount{}, budget.Amount{}).Reason}, err
}
