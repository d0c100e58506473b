package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// A task with tries stays Pending while copies of it, which land nothing, do its work side by side.
// It then starts its own branch from the best of them, has that judged as in a recheck, and goes on like any task.

// planTries gives a new task its tries. An empty name stands for the task's own runtime.
func (l *Rules) planTries(tx *store.Tx, task *taskdb.Row, spec *tasks.Spec, origin Origin) error {
	switch {
	case len(spec.Tries) == 0:
		return nil
	case len(spec.Tries) == 1:
		return fault.New(fault.Invalid, "tries needs two runtimes or more, which may be the same")
	case spec.Command != "" || spec.AssignToAgent != "":
		return fault.New(fault.Invalid, "each try has an agent of its own, so tries cannot go with command or assignToAgent")
	case origin.ParentID != "":
		return fault.New(fault.Forbidden, "a child task cannot have tries; create a child for each")
	}
	own := cmp.Or(spec.Runtime, l.DefaultRuntime(tx))
	for _, name := range spec.Tries {
		name = cmp.Or(strings.TrimSpace(name), own)
		if name == agents.External {
			return fault.New(fault.Invalid, "a try needs a runtime that the daemon runs, and not external")
		} else if err := l.checkInstalled(tx, name); err != nil {
			return err
		} else if spec.Model != "" && len(task.Tries) > 0 && name != task.Tries[0].Runtime {
			return fault.New(fault.Invalid, "one model cannot serve tries on different runtimes; give each runtime its model in the settings")
		}
		task.Tries = append(task.Tries, tasks.Try{Runtime: name})
	}
	spec.Runtime = task.Tries[0].Runtime
	return nil
}

// advanceTries starts the tries of a task that is ready, or chooses among them once all have ended.
func advanceTries(tx *store.Tx, task *taskdb.Row) error {
	tries, err := taskdb.Tries(tx, task)
	switch {
	case err != nil:
		return err
	case len(tries) == 0:
		return startTries(tx, task)
	case slices.ContainsFunc(tries, func(try *taskdb.Row) bool { return !try.Status.Ended() }):
		return nil
	}
	return chooseTry(tx, task, tries)
}

// shareOfBudget returns an equal part of what is left of a task's budget. A reviewer has a part too.
func shareOfBudget(tx *store.Tx, task *taskdb.Row) (budget.Amount, error) {
	charged, err := budget.Charged(tx, task.ID)
	return budget.Amount(task.Budget).Minus(charged).Part(len(task.Tries) + store.BoolToInt(task.Review != "")), err
}

func startTries(tx *store.Tx, task *taskdb.Row) error {
	share, err := shareOfBudget(tx, task)
	if err != nil {
		return err
	}
	for i, planned := range task.Tries {
		try := *task
		try.Name, try.TryOf, try.Tries = fmt.Sprintf("%s (try %d, %s)", task.MaskedLabel(), i+1, planned.Runtime), task.ID, nil
		try.Lane.Runtime, try.Budget, try.Message = planned.Runtime, tasks.Budget(share), ""
		try.Git.Merge, try.Review, try.NeedsApproval, try.AllowFailure = false, "", false, false
		try.Source, try.Backlog = nil, taskdb.Backlog{Account: task.Backlog.Account}
		if err := taskdb.InsertCopy(tx, &try); err != nil {
			return err
		}
		if err := taskdb.Move(tx, &try, tasks.Queued); err != nil {
			return err
		}
		task.Tries[i].TaskID = try.ID
	}
	task.StartedAt = tx.Now
	return taskdb.Save(tx, task, "task:progress")
}

// reopenTries retries the tries of a task that is retried before any was chosen.
func (l *Rules) reopenTries(tx *store.Tx, task *taskdb.Row) error {
	tries, err := taskdb.Tries(tx, task)
	if err != nil {
		return err
	}
	share, err := shareOfBudget(tx, task)
	if err != nil {
		return err
	}
	for i, try := range tries {
		task.Tries[i].Rank, task.Tries[i].Summary = 0, ""
		if !try.Status.Ended() || try.Status == tasks.Completed && task.Feedback == "" || isMerged(try) {
			continue
		}
		charged, err := budget.Charged(tx, try.ID)
		if err == nil {
			err = l.Retry(tx, try, task.Feedback, tasks.Budget(charged.Within(share).Plus(share)))
		}
		if err != nil {
			return err
		}
	}
	return taskdb.Save(tx, task, "")
}

// afterTry follows the end of a task that may be a try.
func afterTry(tx *store.Tx, try *taskdb.Row) error {
	if try.TryOf == "" {
		return nil
	}
	task, err := taskdb.Get(tx, try.TryOf)
	if err != nil || task.Status != tasks.Pending || !task.AwaitsTries() {
		return err
	}
	return advance(tx, task)
}

// cancelTries cancels the unfinished tries of a task that has ended.
func cancelTries(tx *store.Tx, task *taskdb.Row) error {
	var ids []string
	for _, try := range task.Tries {
		if try.TaskID != "" {
			ids = append(ids, try.TaskID)
		}
	}
	return cancelAll(tx, ids, "the task that it is a try of ended")
}

// askingTries returns those of a task's tries that wait for an answer.
func askingTries(tx *store.Tx, task *taskdb.Row) ([]*taskdb.Row, error) {
	if !task.AwaitsTries() {
		return nil, nil
	}
	tries, err := taskdb.Tries(tx, task)
	return slices.DeleteFunc(tries, func(try *taskdb.Row) bool { return try.Question == nil }), err
}

func explainTries(tx *store.Tx, task *taskdb.Row) (string, error) {
	tries, err := taskdb.Tries(tx, task)
	var states []string
	for i, try := range tries {
		state := string(try.Status)
		if try.Question != nil {
			state = "asking a question"
		}
		states = append(states, fmt.Sprintf("%s on %s is %s", store.ShortID(try.ID), task.Tries[i].Runtime, state))
	}
	return "it goes on with the best of its tries, once all have ended: " + strings.Join(states, ", "), err
}
