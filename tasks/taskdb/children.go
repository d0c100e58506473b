package taskdb

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/store"
)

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

// AskingChild returns a child that waits for its parent's answer, or nil.
func AskingChild(tx *store.Tx, parent *Row) (*Row, error) {
	if !parent.Delegated {
		return nil, nil
	}
	children, err := store.Docs[Row](tx, "SELECT doc FROM tasks WHERE parent_id = ? AND status = 'pending' ORDER BY id", parent.ID)
	for _, child := range children {
		if child.Question != nil {
			return child, nil
		}
	}
	return nil, err
}

// Ancestors returns the tasks that pay for a task: its parent, then its grandparent, and so on. A try's parent is the task that it is a try of.
func Ancestors(tx *store.Tx, r *Row) (ancestors []*Row, err error) {
	for r.ParentID != "" || r.TryOf != "" {
		if r, err = Get(tx, cmp.Or(r.ParentID, r.TryOf)); err != nil {
			return nil, err
		}
		ancestors = append(ancestors, r)
	}
	return ancestors, nil
}
