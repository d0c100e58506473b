package placement

import (
	"fmt"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// limit is a budget that an attempt falls under.
type limit struct {
	account string
	amount  budget.Amount
	// owner and remedy are words for the message of a task that the limit holds up.
	owner, remedy string
	renewsAt      time.Time
	// uncharged has been spent, but not charged to the account yet.
	uncharged budget.Amount
	// fixed says that the limit cannot grow while the task waits.
	fixed bool
}

// Reservation is what an attempt may spend, and the accounts that are charged for it.
type Reservation struct {
	Amount   budget.Amount
	Accounts []string
}

// limits returns the budgets above a task's own, and every account that it is charged to.
func (load *Load) limits(tx *store.Tx, task *taskdb.Row, agent *roster.Row) (limits []limit, accounts []string, err error) {
	own := limit{account: agent.ID, amount: budget.Amount(agent.Budget), owner: "the agent " + agent.Name, remedy: "give the task to another agent with tasks/assign"}
	if parent := load.Leases[task.ParentID]; parent != nil && !parent.Pool.IsZero() {
		limits = []limit{{account: parent.Account(), amount: parent.Pool, owner: "its parent's attempt", remedy: "give the parent a larger one", fixed: true}}
		limits[0].uncharged = parent.Cost.Minus(parent.Reserved.Minus(parent.Pool))
		accounts = append(slices.Clone(parent.Accounts), parent.Account(), task.ID)
		if !slices.Contains(accounts, agent.ID) {
			limits, accounts = append(limits, own), append(accounts, agent.ID)
		}
		return limits, accounts, nil
	}
	ancestors, err := taskdb.Ancestors(tx, task)
	if err != nil {
		return nil, nil, err
	}
	root := task
	for _, ancestor := range ancestors {
		root = ancestor
		limits = append(limits, limit{account: root.ID, amount: budget.Amount(root.Budget), owner: root.ID, remedy: "give that task a larger one", fixed: true})
	}
	if root.RunID != "" {
		run, err := runs.Get(tx, root.RunID)
		if err != nil {
			return nil, nil, err
		}
		limits = append(limits, limit{account: run.ID, amount: budget.Amount(run.Budget), owner: "its run", remedy: "raise it with `claude-flow workflow retry " + store.ShortID(run.ID) + " --budget N`"})
	}
	if account := root.Backlog.Account; account != "" {
		amount, err := budget.Limit(tx, account)
		if err != nil {
			return nil, nil, err
		}
		limits = append(limits, limit{account: account, amount: amount, owner: "its backlog", remedy: "raise it by running `claude-flow tasks import` again with a larger --budget"})
	}
	limits = append(limits, own, limit{
		account: budget.Day(tx.Now), amount: budget.Amount(load.settings.Orchestrator.DailyBudget),
		owner: "the day", remedy: "raise orchestrator.dailyBudget, or wait for midnight", renewsAt: budget.Tomorrow(tx.Now),
	})
	accounts = []string{task.ID}
	for _, limit := range limits {
		accounts = append(accounts, limit.account)
	}
	return slices.DeleteFunc(limits, func(l limit) bool { return l.amount.IsZero() }), accounts, nil
}

// committed returns what has been charged to an account, and what running attempts may still add.
func (load *Load) committed(tx *store.Tx, account string) (charged, reserved budget.Amount, err error) {
	for _, lease := range load.Leases {
		parent := load.Leases[lease.ParentID]
		// A child's reservation is part of its parent's, where both are charged to the account.
		covered := parent != nil && slices.Contains(lease.Accounts, parent.Account()) && slices.Contains(parent.Accounts, account)
		if covered || !slices.Contains(lease.Accounts, account) {
			continue
		}
		byChildren, err := budget.Charged(tx, lease.Account())
		if err != nil {
			return charged, reserved, err
		}
		reserved = reserved.Plus(lease.Reserved.Minus(byChildren))
	}
	charged, err = budget.Charged(tx, account)
	return charged, reserved, err
}

// Reserve works out an attempt's reservation: what is left of its task's budget, else an equal share of what is left of the others.
func (load *Load) Reserve(tx *store.Tx, task *taskdb.Row, agent *roster.Row) (none Reservation, hold Hold, err error) {
	var wanted budget.Amount
	if task.Budget != (tasks.Budget{}) {
		charged, reserved, err := load.committed(tx, task.ID)
		if err != nil || charged.Plus(reserved).Reaches(budget.Amount(task.Budget)) {
			return none, ownLimit(task).hold(charged, reserved, budget.Amount{}), err
		}
		wanted = budget.Amount(task.Budget).Minus(charged.Plus(reserved))
	}
	limits, accounts, err := load.limits(tx, task, agent)
	if err != nil {
		return none, hold, err
	}
	balances, charges := make([]budget.Balance, len(limits)), make([]budget.Amount, len(limits))
	for i, limit := range limits {
		charged, reserved, err := load.committed(tx, limit.account)
		if err != nil {
			return none, hold, err
		}
		charged = charged.Plus(limit.uncharged)
		balances[i], charges[i] = budget.Balance{Limit: limit.amount, Used: charged.Plus(reserved)}, charged
	}
	sharers := load.freePlaces()
	if task.ParentID != "" && len(balances) > 0 {
		siblings, err := taskdb.UnfinishedChildren(tx, task.ParentID)
		if err != nil {
			return none, hold, err
		}
		sharers = max(sharers, len(siblings))
	}
	// Each time that the task has spent a whole share, its next share doubles.
	reserved, full := budget.Reserve(wanted, balances, sharers>>task.Overruns, load.settings.Orchestrator.MaxConcurrentAgents)
	if full >= 0 {
		hold = limits[full].hold(charges[full], balances[full].Used.Minus(charges[full]), wanted)
	}
	return Reservation{reserved.Capped(wanted), accounts}, hold, nil
}

// OwnBudgetError returns the error of a task that has used up its own budget, or nil.
func OwnBudgetError(tx *store.Tx, task *taskdb.Row) (*tasks.Error, error) {
	charged, err := budget.Charged(tx, task.ID)
	if err != nil || !charged.Reaches(budget.Amount(task.Budget)) {
		return nil, err
	}
	return &tasks.Error{Kind: tasks.KindBudget, Message: ownLimit(task).hold(charged, budget.Amount{}, budget.Amount{}).Reason}, nil
}

func ownLimit(task *taskdb.Row) limit {
	return limit{account: task.ID, amount: budget.Amount(task.Budget), owner: "the task", remedy: "retry it with a larger budget", fixed: true}
}

func (l limit) hold(charged, reserved, wanted budget.Amount) Hold {
	reason := fmt.Sprintf("%s has a budget of %s, with %s charged", l.owner, l.amount, charged.Within(l.amount))
	if !reserved.IsZero() {
		reason += fmt.Sprintf(" and %s set aside for running attempts", reserved.Within(l.amount))
	}
	if !wanted.IsZero() {
		reason += fmt.Sprintf(", and the task needs %s", wanted)
	}
	if !charged.Reaches(l.amount) && !charged.Plus(wanted).Exceeds(l.amount) {
		return Hold{Reason: reason + "; it starts if they leave enough", Until: l.renewsAt}
	}
	return Hold{Reason: reason + "; " + l.remedy, Until: l.renewsAt, NeedsBudget: true, Permanent: l.fixed}
}
