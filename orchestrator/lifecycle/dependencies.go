package lifecycle

import (
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// advance queues a Pending task whose dependencies are done, or cancels it if one of them has failed.
func advance(tx *store.Tx, task *taskdb.Row) error {
	failed, err := taskdb.FailedDependency(tx, task.ID)
	if err != nil {
		return err
	}
	if failed != nil {
		err = cancelForDependency(tx, task, failed)
	} else {
		err = queueIfReady(tx, task)
	}
	if err != nil || !task.Status.Ended() {
		return err
	}
	if err := cancelChildren(tx, task); err != nil {
		return err
	}
	return propagate(tx, task)
}

func queueIfReady(tx *store.Tx, task *taskdb.Row) error {
	if unmet, err := taskdb.UnmetDependency(tx, task.ID); unmet != "" || err != nil || task.Question != nil {
		return err
	}
	var step *runs.Release
	var err error
	if task.RunID != "" {
		if step, err = runs.NewRelease(tx, task); err != nil {
			return err
		}
	}
	if (len(task.Dependencies) > 0 || step != nil) && (!mayStartFromHeldWork(task) || step != nil && step.DependsOnOutcomes()) {
		if held, err := taskdb.UnsettledDependency(tx, task.ID); held != nil || err != nil {
			return err
		}
	}
	if step != nil {
		return releaseStep(tx, step)
	}
	if approved, err := checkApproval(tx, task); !approved {
		return err
	}
	if task.AwaitsTries() {
		return advanceTries(tx, task)
	}
	return taskdb.Move(tx, task, tasks.Queued)
}

func dependencyError(dependency *taskdb.Row) *tasks.Error {
	return &tasks.Error{Kind: tasks.KindDependency, Message: fmt.Sprintf("it depends on %s, which is %s; retrying that revives it",
		dependency.Named(), dependency.Status)}
}

func cancelForDependency(tx *store.Tx, task, dependency *taskdb.Row) error {
	task.Error, task.Message = dependencyError(dependency), ""
	return moveAndWithdraw(tx, task, tasks.Cancelled)
}

// propagate updates the run of a task that has ended or been reopened, and every task that depends on it, directly or not.
func propagate(tx *store.Tx, first *taskdb.Row) error {
	stepFailed := false
	for queue := []*taskdb.Row{first}; len(queue) > 0; queue = queue[1:] {
		task := queue[0]
		// A step that a failed dependency cancelled counts as failed, unless that failure is the one being propagated.
		cancelledByFailure := task.Status == tasks.Cancelled && task.Error != nil && (first.Done() || task == first)
		if task.RunID != "" && !task.Done() && (task.Status == tasks.Failed || cancelledByFailure) {
			stepFailed = true
		}
		dependents, err := taskdb.UpdateDependents(tx, task)
		if err != nil {
			return err
		}
		for _, id := range dependents {
			changed, err := updateDependent(tx, id, task)
			if err != nil {
				return err
			}
			if changed == nil {
				continue
			}
			queue = append(queue, changed)
			if changed.Status.Ended() {
				if err := cancelChildren(tx, changed); err != nil {
					return err
				}
			}
		}
	}
	return settleRun(tx, first.RunID, stepFailed)
}

// updateDependent updates one dependent, and returns it if its own dependents must be updated in turn.
func updateDependent(tx *store.Tx, id string, dependency *taskdb.Row) (*taskdb.Row, error) {
	if dependency.Done() { // asked first, so that a task with many dependencies is not read for each
		if unmet, err := taskdb.UnmetDependency(tx, id); unmet != "" || err != nil {
			return nil, err
		}
	}
	task, err := taskdb.Get(tx, id)
	if err != nil {
		return nil, err
	}
	wasEnded, wasDone := task.Status.Ended(), task.Done()
	switch waiting := task.Status == tasks.Pending || task.Status == tasks.Queued; {
	case task.IsHeld() && (dependency.Done() || !dependency.Status.Ended()):
		if task.Judging.Behind && dependency.Status.Ended() {
			err = awaitDependencies(tx, task)
		}
	case dependency.Done():
		if task.Status == tasks.Pending && task.ReadyAt.IsZero() {
			err = queueIfReady(tx, task)
		}
	case dependency.Status.Ended():
		if waiting {
			err = cancelForDependency(tx, task, dependency)
		}
	case task.Status == tasks.Pending && task.NeedsApproval && task.Question == nil: // approval is asked for again once the dependency has a result
		task.Message = ""
		if err := inbox.Withdraw(tx, task.ID, "", "a task that it depends on is being done again"); err != nil {
			return nil, err
		}
		err = taskdb.Save(tx, task, "")
	case task.Status == tasks.Queued, task.Status == tasks.Skipped: // a skipped step's condition is then decided again
		task.Message, task.Output = "", nil
		err = moveAndWithdraw(tx, task, tasks.Pending)
	case task.Status == tasks.Cancelled && task.Error != nil && task.Error.Kind == tasks.KindDependency:
		err = undoDependencyCancel(tx, task)
	}
	if wasEnded == task.Status.Ended() && wasDone == task.Done() {
		return nil, err
	}
	return task, err
}

func undoDependencyCancel(tx *store.Tx, task *taskdb.Row) error {
	if failed, err := taskdb.FailedDependency(tx, task.ID); failed != nil || err != nil {
		return err
	}
	task.Error = nil
	return taskdb.Move(tx, task, tasks.Pending)
}

// ReleaseDue queues the tasks whose delay before another attempt is over.
func ReleaseDue(tx *store.Tx) error {
	due, err := taskdb.Due(tx)
	if err != nil {
		return err
	}
	for _, id := range due {
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		if task.Status != tasks.Pending {
			continue
		}
		task.ReadyAt = time.Time{}
		if err := advance(tx, task); err != nil {
			return err
		}
		if task.Status == tasks.Pending {
			if err := taskdb.Save(tx, task, "task:pending"); err != nil {
				return err
			}
		}
	}
	return nil
}
