package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// advance takes a Pending task as far as its dependencies allow.
func (l *Rules) advance(tx *store.Tx, task *taskdb.Row) error {
	doomed, err := taskdb.Doomed(tx, task.ID)
	if err != nil {
		return err
	}
	if doomed != nil {
		err = cancelFor(tx, task, doomed)
	} else {
		err = release(tx, task)
	}
	if err != nil || !task.Status.Ended() {
		return err
	}
	return cmp.Or(l.disown(tx, task), l.propagate(tx, task))
}

// release queues a Pending task if its dependencies are done.
func release(tx *store.Tx, task *taskdb.Row) error {
	if unmet, err := taskdb.Unmet(tx, task.ID); unmet != "" || err != nil {
		return err
	}
	if task.RunID != "" {
		step, err := runs.NewRelease(tx, task)
		if err != nil {
			return err
		}
		return releaseStep(tx, step)
	}
	if open, err := gate(tx, task); !open {
		return err
	}
	return taskdb.Move(tx, task, tasks.Queued)
}

func doom(dependency *taskdb.Row) *tasks.Error {
	return &tasks.Error{Kind: tasks.KindDependency, Message: fmt.Sprintf("it depends on %q (%s), which is %s; retrying that revives it",
		dependency.Label(), dependency.ID, dependency.Status)}
}

func cancelFor(tx *store.Tx, task, dependency *taskdb.Row) error {
	task.Error = doom(dependency)
	return cmp.Or(taskdb.Move(tx, task, tasks.Cancelled), withdraw(tx, task))
}

// propagate carries a task's end, or its revival, to all that depend on it and to its run.
func (l *Rules) propagate(tx *store.Tx, first *taskdb.Row) error {
	failed := false
	for queue := []*taskdb.Row{first}; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		failed = failed || t.RunID != "" && !t.Done() && (t.Status == tasks.Failed || t.Status == tasks.Cancelled && t.Error != nil && (first.Done() || t == first))
		dependents, err := taskdb.TellDependents(tx, queue[0])
		if err != nil {
			return err
		}
		for _, id := range dependents {
			changed, err := follow(tx, id, queue[0])
			if err != nil {
				return err
			}
			if changed == nil {
				continue
			}
			if queue = append(queue, changed); changed.Status.Ended() {
				if err := l.disown(tx, changed); err != nil {
					return err
				}
			}
		}
	}
	return l.settleRun(tx, first.RunID, failed)
}

// follow updates one dependent, and returns it if it has ended or been revived in turn.
func follow(tx *store.Tx, id string, dependency *taskdb.Row) (*taskdb.Row, error) {
	if dependency.Done() { // asked first, so that a task with many dependencies is not read for each
		if unmet, err := taskdb.Unmet(tx, id); unmet != "" || err != nil {
			return nil, err
		}
	}
	task, err := taskdb.Get(tx, id)
	if err != nil {
		return nil, err
	}
	ended := task.Status.Ended()
	switch waiting := task.Status == tasks.Pending || task.Status == tasks.Queued; {
	case dependency.Done():
		if task.Status == tasks.Pending && task.ReadyAt.IsZero() {
			err = release(tx, task)
		}
	case dependency.Status.Ended():
		if waiting {
			err = cancelFor(tx, task, dependency)
		}
	case task.Status == tasks.Pending && task.Gated: // it is asked about again once there is something to show
		task.Message = ""
		err = cmp.Or(inbox.Withdraw(tx, task.ID, "", "a task that it depends on is being done again"), taskdb.Save(tx, task, ""))
	case task.Status == tasks.Queued, task.Status == tasks.Skipped: // whose condition is then decided again
		task.Message, task.Output = "", nil
		err = cmp.Or(taskdb.Move(tx, task, tasks.Pending), withdraw(tx, task))
	case task.Status == tasks.Cancelled && task.Error != nil && task.Error.Kind == tasks.KindDependency:
		err = revive(tx, task)
	}
	if ended == task.Status.Ended() {
		return nil, err
	}
	return task, err
}

func revive(tx *store.Tx, task *taskdb.Row) error {
	if doomed, err := taskdb.Doomed(tx, task.ID); doomed != nil || err != nil {
		return err
	}
	task.Error = nil
	return taskdb.Move(tx, task, tasks.Pending)
}

// ReleaseDue releases the tasks whose pause before another attempt is over.
func (l *Rules) ReleaseDue(tx *store.Tx) error {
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
		if err := l.advance(tx, task); err != nil {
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
