package tasks

import "github.com/claudeflow/claude-flow/internal/store"

// A task can depend only on tasks that already exist, so there is never a cycle.

// Done reports whether the task's dependents may run.
func (t Task) Done() bool { return t.Status == Completed || t.Status == Failed && t.AllowFailure }

func link(tx *store.Tx, r *Row) error {
	for _, id := range r.Dependencies {
		dependency, err := Get(tx, id)
		if err != nil {
			return err
		}
		err = tx.Exec("INSERT INTO dependencies (task_id, needs_id, met) VALUES (?, ?, ?)", r.ID, id, store.Flag(dependency.Done()))
		if err != nil {
			return err
		}
	}
	return nil
}

// Dependents records whether r is done, and returns the ids of the tasks that depend on it.
func Dependents(tx *store.Tx, r *Row) ([]string, error) {
	if err := tx.Exec("UPDATE dependencies SET met = ? WHERE needs_id = ?", store.Flag(r.Done()), r.ID); err != nil {
		return nil, err
	}
	return store.Column[string](tx, "SELECT task_id FROM dependencies WHERE needs_id = ? ORDER BY task_id", r.ID)
}

// Unmet returns the id of a dependency of the task that is not done, or "".
func Unmet(tx *store.Tx, id string) (string, error) {
	return store.Value[string](tx, "SELECT needs_id FROM dependencies WHERE task_id = ? AND met = 0 LIMIT 1", id)
}

// Doomed returns a dependency of the task that has ended without being done, or nil.
func Doomed(tx *store.Tx, id string) (*Row, error) {
	return store.First(store.Docs[Row](tx, `SELECT t.doc FROM dependencies d CROSS JOIN tasks t
		WHERE d.task_id = ? AND d.met = 0 AND t.id = d.needs_id AND t.status IN ('failed', 'cancelled') LIMIT 1`, id))
}
