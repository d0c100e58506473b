package runs

import (
	"math"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// whole is the place of a step itself among its items, which is after them.
const whole = math.MaxInt32

// AddStep records that a task is the run's step at a position in its plan.
func AddStep(tx *store.Tx, runID string, position int, s plan.PlannedStep, taskID string) error {
	return addStep(tx, runID, s.ID, position, whole, taskID, s.Script)
}

func addStep(tx *store.Tx, runID, step string, position, item int, taskID string, s plan.Script) error {
	return tx.Exec("INSERT INTO steps (run_id, step, position, item, task_id, fans_out, doc) VALUES (?, ?, ?, ?, ?, ?, ?)",
		runID, step, position, item, taskID, store.Flag(s.FansOut()), store.JSON{V: s})
}

// Unfinished returns the ids of up to limit tasks of a run that have not ended.
func Unfinished(tx *store.Tx, runID string, limit int) ([]string, error) {
	return store.Column[string](tx,
		"SELECT id FROM tasks WHERE run_id = ? AND status IN ('pending', 'queued', 'assigned', 'running') LIMIT ?", runID, limit)
}

// Steps returns where each step of a run stands, each after those that it waits for.
func Steps(tx *store.Tx, runID string) ([]workflows.Step, error) {
	return store.Rows(tx, func(s *workflows.Step) []any { return []any{&s.Step, &s.TaskID, &s.Status} },
		"SELECT s.step, s.task_id, t.status FROM steps s JOIN tasks t ON t.id = s.task_id WHERE s.run_id = ? ORDER BY s.position, s.item", runID)
}
