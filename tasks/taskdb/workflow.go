package taskdb

import (
	"math"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/workflows"
)

// NotAnItem is the value of steps.item for a step's own task, which sorts it after the step's forEach items.
const NotAnItem = math.MaxInt32

// UnfinishedInRun returns the ids of up to limit tasks of a run that have not ended.
func UnfinishedInRun(tx *store.Tx, runID string, limit int) ([]string, error) {
	return store.Column[string](tx,
		"SELECT id FROM tasks WHERE run_id = ? AND status IN ('pending', 'queued', 'assigned', 'running') LIMIT ?", runID, limit)
}

// UnsuccessfulInRun returns the failed and cancelled tasks of a run.
func UnsuccessfulInRun(tx *store.Tx, runID string) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM tasks WHERE run_id = ? AND status IN ('failed', 'cancelled')", runID)
}

// RunSteps returns the task id and status of each step of a run, in dependency order.
func RunSteps(tx *store.Tx, runID string) ([]workflows.Step, error) {
	return store.Rows(tx, func(s *workflows.Step) []any { return []any{&s.Step, &s.TaskID, &s.Status} },
		"SELECT s.step, s.task_id, t.status FROM steps s JOIN tasks t ON t.id = s.task_id WHERE s.run_id = ? ORDER BY s.position, s.item", runID)
}

// StepTask returns the task of a run's step, or nil.
func StepTask(tx *store.Tx, runID, step string) (*Row, error) {
	return store.First(store.Docs[Row](tx, "SELECT doc FROM tasks WHERE id = (SELECT task_id FROM steps WHERE run_id = ? AND step = ?)", runID, step))
}

// ItemTasks returns the tasks for the forEach items of the step at a position in its run, in list order.
func ItemTasks(tx *store.Tx, runID string, position int) ([]*Row, error) {
	return store.Docs[Row](tx, `SELECT t.doc FROM steps s JOIN tasks t ON t.id = s.task_id
		WHERE s.run_id = ? AND s.position = ? AND s.item < ? ORDER BY s.item`, runID, position, NotAnItem)
}
