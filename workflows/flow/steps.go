package flow

import (
	"encoding/json"
	"math"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/workflows"
)

// whole is the place of a step itself among its items, which is after them.
const whole = math.MaxInt32

// script is what is left to decide about a step once its dependencies are done.
type script struct {
	Sources   map[string]source `json:"sources,omitempty"`
	Template  *template         `json:"template,omitempty"`
	Condition *condition        `json:"condition,omitempty"`
	// ForEach names its list, or List is that. Expanded says that the tasks for its items exist.
	ForEach  string          `json:"forEach,omitempty"`
	List     json.RawMessage `json:"list,omitempty"`
	Expanded bool            `json:"expanded,omitempty"`
	// Item is set for one of those tasks.
	Item json.RawMessage `json:"item,omitempty"`
}

func (s script) fansOut() bool { return s.ForEach != "" || s.List != nil }

// AddStep records that a task is the run's step at a position in its plan.
func AddStep(tx *store.Tx, runID string, position int, s PlannedStep, taskID string) error {
	return addStep(tx, runID, s.ID, position, whole, taskID, s.script)
}

func addStep(tx *store.Tx, runID, step string, position, item int, taskID string, s script) error {
	return tx.Exec("INSERT INTO steps (run_id, step, position, item, task_id, fans_out, doc) VALUES (?, ?, ?, ?, ?, ?, ?)",
		runID, step, position, item, taskID, store.Flag(s.fansOut()), store.JSON{V: s})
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
