package lifecycle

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
	// whose and remedy are for the task that it holds up.
	whose, remedy string
	renews        time.Time
	// drawn has been spent of it without being charged yet.
	drawn budget.Amount
	// final says that it cannot grow while the task waits.
	final bool
}

// funding is what an attempt may spend, and who pays.
type funding struct {
	reserved budget.Amount
	accounts []string
}

// limits returns the budgets above a task's own, and every account that it is charged to.
func (l *Rules) limits(tx *store.Tx, task *taskdb.Row, agent *roster.Row, load *Load) (limits []limit, accounts []string, err error) {
	own := limit{account: agent.ID, amount: budget.Amount(agent.Budget), whose: "the agent " + agent.Name, remedy: "give the task to another agent with tasks/assign"}
	if parent := load.Leases[task.ParentID]; parent != nil && !parent.Pool.IsZero() {
		limits = []limit{{account: parent.Account(), amount: parent.Pool, whose: "its parent's attempt", remedy: "give the parent a larger one", final: true}}
		limits[0].drawn = budget.Of(parent.Spent).Minus(parent.Reserved.Minus(parent.Pool))
		if accounts = append(slices.Clone(parent.Accounts), parent.Account(), task.ID); !slices.Contains(accounts, agent.ID) {
			limits, accounts = append(limits, own), append(accounts, agent.ID)
		}
		return limits, accounts, nil
	}
	ancestors, err := taskdb.Ancestors(tx, task)
	if err != nil {
		return nil, nil, err
	}
	root := task
	for _, root = range ancestors {
		limits = append(limits, limit{account: root.ID, amount: budget.Amount(root.Budget), whose: root.ID, remedy: "give that task a larger one", final: true})
	}
	if root.RunID != "" {
		run, err := runs.Get(tx, root.RunID)
		if err != nil {
			return nil, nil, err
		}
		limits = append(limits, limit{account: run.ID, amount: budget.Amount(run.Budget), whose: "its run", remedy: "raise it with `claude-flow workflow retry " + store.Ending(run.ID) + " --budget N`"})
	}
	limits = append(limits, own, limit{
		account: budget.Day(tx.Now), amount: budget.Amount(l.settings.Get().Orchestrator.DailyBudget),
		whose: "the day", remedy: "raise orchestrator.dailyBudget, or wait for midnight", renews: budget.Tomorrow(tx.Now),
	})
	accounts = []string{task.ID}
	for _, limit := range limits {
		accounts = append(accounts, limit.account)
	}
	return slices.DeleteFunc(limits, func(l limit) bool { return l.amount.IsZero() }), accounts, nil
}

// standing returns what has been charged to an account, and what running attempts may still add.
func (load *Load) standing(tx *store.Tx, account string) (charged, reserved budget.Amount, err error) {
	for _, lease := range load.Leases {
		parent := load.Leases[lease.ParentID]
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

// fund works out an attempt's reservation: what is left of its task's budget, else an equal share of what is left of the others.
func (l *Rules) fund(tx *store.Tx, task *taskdb.Row, agent *roster.Row, load *Load) (f funding, hold Hold, err error) {
	var wanted budget.Amount
	if task.Budget != (tasks.Budget{}) {
		charged, reserved, err := load.standing(tx, task.ID)
		if err != nil || charged.Plus(reserved).Reaches(budget.Amount(task.Budget)) {
			return f, ownLimit(task).hold(charged, reserved, budget.Amount{}), err
		}
		wanted = budget.Amount(task.Budget).Minus(charged.Plus(reserved))
	}
	limits, accounts, err := l.limits(tx, task, agent, load)
	if err != nil {
		return f, hold, err
	}
	rooms, charges := make([]budget.Room, len(limits)), make([]budget.Amount, len(limits))
	for i, limit := range limits {
		charged, reserved, err := load.standing(tx, limit.account)
		if err != nil {
			return f, hold, err
		}
		charged = charged.Plus(limit.drawn)
		rooms[i], charges[i] = budget.Room{Limit: limit.amount, Taken: charged.Plus(reserved)}, charged
	}
	sharers := l.places(load)
	if task.ParentID != "" && len(rooms) > 0 {
		siblings, err := taskdb.UnfinishedChildren(tx, task.ParentID)
		if err != nil {
			return f, hold, err
		}
		sharers = max(sharers, len(siblings))
	}
	reserved, full := budget.Reserve(wanted, rooms, sharers>>task.Overruns, l.settings.Get().Orchestrator.MaxConcurrentAgents)
	if full >= 0 {
		hold = limits[full].hold(charges[full], rooms[full].Taken.Minus(charges[full]), wanted)
	}
	return funding{reserved.Capped(wanted), accounts}, hold, nil
}

func ownLimit(task *taskdb.Row) limit {
	return limit{account: task.ID, amount: budget.Amount(task.Budget), whose: "the task", remedy: "retry it with a larger budget", final: true}
}

func (l limit) hold(charged, reserved, wanted budget.Amount) Hold {
	reason := fmt.Sprintf("%s has a budget of %s, with %s charged", l.whose, l.amount, charged.Within(l.amount))
	if !reserved.IsZero() {
		reason += fmt.Sprintf(" and %s set aside for running attempts", reserved.Within(l.amount))
	}
	if !wanted.IsZero() {
		reason += fmt.Sprintf(", and the task needs %s", wanted)
	}
	if !charged.Reaches(l.amount) && !charged.Plus(wanted).Passes(l.amount) {
		return Hold{Reason: reason + "; it starts if they leave enough", Until: l.renews}
	}
	return Hold{Reason: reason + "; " + l.remedy, Until: l.renews, hopeless: l.final, Budget: true}
}

// Starve deals with a queued task that a budget holds up: it fails one that has no hope, and announces any other once.
func (l *Rules) Starve(tx *store.Tx, taskID string, hold Hold) error {
	task, err := taskdb.Get(tx, taskID)
	switch {
	case err != nil || task.Status != tasks.Queued:
		return err
	case hold.hopeless:
	case task.Message == "":
		task.Message = hold.Reason
		return taskdb.Save(tx, task, "task:blocked")
	default:
		return nil
	}
	if task.Usage.Unknown {
		hold.Reason += ". Costs that were not reported were assumed"
	}
	if last := task.Error; last != nil && last.Kind != tasks.KindBudget {
		hold.Reason = last.Message + ". It was not tried again, since " + hold.Reason
	}
	task.Error = &tasks.Error{Kind: tasks.KindBudget, Message: hold.Reason}
	return l.end(tx, task, tasks.Failed)
}
