// Package taskdb has the SQL on tasks: their status transitions, their dependencies, the queue, and the lease of each running attempt.
//
// A Row is the public tasks.Task plus fields that only the daemon needs. Functions here change one task;
// package lifecycle handles the consequences for agents, runs and budgets.
//
// Start at transitions, the table of every legal change of status, and then read Lane and Lease.
package taskdb

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Row is a task as it is stored, with fields that the API hides.
type Row struct {
	tasks.Task
	Lane            Lane              `json:"lane"`
	Env             map[string]string `json:"env,omitempty"`
	Model           string            `json:"model,omitempty"`
	Timeout         time.Duration     `json:"timeout"`
	FailOnInterrupt bool              `json:"failOnInterrupt,omitempty"`
	// DefaultVerify is set if the task's checks came from the settings rather than from a caller.
	DefaultVerify bool `json:"defaultVerify,omitempty"`
	// NeedsExec records that creating the task needed exec, so retrying or assigning it does too.
	NeedsExec bool `json:"needsExec,omitempty"`

	// NeedsApproval is set if the task needs approval before it starts.
	// AsksPermission is set if its agent needs permission for each action, because the parent task's agent did.
	NeedsApproval  bool        `json:"gated,omitempty"`
	AsksPermission bool        `json:"asks,omitempty"`
	Step           StepOptions `json:"asStep,omitzero"`
	// Item is the forEach item that the task runs for.
	Item json.RawMessage `json:"item,omitempty"`

	// Depth is the number of ancestors. Delegated is set if the task has children.
	Depth     int      `json:"depth,omitempty"`
	Delegated bool     `json:"delegated,omitempty"`
	Git       Git      `json:"git,omitzero"`
	Secrets   Secrets  `json:"secrets,omitzero"`
	Judging   Judging  `json:"judging,omitzero"`
	Backlog   Backlog  `json:"backlog,omitzero"`
	Dialogue  Dialogue `json:"dialogue,omitzero"`
	Choice    Choice   `json:"choice,omitzero"`
	// Conversation identifies the last attempt's conversation, which only Runtime can resume.
	Conversation string `json:"conversation,omitempty"`
	Runtime      string `json:"runtime,omitempty"`
	// ActiveAt is when the agent last reported progress, or a child task ended.
	ActiveAt time.Time `json:"activeAt,omitzero"`

	// ReadyAt is when the retry delay ends.
	ReadyAt time.Time `json:"readyAt,omitzero"`
	// Failures and Interruptions count attempts since the task was created or last retried by a caller.
	Failures      int    `json:"failures,omitempty"`
	Interruptions int    `json:"interruptions,omitempty"`
	Feedback      string `json:"feedback,omitempty"`
	// Overruns counts attempts that used up their share of a budget. Each doubles the next share.
	Overruns int `json:"overruns,omitempty"`
	// LastChecks is kept across attempts that end before their checks, so that the next attempt is still told what failed.
	LastChecks []tasks.Check `json:"lastChecks,omitempty"`
	// Dismissed is set once a person has seen how the task ended, or another task has taken over its work.
	Dismissed bool `json:"dismissed,omitempty"`
	// Reopened counts the times that the task has gone on after it had ended. ReopenedAt is the last.
	Reopened   int       `json:"reopened,omitempty"`
	ReopenedAt time.Time `json:"reopenedAt,omitzero"`
}

// Ended is what the store's observer gets when a task reaches a final status.
type Ended struct{ Row }

// StepOptions holds the options that a workflow adds to a task.
type StepOptions struct {
	// MaxConcurrency limits how many tasks of the run may be running. 0 is no limit.
	MaxConcurrency int `json:"atOnce,omitempty"`
	// NoRetryDelay skips the retry delay after a failure.
	NoRetryDelay bool `json:"noPause,omitempty"`
	// Wanted are the output fields that the agent is asked for. The task fails if a Required field is missing.
	Wanted   []string `json:"wanted,omitempty"`
	Required []string `json:"required,omitempty"`
}

// Get returns the task with the given id, or unique ending of one.
func Get(tx *store.Tx, ref string) (*Row, error) { return store.Find[Row](tx, "tasks", "task", ref) }

