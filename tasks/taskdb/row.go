// Package taskdb keeps tasks in the store: the moves between their statuses,
// their dependencies, the queue, and the lease of each running attempt.
//
// A Row is the public tasks.Task with what only the daemon needs. Functions here change
// one task. What follows from that for agents, runs and budgets is for lifecycle to say.
//
// Start at moves, the table of every legal change of status, and then read Lane and Lease.
package taskdb

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Row is a task as it is stored, with what callers do not see.
type Row struct {
	tasks.Task
	Lane            Lane              `json:"lane"`
	Env             map[string]string `json:"env,omitempty"`
	Model           string            `json:"model,omitempty"`
	Timeout         time.Duration     `json:"timeout"`
	FailOnInterrupt bool              `json:"failOnInterrupt,omitempty"`
	// DefaultVerify says that its checks came from the settings, and not from a caller.
	DefaultVerify bool `json:"defaultVerify,omitempty"`
	// NeedsExec records that creating the task needed exec, so retrying or assigning it does too.
	NeedsExec bool `json:"needsExec,omitempty"`

	// Gated says that it waits for a person before it starts, and Asks that its agent asks one before it acts, as its parent's did.
	Gated  bool   `json:"gated,omitempty"`
	Asks   bool   `json:"asks,omitempty"`
	AsStep AsStep `json:"asStep,omitzero"`
	// Item is the one of a forEach that it is for.
	Item json.RawMessage `json:"item,omitempty"`

	// Depth is how many ancestors it has, and Delegated says that it has children.
	Depth     int  `json:"depth,omitempty"`
	Delegated bool `json:"delegated,omitempty"`
	Git       Git  `json:"git,omitzero"`
	// Conversation is the one that its last attempt had on Runtime.
	Conversation string `json:"conversation,omitempty"`
	Runtime      string `json:"runtime,omitempty"`
	// ActiveAt is when its agent last reported progress, or a child of it ended.
	ActiveAt time.Time `json:"activeAt,omitzero"`

	// ReadyAt is when the pause before the next attempt ends.
	ReadyAt time.Time `json:"readyAt,omitzero"`
	// Failures and Interruptions count attempts since the task was created or last retried by a caller.
	Failures      int    `json:"failures,omitempty"`
	Interruptions int    `json:"interruptions,omitempty"`
	Feedback      string `json:"feedback,omitempty"`
	// Overruns counts attempts that used up their share of a budget. Each doubles the next share.
	Overruns int `json:"overruns,omitempty"`
	// LastChecks outlive attempts that end before their checks, so that the next is still told what failed.
	LastChecks []tasks.Check `json:"lastChecks,omitempty"`
	// Dismissed says that a person has seen how it ended, or that another task has taken up its work.
	Dismissed bool `json:"dismissed,omitempty"`
}

// AsStep is what a workflow adds to a task.
type AsStep struct {
	// AtOnce is how many tasks of its run may be running, or 0 for any number.
	AtOnce int `json:"atOnce,omitempty"`
	// NoPause has another attempt follow a failure at once.
	NoPause bool `json:"noPause,omitempty"`
	// Wanted are the fields of its data that its agent is asked for. It fails without those that are Required.
	Wanted   []string `json:"wanted,omitempty"`
	Required []string `json:"required,omitempty"`
}

// Get returns the task with the given id, or unique ending of one.
func Get(tx *store.Tx, ref string) (*Row, error) { return store.Find[Row](tx, "tasks", "task", ref) }

// ByKey returns the task created with an idempotency key, or nil.
func ByKey(tx *store.Tx, key string) (*Row, error) {
	return store.First(store.Docs[Row](tx, "SELECT doc FROM tasks WHERE idempotency_key = ?", key))
}

// Insert stores a new task with its dependencies. It is Pending, unless it is ready to be Queued at once.
func Insert(tx *store.Tx, r *Row, idempotencyKey string, ready bool) error {
	if err := insert(tx, r, idempotencyKey, ready); err != nil {
		return err
	}
	return linkDependencies(tx, r)
}

