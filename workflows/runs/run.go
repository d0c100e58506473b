// Package runs stores workflow runs, their steps, and schedules.
//
// Each step of a plan becomes a task at once, and waits on its dependencies like any other task. When they are done,
// a Release evaluates the step's condition, expands its forEach list and fills in its references.
package runs

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// Row is a run as it is stored, with fields that the API hides.
type Row struct {
	workflows.Run
	Variables map[string]json.RawMessage `json:"variables,omitempty"`
	plan.Policy
	// Source is the workflow's file, relative to the project root, if it has one.
	Source string `json:"source,omitempty"`
	// Deadline is set while the run is running under a timeout, which counts from Since.
	Since    time.Time `json:"since,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Cancelled overrides the status that the run's tasks would give it.
	Cancelled bool `json:"cancelled,omitempty"`
}

type eventData struct {
	RunID  string       `json:"runId,omitempty"`
	Name   string       `json:"name"`
	Status tasks.Status `json:"status,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// Get returns the run with the given id, or unique ending of one.
func Get(tx *store.Tx, ref string) (*Row, error) { return store.Find[Row](tx, "runs", "run", ref) }

// ByKey returns the run started with an idempotency key, or nil.
func ByKey(tx *store.Tx, key string) (*Row, error) {
	return store.First(store.Docs[Row](tx, "SELECT doc FROM runs WHERE idempotency_key = ?", key))
}

// List returns runs, newest first, and how many there are in all.
func List(tx *store.Tx, page store.Page) ([]*Row, int, error) {
	return store.List[Row](tx, "runs", store.Where{}, "id DESC", page)
}

// Latest returns the newest run of a file, or nil.
func Latest(tx *store.Tx, source string) (*Row, error) {
	return store.First(store.Docs[Row](tx, "SELECT doc FROM runs WHERE source = ? ORDER BY id DESC LIMIT 1", source))
}

// Running reports whether a run of a file has not ended.
func Running(tx *store.Tx, source string) (bool, error) {
	id, err := store.Value[string](tx, "SELECT id FROM runs WHERE source = ? AND live = 1 LIMIT 1", source)
	return id != "", err
}

// NextDeadline returns the run with the earliest deadline, or nil.
func NextDeadline(tx *store.Tx) (*Row, error) {
	return store.First(store.CachedDocs[Row](tx, "runs", "WHERE deadline IS NOT NULL ORDER BY deadline LIMIT 1"))
}

// WithDeadlines returns the runs that have a deadline.
func WithDeadlines(tx *store.Tx) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM runs WHERE deadline IS NOT NULL")
}

// Insert stores a new run of a plan.
func Insert(tx *store.Tx, p *plan.Plan, idempotencyKey string) (*Row, error) {
	r := &Row{Run: workflows.Run{ID: store.NewID("run"), Name: p.Name, CreatedAt: tx.Now}, Variables: p.Variables, Policy: p.Policy, Source: p.Source}
	err := tx.Exec("INSERT INTO runs (id, ending, idempotency_key, source, live, doc) VALUES (?, ?, ?, ?, 1, '{}')",
		r.ID, store.ShortID(r.ID), store.NullIfEmpty(idempotencyKey), r.Source)
	if err != nil {
		return nil, fault.Wrap(err, "cannot store a run of %s", p.Name)
	}
	return r, Save(tx, r, tasks.Running)
}

// Save stores a change to a run, and appends an event if its status changed. The timeout restarts whenever the run becomes running.
func Save(tx *store.Tx, r *Row, status tasks.Status) error {
	was, eventType := r.Status, "workflow:started"
	if status != was {
		r.Status, r.CompletedAt, r.Deadline = status, time.Time{}, time.Time{}
		if status.Ended() {
			r.CompletedAt, eventType = tx.Now, "workflow:"+string(status)
		} else if r.Timeout > 0 {
			r.Since, r.Deadline = tx.Now, tx.Now.Add(r.Timeout)
		}
	}
	err := tx.Exec("UPDATE runs SET live = ?, deadline = ?, doc = ? WHERE id = ?", store.BoolToInt(!status.Ended()), store.NullIfZero(r.Deadline), store.JSON{V: r}, r.ID)
	if err != nil || status == was {
		return fault.Wrap(err, "cannot save the run %s", r.ID)
	}
	return events.Append(tx, eventType, r.ID, eventData{r.ID, r.Name, status, r.Error})
}

// SetBudget replaces a run's budget.
func SetBudget(tx *store.Tx, r *Row, limit tasks.Budget) error {
	r.Budget = limit
	if err := Save(tx, r, r.Status); err != nil {
		return err
	}
	return events.Append(tx, "workflow:changed", r.ID, eventData{RunID: r.ID, Name: r.Name})
}

// StatusFromTasks returns the status that a run's tasks give it.
func StatusFromTasks(tx *store.Tx, runID string) (tasks.Status, error) {
	if unfinished, err := taskdb.UnfinishedInRun(tx, runID, 1); len(unfinished) > 0 || err != nil {
		return tasks.Running, err
	}
	unsuccessful, err := taskdb.UnsuccessfulInRun(tx, runID)
	status := tasks.Completed
	for _, t := range unsuccessful {
		if t.Status == tasks.Cancelled {
			status = tasks.Cancelled
		} else if !t.AllowFailure {
			return tasks.Failed, err
		}
	}
	return status, err
}

// Describe returns the run with its steps and progress.
func (r *Row) Describe(tx *store.Tx) (workflows.Run, error) {
	run := r.Run
	var err error
	run.Tasks, err = taskdb.RunSteps(tx, r.ID)
	ended := 0
	for _, s := range run.Tasks {
		if s.Status.Ended() {
			ended++
		}
	}
	run.Progress = float64(ended) / float64(max(1, len(run.Tasks)))
	return run, fault.Wrap(err, "cannot read the steps of %s", r.ID)
}

// Environment returns the run's variables and a task's item as its commands' environment.
// A variable that is too large, as a forEach list may be, is left out unless a command mentions its name.
func (r *Row) Environment(task *taskdb.Row) map[string]string {
	env := map[string]string{}
	for name, value := range r.Variables {
		if plan.VariableName().MatchString(name) && (len(value) < plan.MaxVariableSize || strings.Contains(task.Command+strings.Join(task.Verify, ""), name)) {
			env[name] = plan.AsText(value)
		}
	}
	if task.Item != nil {
		env["item"] = plan.AsText(task.Item)
	}
	return env
}

// Shared is a saved workflow, kept in a shared store so that every daemon can get it.
type Shared struct {
	Source   string          `json:"source"`
	SavedAt  time.Time       `json:"savedAt"`
	Document json.RawMessage `json:"document"`
}

// Share stores a workflow, replacing any with the same Source.
func Share(tx *store.Tx, w Shared) error {
	return tx.Exec("INSERT INTO workflows (source, doc) VALUES (?, ?) ON CONFLICT (source) DO UPDATE SET doc = excluded.doc", w.Source, store.JSON{V: w})
}

// AllShared returns every stored workflow.
func AllShared(tx *store.Tx) ([]*Shared, error) {
	return store.Docs[Shared](tx, "SELECT doc FROM workflows ORDER BY source")
}
