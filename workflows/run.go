package workflows

import (
	"encoding/json"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Run is one execution of a workflow.
type Run struct {
	ID          string       `json:"id" jsonschema:"Its id"`
	Name        string       `json:"name" jsonschema:"The workflow's name"`
	Status      tasks.Status `json:"status" jsonschema:"running, completed, failed or cancelled"`
	Progress    float64      `json:"progress" jsonschema:"The share of its steps that have ended"`
	Usage       tasks.Usage  `json:"usage,omitzero" jsonschema:"Tokens and cost"`
	Tasks       []Step       `json:"tasks,omitempty" jsonschema:"Each step with its taskId and status"`
	CreatedAt   time.Time    `json:"createdAt" jsonschema:"When it started"`
	CompletedAt time.Time    `json:"completedAt,omitzero" jsonschema:"When it ended"`
}

// Step is where one step of a run stands.
type Step struct {
	Step   string       `json:"step"`
	TaskID string       `json:"taskId"`
	Status tasks.Status `json:"status"`
}

// Row is a run as it is stored, with what callers do not see.
type Row struct {
	Run
	Variables map[string]json.RawMessage `json:"variables,omitempty"`
	Budget    tasks.Budget               `json:"budget,omitzero"`
	// Cancelled outranks the verdict of its tasks.
	Cancelled bool `json:"cancelled,omitempty"`
}

type change struct {
	RunID  string       `json:"runId"`
	Name   string       `json:"name"`
	Status tasks.Status `json:"status"`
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

// Insert stores a new run of a plan.
func Insert(tx *store.Tx, p *Plan, idempotencyKey string) (*Row, error) {
	r := &Row{Run: Run{ID: store.NewID("run"), Name: p.Name, Status: tasks.Running, CreatedAt: tx.Now}, Variables: p.Variables, Budget: p.Budget}
	err := tx.Exec("INSERT INTO runs (id, ending, idempotency_key, doc) VALUES (?, ?, ?, ?)",
		r.ID, store.Ending(r.ID), store.Optional(idempotencyKey), store.JSON{V: r})
	if err != nil {
		return nil, err
	}
	return r, events.Append(tx, "workflow:started", r.ID, change{r.ID, r.Name, r.Status})
}

// Save stores a change to a run, and announces its status if that is new.
func Save(tx *store.Tx, r *Row, status tasks.Status) error {
	was := r.Status
	if status != was {
		r.Status, r.CompletedAt = status, time.Time{}
	}
	eventType := "workflow:started"
	if status != was && status.Ended() {
		r.CompletedAt, eventType = tx.Now, "workflow:"+string(status)
	}
	if err := tx.Exec("UPDATE runs SET doc = ? WHERE id = ?", store.JSON{V: r}, r.ID); err != nil || status == was {
		return err
	}
	return events.Append(tx, eventType, r.ID, change{r.ID, r.Name, status})
}

// Verdict returns the status that a run's tasks give it.
func Verdict(tx *store.Tx, runID string) (tasks.Status, error) {
	if unfinished, err := Unfinished(tx, runID, 1); len(unfinished) > 0 || err != nil {
		return tasks.Running, err
	}
	unsuccessful, err := store.Docs[tasks.Row](tx, "SELECT doc FROM tasks WHERE run_id = ? AND status IN ('failed', 'cancelled')", runID)
	verdict := tasks.Completed
	for _, t := range unsuccessful {
		if t.Status == tasks.Cancelled {
			verdict = tasks.Cancelled
		} else if !t.AllowFailure {
			return tasks.Failed, err
		}
	}
	return verdict, err
}

// Describe returns the run with its steps and progress.
func (r *Row) Describe(tx *store.Tx) (Run, error) {
	run := r.Run
	var err error
	run.Tasks, err = Steps(tx, r.ID)
	ended := 0
	for _, s := range run.Tasks {
		if s.Status.Ended() {
			ended++
		}
	}
	run.Progress = float64(ended) / float64(max(1, len(run.Tasks)))
	return run, err
}

// Environment returns the run's variables as its commands get them.
func (r *Row) Environment() map[string]string {
	env := map[string]string{}
	for name, value := range r.Variables {
		env[name] = asText(value)
	}
	return env
}
