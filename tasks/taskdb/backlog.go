package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// Backlog is what the daemon keeps about a task that was imported.
type Backlog struct {
	// Account has the budget that the tasks of one backlog share, as its budget.Limit.
	Account string      `json:"account,omitempty"`
	Item    backlog.Ref `json:"item,omitzero"`
	// Tree is the linked work tree that has the checklist, or empty for the root.
	Tree string `json:"tree,omitempty"`
}

// NewImportKey returns an idempotency key by which Imported finds a task. list names where its item is from.
func NewImportKey(list string) string { return store.NewID(importPrefix(list)) }

func importPrefix(list string) string { return "import\n" + store.Hash(list) }

// Imported returns the tasks that were made from the items of a list, the oldest first.
func Imported(tx *store.Tx, list string) ([]*Row, error) {
	prefix := importPrefix(list)
	return store.Docs[Row](tx, "SELECT doc FROM tasks WHERE idempotency_key > ? AND idempotency_key < ? ORDER BY idempotency_key", prefix, prefix+"~")
}
