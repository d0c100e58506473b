package workflows

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// AddStep records that a task is the run's step at a position in its plan.
func AddStep(tx *store.Tx, runID string, position int, s PlannedStep, taskID string) error {
	source, err := json.Marshal(templateOf(s.Spec))
	if err != nil {
		return err
	}
	if !reference.Match(source) {
		source = nil
	}
	return tx.Exec("INSERT INTO steps (run_id, step, position, task_id, template) VALUES (?, ?, ?, ?, ?)",
		runID, s.ID, position, taskID, string(source))
}

// Fill writes variables and earlier results into a step whose dependencies are
// done. It returns a *tasks.Error if one of them did not produce what the step uses.
func Fill(tx *store.Tx, task *tasks.Row) error {
	source, err := store.Value[string](tx, "SELECT template FROM steps WHERE task_id = ?", task.ID)
	if source == "" {
		return err
	}
	var t template
	if err := json.Unmarshal([]byte(source), &t); err != nil {
		return err
	}
	run, err := Get(tx, task.RunID)
	if err != nil {
		return err
	}
	var storeErr error
	t, err = t.fill(func(name string) (json.RawMessage, error) {
		step, field, isResult := strings.Cut(name, ".")
		if !isResult {
			return run.Variables[name], nil
		}
		var earlier *tasks.Row
		earlier, storeErr = store.First(store.Docs[tasks.Row](tx,
			"SELECT doc FROM tasks WHERE id = (SELECT task_id FROM steps WHERE run_id = ? AND step = ?)", run.ID, step))
		if storeErr != nil {
			return nil, storeErr
		}
		if value, ok := result(earlier.Output, field); ok {
			return value, nil
		}
		return nil, fmt.Errorf("it uses ${%s}, but step %s produced no %s", name, step, field)
	})
	if storeErr != nil {
		return storeErr
	} else if err != nil {
		return &tasks.Error{Kind: tasks.KindDependency, Message: err.Error()}
	}
	task.Description, task.Input, task.Env = t.Description, t.Input, t.Env
	return nil
}

// Unfinished returns the ids of up to limit tasks of a run that have not ended.
func Unfinished(tx *store.Tx, runID string, limit int) ([]string, error) {
	return store.Column[string](tx,
		"SELECT id FROM tasks WHERE run_id = ? AND status IN ('pending', 'queued', 'assigned', 'running') LIMIT ?", runID, limit)
}

// Steps returns where each step of a run stands, in the order of its plan.
func Steps(tx *store.Tx, runID string) ([]Step, error) {
	return store.Rows(tx, func(s *Step) []any { return []any{&s.Step, &s.TaskID, &s.Status} },
		"SELECT s.step, s.task_id, t.status FROM steps s JOIN tasks t ON t.id = s.task_id WHERE s.run_id = ? ORDER BY s.position", runID)
}
