package tools

import (
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Precondition is part of the input of each method that acts on a task. It keeps a caller from acting on a state that it has not seen.
type Precondition struct {
	IfRevision string `json:"ifRevision,omitempty" jsonschema:"The revision you saw"`
}

// check refuses a task that has changed since the caller saw it. Call it in the transaction that acts.
func (p Precondition) check(task *taskdb.Row) error {
	if p.IfRevision == "" || p.IfRevision == task.CurrentRevision() {
		return nil
	}
	return fault.New(fault.Conflict, "%q has changed since you saw it, and is %s now, so nothing was done; look at it again: claude-flow tasks show %s",
		task.MaskedLabel(), task.Status, store.ShortID(task.ID))
}
