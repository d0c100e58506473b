package lifecycle

import (
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// A person may merge another try than the chosen one. It then lands in its task's place, and that task completes with it.

// standInForTask prepares a task that may be a try for being merged.
// It refuses while the try's task may land another, and if that has a reviewer, who has not approved this one.
func standInForTask(tx *store.Tx, try *taskdb.Row) error {
	if try.TryOf == "" {
		return nil
	}
	task, err := taskdb.Get(tx, try.TryOf)
	switch {
	case err != nil:
		return err
	case task.Review != "":
		return fault.New(fault.Conflict, "%s has not been reviewed, which its task's work must be; to take it anyway, run: git merge %s", try.Named(), try.Changes.Branch)
	case !task.Status.Ended():
		return fault.New(fault.Conflict, "%s goes on with its best try; to land this one instead, first run: claude-flow tasks cancel %s", task.Named(), store.ShortID(task.ID))
	case isMerged(task):
		return fault.New(fault.Conflict, "%s has landed another try; to land this one instead, first run: claude-flow tasks revert %s", task.Named(), store.ShortID(task.ID))
	}
	try.Name, try.Source, try.Backlog = task.Name, task.Source, task.Backlog
	return nil
}

// completeWithTry gives a try's task the work that the try has just landed, unless that has landed its own or is on its way to.
func completeWithTry(tx *store.Tx, try *taskdb.Row) error {
	if try.TryOf == "" {
		return nil
	}
	task, err := taskdb.Get(tx, try.TryOf)
	if err != nil || !task.Status.Ended() || isMerged(task) {
		return err
	}
	for i := range task.Tries {
		task.Tries[i].Chosen = task.Tries[i].TaskID == try.ID
	}
	task.Changes, task.Choice = new(*try.Changes), taskdb.Choice{Commit: try.Changes.Commit, AgentID: lastWorker(try)}
	task.Changes.Branch, task.Changes.Landed = "", new(*try.Changes.Landed)
	if !task.Changes.Landed.AlreadyThere {
		task.Changes.Landed.With = try.ID
	}
	task.Output, task.Checks, task.Evidence, task.PullRequest = try.Output, try.Checks, try.Evidence, try.PullRequest
	task.Error, task.Message, task.Dismissed = nil, "", false
	if err := taskdb.Move(tx, task, tasks.Pending); err != nil {
		return err
	}
	if err := propagate(tx, task); err != nil { // which revives its dependents
		return err
	}
	return completeAs(tx, task, try.Verified)
}