// InsertCopy is Insert for a copy of a task, whose dependencies it need not read again.
func InsertCopy(tx *store.Tx, r *Row) error {
	original := r.ID
	if err := insert(tx, r, "", false); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO dependencies (task_id, needs_id, met, has_work)
		SELECT CAST(? AS TEXT), needs_id, met, has_work FROM dependencies WHERE task_id = ?`, r.ID, original)
}

func insert(tx *store.Tx, r *Row, idempotencyKey string, ready bool) (err error) {
	r.ID, r.Status, r.CreatedAt = store.NewID("task"), tasks.Pending, tx.Now
	r.Attempts, r.Checks = []tasks.Attempt{}, []tasks.Check{}
	r.EstimatedDuration, err = meanDuration(tx, r.Type)
	if err = cmp.Or(err, store.Count(tx, "tasks."+string(tasks.Pending), 1), appendEvent(tx, r, "task:created")); err == nil && ready {
		err = setStatus(tx, r, tasks.Queued)
	}
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO tasks (id, ending, status, type, lane, priority, agent_id, run_id, parent_id, ready_at, attention, idempotency_key, doc)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?)`, r.ID, store.Ending(r.ID), string(r.Status), r.Type, r.laneKey(), r.Priority,
		store.Optional(r.AssignedAgent), store.Optional(r.RunID), store.Optional(r.ParentID), store.Optional(idempotencyKey), store.JSON{V: r})
}

// laneKey brings the lane of a task that is queued up to date, and returns its key.
func (r *Row) laneKey() sql.NullString {
	if r.Status != tasks.Queued {
		return sql.NullString{}
	}
	if r.Lane.Budget, r.Lane.AtOnce = r.Budget, r.AsStep.AtOnce; r.Lane.AtOnce > 0 {
		r.Lane.RunID = r.RunID
	}
	return store.Optional(r.Lane.key())
}

// Save stores a change to a task that leaves its status as it is, and announces it unless eventType is empty.
func Save(tx *store.Tx, r *Row, eventType string) error {
	err := tx.Exec("UPDATE tasks SET status = ?, lane = ?, agent_id = ?, ready_at = ?, merge_at = ?, attention = ?, doc = ? WHERE id = ?", string(r.Status), r.laneKey(),
		store.Optional(r.AssignedAgent), max(0, r.ReadyAt.UnixMilli()), store.OptionalTime(r.Git.MergeAt), int(r.Need()), store.JSON{V: r}, r.ID)
	if err != nil || eventType == "" {
		return err
	}
	return appendEvent(tx, r, eventType)
}

// Filter selects tasks. It is the input of tasks/list.
type Filter struct {
	Status  tasks.Status `json:"status,omitempty" enum:"pending,queued,assigned,running,completed,failed,cancelled,skipped" jsonschema:"Only tasks with this status"`
	AgentID string       `json:"agentId,omitempty" jsonschema:"Only this agent's tasks"`
	Type    string       `json:"type,omitempty" jsonschema:"Only tasks of this type"`
	RunID   string       `json:"runId,omitempty" jsonschema:"Only this workflow run's tasks"`
	store.Page
}

// List returns the ids of the matching tasks, newest first, and how many there are in all.
func List(tx *store.Tx, f Filter) (ids []string, total int, err error) {
	var where store.Where
	where.Equal("status", string(f.Status))
	where.Equal("agent_id", f.AgentID)
	where.Equal("type", f.Type)
	where.Equal("run_id", f.RunID)
	if f.AgentID+f.Type+f.RunID != "" {
		total, err = store.Value[int](tx, "SELECT COUNT(*) FROM tasks"+where.SQL(), where.Args...)
	} else {
		var counts map[tasks.Status]int64
		counts, err = Counts(tx)
		for status, n := range counts {
			if f.Status == "" || f.Status == status {
				total += int(n)
			}
		}
	}
	if err != nil {
		return nil, 0, err
	}
	ids, err = store.Column[string](tx, "SELECT id FROM tasks"+where.SQL()+" ORDER BY id DESC LIMIT ? OFFSET ?", append(where.Args, f.Size(), f.Offset)...)
	return ids, total, err
}

// Counts returns how many tasks have each status.
func Counts(tx *store.Tx) (map[tasks.Status]int64, error) {
	counters, err := store.Counters(tx, "tasks.")
	counts := map[tasks.Status]int64{}
	for status := range transitions {
		counts[status] = counters[string(status)]
	}
	return counts, err
}
