package taskdb

import (
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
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

// Box returns the box of the task's item, as it is to be once that has landed. It is false unless the task is from a checklist in the project.
func (r *Row) Box() (backlog.Box, bool) {
	if r.Source == nil || !filepath.IsLocal(r.Source.File) {
		return backlog.Box{}, false
	}
	return backlog.Box{File: r.Source.File, Item: r.Backlog.Item, Ticked: true}, true
}

// Checklist returns the file in the project that a task is an item of, or "". A try has that of the task which it competes to do.
func Checklist(tx *store.Tx, task *Row) (file string, err error) {
	if task.TryOf != "" {
		if task, err = Get(tx, task.TryOf); err != nil {
			return "", err
		}
	}
	box, _ := task.Box()
	return box.File, nil
}

// Boxes returns those that change as a task lands: its own, and those of the earlier work that lands with it. A revert's are the opposite of its original's.
func Boxes(tx *store.Tx, task *Row) (boxes []backlog.Box, err error) {
	reverts := 0
	for ; task.Reverts != ""; reverts++ {
		if task, err = Get(tx, task.Reverts); err != nil {
			return nil, err
		}
	}
	earlier, err := UnlandedAtStart(tx, task)
	for _, other := range append(earlier, task) {
		box, has := other.Box()
		switch {
		case !has:
			continue
		case other == task:
		case reverts == 0 && !other.Changes.Merged && other.Status == tasks.Completed:
			box.IfHas = other.Changes.Commit
		case reverts == 0 || other.Changes.Landed == nil || other.Changes.Landed.With != task.ID:
			continue
		}
		box.Ticked = reverts%2 == 0
		boxes = append(boxes, box)
	}
	return boxes, err
}
