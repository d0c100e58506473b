package taskdb

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// transitions lists every legal change of status, with the event that announces it.
var transitions = map[tasks.Status]map[tasks.Status]string{
	// A step with forEach completes when its items have, with no attempt of its own. Held work that is accepted completes, or runs to be merged.
	tasks.Pending:   {tasks.Queued: "task:queued", tasks.Failed: "task:failed", tasks.Cancelled: "task:cancelled", tasks.Skipped: "task:skipped", tasks.Completed: "task:completed", tasks.Running: "task:progress"},
	tasks.Skipped:   {tasks.Pending: "task:retrying"},
	tasks.Queued:    {tasks.Assigned: "task:assigned", tasks.Pending: "task:pending", tasks.Failed: "task:failed", tasks.Cancelled: "task:cancelled"},
	tasks.Assigned:  {tasks.Running: "task:started", tasks.Cancelled: "task:cancelled"},
	tasks.Running:   {tasks.Completed: "task:completed", tasks.Failed: "task:failed", tasks.Pending: "task:retrying", tasks.Cancelled: "task:cancelled"},
	tasks.Completed: {tasks.Pending: "task:retrying", tasks.Running: "task:progress"}, // reopened with feedback, or to be merged
	tasks.Failed:    {tasks.Pending: "task:retrying"},
	tasks.Cancelled: {tasks.Pending: "task:retrying", tasks.Running: "task:progress"},
}

// Move takes a task through one status or several, and stores it.
func Move(tx *store.Tx, r *Row, through ...tasks.Status) error {
	for _, to := range through {
		if err := setStatus(tx, r, to); err != nil {
			return err
		}
	}
	return Save(tx, r, "")
}

// setStatus is the only place where a task's status changes. It updates the counters and appends the event, but does not save the task.
func setStatus(tx *store.Tx, r *Row, to tasks.Status) error {
	eventType, legal := transitions[r.Status][to]
	if !legal {
		return fault.New(fault.Conflict, "%s is %s, so it cannot become %s", r.ID, r.Status, to)
	}
	if err := store.AddToCounter(tx, "tasks."+string(r.Status), -1); err != nil {
		return err
	}
	if err := store.AddToCounter(tx, "tasks."+string(to), 1); err != nil {
		return err
	}
	if r.Status.Ended() {
		r.Reopened, r.ReopenedAt = r.Reopened+1, tx.Now
	}
	r.Status, r.CompletedAt = to, time.Time{}
	if to != tasks.Pending {
		r.ReadyAt, r.Held, r.Judging.Behind, r.Question = time.Time{}, nil, false, nil
	} else if r.Question != nil {
		eventType = "task:asked"
	} else if r.IsHeld() {
		eventType = "task:blocked"
	}
	if to != tasks.Cancelled {
		r.Git.CancelledInQueue = false
	}
	if to != tasks.Running {
		r.Git.MergeAt, r.Git.Blocked, r.Git.Pull.Awaited = time.Time{}, "", false
	}
	if to.Ended() || r.IsHeld() || r.Question != nil {
		r.Git.Turn = Turn{}
	}
	if to == tasks.Running && r.StartedAt.IsZero() {
		r.StartedAt = tx.Now
	}
	if to.Ended() {
		r.CompletedAt = tx.Now
		tx.Observe(func() any { return Ended{*r} })
	}
	if to == tasks.Completed {
		r.Progress = 1
	}
	return appendEvent(tx, r, eventType)
}

// Change is the data of a task:* event.
type Change struct {
	TaskID   string       `json:"taskId"`
	Name     string       `json:"name"`
	Status   tasks.Status `json:"status"`
	AgentID  string       `json:"agentId,omitempty"`
	RunID    string       `json:"runId,omitempty"`
	Attempt  int          `json:"attempt,omitempty"`
	Message  string       `json:"message,omitempty"`
	Error    *tasks.Error `json:"error,omitempty"`
	Verified bool         `json:"verified,omitempty"`
	ParentID string       `json:"parentId,omitempty"`
	TryOf    string       `json:"tryOf,omitempty"`
	Progress float64      `json:"progress,omitempty"`
	Branch   string       `json:"branch,omitempty"`
	Usage    tasks.Usage  `json:"usage,omitzero"`
}

func appendEvent(tx *store.Tx, r *Row, eventType string) error {
	var branch string
	if r.Changes != nil {
		branch = r.Changes.Branch
	}
	if slices.Contains(newsEvents, eventType) {
		if err := AddNews(tx); err != nil {
			return err
		}
	}
	return events.Append(tx, eventType, r.ID, Change{
		ParentID: r.ParentID, TryOf: r.TryOf, Progress: r.Progress, Branch: branch, Usage: r.Usage,
		TaskID: r.ID, Name: r.MaskedLabel(), Status: r.Status, AgentID: r.AssignedAgent, RunID: r.RunID,
		Attempt: len(r.Attempts), Message: r.Message, Error: r.Error, Verified: r.Verified,
	})
}
