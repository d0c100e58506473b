package lifecycle

import (
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// addDependencies makes the task of an item that was imported before wait for what the item now does, or warns that it cannot.
func (out *Imported) addDependencies(tx *store.Tx, item *backlog.Item) error {
	for _, other := range item.After {
		if slices.Contains(out.Tasks[item].Dependencies, out.Tasks[other].ID) {
			continue
		}
		task, err := taskdb.Get(tx, out.Tasks[item].ID) // another's new dependency may have changed either
		if err != nil {
			return err
		}
		dependency, err := taskdb.Get(tx, out.Tasks[other].ID)
		if err != nil {
			return err
		}
		cycle, err := dependsOn(tx, dependency, task.ID)
		switch {
		case err != nil:
			return err
		case task.Status != tasks.Queued && (len(task.Attempts) > 0 || !task.StartedAt.IsZero()):
			out.warn(fmt.Sprintf("%q has started already, so it does not wait for %q", item.Name(), other.Name()))
		case cycle:
			out.warn(fmt.Sprintf("%q does not wait for %q, whose task already waits for it", item.Name(), other.Name()))
		default:
			wasEnded := task.Status.Ended()
			if err := addDependency(tx, task, dependency); err != nil {
				return err
			}
			out.Tasks[item], out.Changed[item] = task, true
			if !wasEnded && task.Status == tasks.Cancelled {
				out.warn(fmt.Sprintf("%q is now cancelled: %s", item.Name(), task.Error.Message))
			}
		}
	}
	return nil
}

// dependsOn reports whether a task waits for another, however indirectly.
func dependsOn(tx *store.Tx, task *taskdb.Row, id string) (bool, error) {
	seen := map[string]bool{}
	for queue := slices.Clone(task.Dependencies); len(queue) > 0; queue = queue[1:] {
		if queue[0] == id {
			return true, nil
		}
		if !seen[queue[0]] {
			next, err := taskdb.Get(tx, queue[0])
			if err != nil {
				return false, err
			}
			seen[next.ID], queue = true, append(queue, next.Dependencies...)
		}
	}
	return false, nil
}

// addDependency is for a task that has not started, or is queued for another attempt. One that has ended keeps the dependency for when it is retried.
func addDependency(tx *store.Tx, task, dependency *taskdb.Row) error {
	task.Dependencies = append(task.Dependencies, dependency.ID)
	slices.Sort(task.Dependencies)
	if err := taskdb.Link(tx, task.ID, dependency); err != nil {
		return err
	}
	if task.Status.Ended() {
		return taskdb.Save(tx, task, "task:changed")
	}
	task.Message = ""
	if err := inbox.Withdraw(tx, task.ID, "", "its task has a new dependency"); err != nil {
		return err
	}
	var err error
	if task.Status == tasks.Queued {
		err = taskdb.Move(tx, task, tasks.Pending)
	} else {
		err = taskdb.Save(tx, task, "task:changed")
	}
	if err != nil {
		return err
	}
	return advance(tx, task)
}
