package lifecycle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// releaseStep queues, skips or ends a task of a run whose dependencies are done.
func releaseStep(tx *store.Tx, step *runs.Release) error {
	task := step.Task()
	status, err := nextStepStatus(tx, task, step)
	if failure, ok := errors.AsType[*tasks.Error](err); ok {
		failure.Message = step.Mask(failure.Message)
		task.Error, status, err = failure, tasks.Failed, nil
	}
	if err != nil || status == task.Status {
		return err
	}
	if status.Ended() { // a forEach step passes on its items' work, since they are among its dependencies
		if err := passOnEarlierWork(tx, task); err != nil {
			return err
		}
	}
	return taskdb.Move(tx, task, status)
}

// nextStepStatus returns the next status of a step. A forEach step first makes its items, and ends when they have.
func nextStepStatus(tx *store.Tx, task *taskdb.Row, step *runs.Release) (_ tasks.Status, err error) {
	if task.Message, err = step.SkipReason(); task.Message != "" || err != nil {
		return tasks.Skipped, err
	}
	if !step.FansOut() {
		if err := step.Fill(); err != nil {
			return "", err
		}
		if approved, err := checkApproval(tx, task); !approved {
			return tasks.Pending, err
		}
		return tasks.Queued, nil
	}
	made, err := step.Expand()
	if err != nil {
		return "", err
	}
	for _, item := range made {
		if err := releaseStep(tx, item); err != nil {
			return "", err
		}
		if err := taskdb.Link(tx, task.ID, item.Task()); err != nil {
			return "", err
		}
	}
	if i := slices.IndexFunc(made, func(item *runs.Release) bool { return item.Task().Status == tasks.Failed && !task.AllowFailure }); i >= 0 {
		task.Error = dependencyError(made[i].Task())
		return tasks.Cancelled, nil
	}
	if unmet, err := taskdb.UnmetDependency(tx, task.ID); unmet != "" || err != nil {
		return tasks.Pending, err
	}
	items, err := step.CollectResults()
	if !slices.ContainsFunc(items, func(item *taskdb.Row) bool { return item.Status != tasks.Skipped }) {
		task.Message = "it had no item to run for"
		return tasks.Skipped, err
	}
	if failed := len(slices.DeleteFunc(items, func(item *taskdb.Row) bool { return item.Status != tasks.Failed })); failed > 0 {
		return "", &tasks.Error{Kind: tasks.KindDependency, Message: fmt.Sprintf("%d of its items failed", failed)} // only possible with allowFailure
	}
	return tasks.Completed, err
}

// passOnEarlierWork lets the dependents of a task that leaves no work of its own start from the work of its dependencies.
func passOnEarlierWork(tx *store.Tx, task *taskdb.Row) error {
	earlier, err := taskdb.DependenciesWithWork(tx, task.ID)
	task.Git.Carried = nil
	task.Carry(earlier)
	return err
}