// Outline is the little of a task that reading its log needs. It is much quicker to decode than a task with a long output.
type Outline struct {
	ID       string     `json:"id"`
	ParentID string     `json:"parentId"`
	Attempts []struct{} `json:"attempts"`
}

// GetOutline is Get for an Outline.
func GetOutline(tx *store.Tx, ref string) (*Outline, error) {
	return store.Find[Outline](tx, "tasks", "task", ref)
}

// ByKey returns the task created with an idempotency key, or nil.
func ByKey(tx *store.Tx, key string) (*Row, error) {
	return store.First(store.Docs[Row](tx, "SELECT doc FROM tasks WHERE idempotency_key = ?", key))
}

// Insert stores a new task with its dependencies. It is Pending, unless it is ready to be Queued at once.
func Insert(tx *store.Tx, r *Row, idempotencyKey string, ready bool) error {
	if err := insert(tx, r, idempotencyKey, ready); err != nil {
		return fault.Wrap(err, "cannot store the new task")
	}
	return linkDependencies(tx, r)
}

// InsertCopy stores r as a Pending task under a new id, with the dependencies of the original.
func InsertCopy(tx *store.Tx, r *Row) error {
	original := r.ID
	if err := insert(tx, r, "", false); err != nil {
		return fault.Wrap(err, "cannot copy the task %s", original)
	}
	return tx.Exec(`INSERT INTO dependencies (task_id, needs_id, met, has_work)
		SELECT CAST(? AS TEXT), needs_id, met, has_work FROM dependencies WHERE task_id = ?`, r.ID, original)
}

func insert(tx *store.Tx, r *Row, idempotencyKey string, ready bool) (err error) {
	r.ID, r.Status, r.CreatedAt = store.NewID("task"), tasks.Pending, tx.Now
	r.Reopened, r.ReopenedAt = 0, time.Time{}
	r.Attempts, r.Checks = []tasks.Attempt{}, []tasks.Check{}
	if r.EstimatedDuration, err = meanDuration(tx, r.Type); err != nil {
		return err
	}
	if err := store.AddToCounter(tx, "tasks."+string(tasks.Pending), 1); err != nil {
		return err
	}
	if err := appendEvent(tx, r, "task:created"); err != nil {
		return err
	}
	if ready {
		if err := setStatus(tx, r, tasks.Queued); err != nil {
			return err
		}
	}
	return tx.Exec(`INSERT INTO tasks (id, ending, status, type, lane, priority, agent_id, run_id, parent_id, ready_at, attention, idempotency_key, doc)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?)`, r.ID, store.ShortID(r.ID), string(r.Status), r.Type, r.laneKey(), r.Priority,
		store.NullIfEmpty(r.AssignedAgent), store.NullIfEmpty(r.RunID), store.NullIfEmpty(r.ParentID), store.NullIfEmpty(idempotencyKey), store.JSON{V: r})
}

// IsCommandInRoot reports whether a task that has started is a user's own command in the project's folder, which gets no sandbox.
func (r *Row) IsCommandInRoot() bool { return r.Lane.Command && r.Git.Branch == "" }

// laneKey updates a queued task's Lane and returns its key. It returns NULL for a task that is not queued.
func (r *Row) laneKey() sql.NullString {
	if r.Status != tasks.Queued {
		return sql.NullString{}
	}
	r.Lane.Budget, r.Lane.Backlog, r.Lane.MaxConcurrency = r.Budget, r.Backlog.Account, r.Step.MaxConcurrency
	if r.Lane.MaxConcurrency > 0 {
		r.Lane.RunID = r.RunID
	}
	return store.NullIfEmpty(r.QueueLane().key())
}

// Save stores a change to a task other than of its status, and appends an event unless eventType is empty.
func Save(tx *store.Tx, r *Row, eventType string) error {
	err := tx.Exec("UPDATE tasks SET status = ?, lane = ?, agent_id = ?, ready_at = ?, merge_at = ?, attention = ?, doc = ? WHERE id = ?", string(r.Status), r.laneKey(),
		store.NullIfEmpty(r.AssignedAgent), max(0, r.ReadyAt.UnixMilli()), store.NullIfZero(r.Git.queueTime()), int(r.Attention()), store.JSON{V: r}, r.ID)
	if err != nil || eventType == "" {
		return fault.Wrap(err, "cannot save the task %s", r.ID)
	}
	return appendEvent(tx, r, eventType)
}
