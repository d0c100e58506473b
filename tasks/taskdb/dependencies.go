package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// A task can depend only on tasks that already exist, or on its own forEach items, so there is never a cycle.

func linkDependencies(tx *store.Tx, r *Row) error {
	for _, id := range r.Dependencies {
		dependency, err := Get(tx, id)
		if err != nil {
			return err
		}
		if err := Link(tx, r.ID, dependency); err != nil {
			return err
		}
	}
	return nil
}

// Link makes a task depend on another. The caller must not create a cycle.
func Link(tx *store.Tx, id string, dependency *Row) error {
	return tx.Exec("INSERT INTO dependencies (task_id, needs_id, met, has_work) VALUES (?, ?, ?, ?)",
		id, dependency.ID, store.BoolToInt(dependency.Done()), store.BoolToInt(len(dependency.Work()) > 0))
}

// DependenciesWithWork returns the dependencies of a task that have commits for it to start from.
func DependenciesWithWork(tx *store.Tx, id string) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT t.doc FROM dependencies d CROSS JOIN tasks t WHERE d.task_id = ? AND d.has_work = 1 AND t.id = d.needs_id ORDER BY t.id", id)
}

// DependentsOnWork returns the tasks that start from a task's commits.
func DependentsOnWork(tx *store.Tx, id string) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT t.doc FROM dependencies d CROSS JOIN tasks t WHERE d.needs_id = ? AND d.has_work = 1 AND t.id = d.task_id ORDER BY t.id", id)
}

// UpdateDependents records in each dependency on r whether it is now met, and returns the ids of r's dependents.
func UpdateDependents(tx *store.Tx, r *Row) ([]string, error) {
	dependents, err := store.Column[string](tx, "SELECT task_id FROM dependencies WHERE needs_id = ? ORDER BY task_id", r.ID)
	if err != nil || len(dependents) == 0 {
		return dependents, err
	}
	return dependents, tx.Exec("UPDATE dependencies SET met = ?, has_work = ? WHERE needs_id = ?", store.BoolToInt(r.Done()), store.BoolToInt(len(r.Work()) > 0), r.ID)
}

// UnmetDependency returns the id of a dependency of the task that is not done, or "".
func UnmetDependency(tx *store.Tx, id string) (string, error) {
	return store.Value[string](tx, "SELECT needs_id FROM dependencies WHERE task_id = ? AND met = 0 LIMIT 1", id)
}

// FailedDependency returns a dependency of the task that failed or was cancelled, and is unmet, or nil.
func FailedDependency(tx *store.Tx, id string) (*Row, error) {
	return store.First(store.Docs[Row](tx, `SELECT t.doc FROM dependencies d CROSS JOIN tasks t
		WHERE d.task_id = ? AND d.met = 0 AND t.id = d.needs_id AND t.status IN ('failed', 'cancelled') LIMIT 1`, id))
}

// Met reports whether a task has ended so that its dependents may run.
func Met(t *tasks.Task) bool {
	return t.Status == tasks.Completed || t.Status == tasks.Skipped || t.Status == tasks.Failed && t.AllowFailure
}

// Done reports whether the task's dependents may run. Some may start from work that is held.
func (r *Row) Done() bool { return Met(&r.Task) || r.offersHeldWork() }
