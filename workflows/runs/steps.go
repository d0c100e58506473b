package runs

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// AddStep records that a task is the run's step at a position in its plan.
func AddStep(tx *store.Tx, runID string, position int, s plan.PlannedStep, taskID string) error {
	return addStep(tx, runID, s.ID, position, taskdb.NotAnItem, taskID, s.Script)
}

func addStep(tx *store.Tx, runID, step string, position, item int, taskID string, s plan.Script) error {
	return tx.Exec("INSERT INTO steps (run_id, step, position, item, task_id, fans_out, doc) VALUES (?, ?, ?, ?, ?, ?, ?)",
		runID, step, position, item, taskID, store.Flag(s.FansOut()), store.JSON{V: s})
}
