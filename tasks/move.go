package tasks

import (
	"cmp"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

// moves lists every legal change of status, with the event that announces it.
var moves = map[Status]map[Status]string{
	// A step with forEach completes when its items have, with no attempt of its own.
	Pending:   {Queued: "task:queued", Failed: "task:failed", Cancelled: "task:cancelled", Skipped: "task:skipped", Completed: "task:completed"},
	Skipped:   {Pending: "task:retrying"},
	Queued:    {Assigned: "task:assigned", Pending: "task:pending", Failed: "task:failed", Cancelled: "task:cancelled"},
	Assigned:  {Running: "task:started", Cancelled: "task:cancelled"},
	Running:   {Completed: "task:completed", Failed: "task:failed", Pending: "task:retrying", Cancelled: "task:cancelled"},
	Completed: {Pending: "task:retrying", Running: "task:progress"}, // reopened with feedback, or to be merged
	Failed:    {Pending: "task:retrying"},
	Cancelled: {Pending: "task:retrying", Running: "task:progress"},
}

// Move takes a task through one status or several, and stores it.
func Move(tx *store.Tx, r *Row, through ...Status) error {
	for _, to := range through {
		if err := step(tx, r, to); err != nil {
			return err
		}
	}
	return Save(tx, r, "")
}

// step changes a task's status and announces that. Nothing else does.
func step(tx *store.Tx, r *Row, to Status) error {
	eventType, legal := moves[r.Status][to]
	if !legal {
		return fault.New(fault.Conflict, "%s is %s, so it cannot become %s", r.ID, r.Status, to)
	}
	if err := store.Count(tx, "tasks."+string(r.Status), -1); err != nil {
		return err
	}
	if err := store.Count(tx, "tasks."+string(to), 1); err != nil {
		return err
	}
	r.Status, r.CompletedAt = to, time.Time{}
	if to != Pending {
		r.ReadyAt = time.Time{}
	}
	if to != Running {
		r.Git.MergeAt, r.Git.Blocked = time.Time{}, ""
	}
	if to == Running && r.StartedAt.IsZero() {
		r.StartedAt = tx.Now
	}
	if to.Ended() {
		r.CompletedAt = tx.Now
	}
	if to == Completed {
		r.Progress = 1
	}
	return announce(tx, r, eventType)
}

// Label returns a few words that tell the task from others.
func (t Task) Label() string { return cmp.Or(t.Name, text.Line(t.Description, 60)) }

// Change is the data of a task:* event.
type Change struct {
	TaskID   string  `json:"taskId"`
	Name     string  `json:"name"`
	Status   Status  `json:"status"`
	AgentID  string  `json:"agentId,omitempty"`
	RunID    string  `json:"runId,omitempty"`
	Attempt  int     `json:"attempt,omitempty"`
	Message  string  `json:"message,omitempty"`
	Error    *Error  `json:"error,omitempty"`
	Verified bool    `json:"verified,omitempty"`
	ParentID string  `json:"parentId,omitempty"`
	Progress float64 `json:"progress,omitempty"`
	Branch   string  `json:"branch,omitempty"`
	Usage    Usage   `json:"usage,omitzero"`
}

func announce(tx *store.Tx, r *Row, eventType string) error {
	var branch string
	if r.Changes != nil {
		branch = r.Changes.Branch
	}
	return events.Append(tx, eventType, r.ID, Change{
		ParentID: r.ParentID, Progress: r.Progress, Branch: branch, Usage: r.Usage,
		TaskID: r.ID, Name: r.Label(), Status: r.Status, AgentID: r.AssignedAgent, RunID: r.RunID,
		Attempt: len(r.Attempts), Message: r.Message, Error: r.Error, Verified: r.Verified,
	})
}
