package taskdb

import "github.com/claudeflow/claude-flow/internal/store"

// UnfinishedChildren returns the ids of the tasks that a task has delegated and that have not ended.
func UnfinishedChildren(tx *store.Tx, id string) ([]string, error) {
	return store.Column[string](tx, "SELECT id FROM tasks WHERE parent_id = ? AND status IN ('pending', 'queued', 'assigned', 'running')", id)
}

// Children returns the tasks that a task has delegated, oldest first.
func Children(tx *store.Tx, id string) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM tasks WHERE parent_id = ? ORDER BY id", id)
}

// CountChildren returns how many tasks a task has delegated.
func CountChildren(tx *store.Tx, id string) (int, error) {
	return store.Value[int](tx, "SELECT COUNT(*) FROM tasks WHERE parent_id = ?", id)
}

// Ancestors returns a task's parent, then its grandparent, and so on.
func Ancestors(tx *store.Tx, r *Row) (ancestors []*Row, err error) {
	for r.ParentID != "" {
		if r, err = Get(tx, r.ParentID); err != nil {
			return nil, err
		}
		ancestors = append(ancestors, r)
	}
	return ancestors, nil
}
